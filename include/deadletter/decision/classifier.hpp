#pragma once

#include <deadletter/detail/classify/coded.hpp>
#include <deadletter/detail/classify/http.hpp>
#include <deadletter/detail/thrown.hpp>
#include <deadletter/errors/classification.hpp>
#include <deadletter/errors/errors.hpp>

#include <concepts>
#include <functional>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace deadletter {

[[nodiscard]] inline Classification classify(const ToolError& error, TimePoint /*now*/) {
  return error.classification;
}

/// Only the class: the same code may have come from a later step, after the call took effect.
[[nodiscard]] inline Classification classify(const detail::Thrown& thrown, TimePoint now) {
  Classification result;
  detail::if_holds<std::system_error>(thrown, [&](const std::system_error& error) {
    result.error_class = classify(error.code(), now).error_class;
  });
  return result;
}

/// A classifier answers with a whole Classification, or with an ErrorClass, which keeps the wait
/// and the outcome that the built-in rules found. An empty optional passes to the next rule.
template <class T>
concept ClassifierAnswer = std::convertible_to<T, std::optional<Classification>> ||
                           std::convertible_to<T, std::optional<ErrorClass>>;

template <class C, class E>
concept ErrorClassifier = requires(const C& classifier, const E& error) {
  { classifier(error) } -> ClassifierAnswer;
};

namespace detail {

template <class... Classifiers>
struct Chain {
  std::tuple<Classifiers...> links;
};

/// The classifier that always passes.
using NoRules = Chain<>;

template <class T>
inline constexpr bool is_chain = false;
template <class... Classifiers>
inline constexpr bool is_chain<Chain<Classifiers...>> = true;

template <class E>
concept BuiltInError = requires(const E& error) { classify(error, TimePoint{}); };

/// Stands for whichever error type a classifier takes.
struct AnyError {
  template <class E>
  operator const E&() const;
};

struct HasCall {
  void operator()();
};
template <class C>
struct AlsoHasCall : C, HasCall {};

/// A generic lambda or an overload set, whose shape can be checked only against a real error.
template <class C>
concept GenericCallable = std::is_class_v<C> && !requires { &C::operator(); } &&
                          (std::is_final_v<C> || !requires { &AlsoHasCall<C>::operator(); });

template <class C>
concept SomeClassifier = is_chain<C> || GenericCallable<C> || ErrorClassifier<C, AnyError>;

template <class C, class E>
inline constexpr bool handles = std::invocable<const C&, const E&>;
template <class... Classifiers, class E>
inline constexpr bool handles<Chain<Classifiers...>, E> = (handles<Classifiers, E> || ...);

/// The type that a classifier takes. A generic one names none, so it is offered no exception.
template <class R, class E>
E parameter_of(std::function<R(E)>);
template <class C>
using Parameter = std::remove_cvref_t<decltype(parameter_of(std::function{std::declval<C>()}))>;

/// Lets the user's rules revise `result`. Returns whether one of them answered.
template <class C, class E>
bool revise(const C& classifier, const E& error, Classification& result) {
  if constexpr (is_chain<C>) {
    return std::apply([&](const auto&... link) { return (revise(link, error, result) || ...); },
                      classifier.links);
  } else if constexpr (std::same_as<E, Thrown>) {
    bool answered = false;
    if constexpr (requires { typename Parameter<C>; }) {
      if_holds<Parameter<C>>(error,
                             [&](const auto& e) { answered = revise(classifier, e, result); });
    }
    return answered;
  } else if constexpr (!handles<C, E>) {
    static_assert(!std::invocable<C&, const E&>,
                  "a classifier must be callable as const: drop `mutable`");
    static_assert(
        !requires {
          { classifier(1) } -> std::convertible_to<Milliseconds>;
        }, "a backoff must take (int attempts, double draw)");
    return false;
  } else if constexpr (!ErrorClassifier<C, E>) {
    static_assert(ErrorClassifier<C, E>,
                  "a classifier must return ErrorClass, Classification, or an optional of either");
    return false;
  } else if constexpr (std::convertible_to<decltype(classifier(error)),
                                           std::optional<ErrorClass>>) {
    const std::optional<ErrorClass> answer = classifier(error);
    if (answer) result.error_class = *answer;
    return answer.has_value();
  } else {
    const std::optional<Classification> answer = classifier(error);
    if (answer) result = *answer;
    return answer.has_value();
  }
}

/// The user's rules in front of the built-in ones.
template <class C, class E>
inline Classification classify_with(const C& classifier, const E& error, TimePoint now) {
  Classification result = [&] {
    if constexpr (BuiltInError<E>) {
      return classify(error, now);
    } else {
      static_assert(
          handles<C, E>,
          "nothing classifies this error type: give RetryDecider a classifier that takes it");
      return Classification{};
    }
  }();
  revise(classifier, error, result);
  return result;
}

template <class C, class... Es>
Classification classify_with(const C& classifier, const std::variant<Es...>& error, TimePoint now) {
  return std::visit([&](const auto& held) { return detail::classify_with(classifier, held, now); },
                    error);
}

}  // namespace detail

/// One classifier from several. The first to answer wins, and each may take its own error type.
template <detail::SomeClassifier... Classifiers>
[[nodiscard]] constexpr detail::Chain<Classifiers...> chain(Classifiers... classifiers) {
  return {std::tuple<Classifiers...>{std::move(classifiers)...}};
}

}  // namespace deadletter
