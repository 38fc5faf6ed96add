#pragma once

#include <deadletter/decision/backoff.hpp>
#include <deadletter/decision/classifier.hpp>
#include <deadletter/decision/decision.hpp>
#include <deadletter/decision/repeat.hpp>
#include <deadletter/decision/seed.hpp>
#include <deadletter/policy/attempt_and_age.hpp>

#include <concepts>
#include <cstdint>
#include <utility>

namespace deadletter {

/// Says whether a failure is final.
template <class P>
concept DeadLetterPolicy =
    requires(const P& policy, int attempts, TimePoint time, ErrorClass kind) {
      { policy.should_dead_letter(attempts, time, time, kind) } -> std::same_as<DeadLetterDecision>;
    };

/// Anything that decides as a RetryDecider does.
template <class D, class E = Error>
concept Decider = requires(const D& decider, const FailureRecord<E>& record) {
  { decider.decide(record) } -> std::same_as<Decision>;
};

namespace detail {

enum class Part : std::uint8_t { policy, backoff, seed, wait_ceiling, classifier, unrecognised };

template <class T>
consteval Part part_of() {
  if constexpr (DeadLetterPolicy<T>) {
    return Part::policy;
  } else if constexpr (std::invocable<T&, int, double>) {  // so that a faulty one is not ignored
    return Part::backoff;
  } else if constexpr (std::same_as<T, Seed>) {
    return Part::seed;
  } else if constexpr (std::same_as<T, WaitCeiling>) {
    return Part::wait_ceiling;
  } else if constexpr (SomeClassifier<T>) {
    return Part::classifier;
  } else {
    return Part::unrecognised;
  }
}

template <Part Wanted, class... Parts>
inline constexpr int count_of = (0 + ... + (part_of<Parts>() == Wanted ? 1 : 0));

/// The wanted part, or a `Default` if there is none.
template <Part Wanted, class Default>
Default pick() {
  return Default{};
}

template <Part Wanted, class Default, class First, class... Rest>
auto pick(First& first, Rest&... rest) {
  if constexpr (part_of<First>() == Wanted) {
    return std::move(first);
  } else {
    return pick<Wanted, Default>(rest...);
  }
}

template <Part Wanted, class Default, class... Parts>
using Picked = decltype(pick<Wanted, Default>(std::declval<Parts&>()...));

}  // namespace detail

/// Turns a failure into retry, back off or dead-letter. It does no I/O, takes no lock, and may be
/// shared by many threads.
template <DeadLetterPolicy Policy = AttemptAndAgeDeadLetterPolicy<>,
          class Classifier = detail::NoRules, class Delays = ExponentialBackoff>
class RetryDecider {
  using Part = detail::Part;

 public:
  RetryDecider() = default;

  /// Takes a policy, a classifier, a backoff, a Seed and a WaitCeiling: any of them, in any order.
  template <class... Parts>
    requires(sizeof...(Parts) > 0 && !(std::same_as<Parts, RetryDecider> || ...))
  explicit RetryDecider(Parts... parts)
      : policy_(detail::pick<Part::policy, Policy>(parts...)),
        classifier_(detail::pick<Part::classifier, Classifier>(parts...)),
        backoff_(detail::pick<Part::backoff, Delays>(parts...)),
        wait_ceiling_(detail::pick<Part::wait_ceiling, WaitCeiling>(parts...)),
        random_(detail::pick<Part::seed, detail::Random>(parts...)) {
    static_assert(detail::count_of<Part::unrecognised, Parts...> == 0,
                  "RetryDecider takes a policy: should_dead_letter(int, TimePoint, TimePoint, "
                  "ErrorClass) const -> DeadLetterDecision; a classifier: (const Error&) const -> "
                  "[optional] ErrorClass or Classification; a backoff: (int, double) const -> "
                  "milliseconds; a Seed; or a WaitCeiling");
    static_assert(Backoff<Delays>,
                  "a backoff must be callable as const, and return milliseconds or a coarser unit");
    static_assert(((detail::count_of<detail::part_of<Parts>(), Parts...> == 1) && ...),
                  "RetryDecider takes one part of each kind: join classifiers with chain()");
  }

  template <class E = HttpError>
  [[nodiscard, gnu::always_inline]] Decision decide(const FailureRecord<E>& record) const {
    const Classification failure = detail::classify_with(classifier_, record.error, record.now);
    const auto answer = [&](Action action, Reason reason, Milliseconds delay = {}) {
      return Decision{action,         delay,
                      reason,         failure.error_class,
                      failure.wait,   failure.outcome_unknown,
                      failure.remedy, failure.verdict};
    };

    // A remedy or a repair makes a new request, so neither the policy nor a wait applies.
    const bool remedy = (failure.remedy & record.remedies) != Remedy::none;
    const bool repair =
        !remedy && record.may_repair && failure.error_class == error_class::invalid_request;
    const bool same_arguments = remedy ? failure.remedy != Remedy::shrink_input : !repair;
    Milliseconds delay{};
    if (!repair && !remedy) {
      const DeadLetterDecision verdict = policy_.should_dead_letter(
          record.attempts, record.first_seen.value, record.now, failure.error_class);
      if (verdict) {
        return answer(Action::dead_letter, failure.cancelled ? Reason::cancelled : verdict.reason);
      }
      if (failure.do_not_retry) return answer(Action::dead_letter, Reason::do_not_retry);
      delay = delay_after(failure, record.attempts, record.now);
    }

    const TimePoint key_first_used = record.key_first_used.value_or(record.first_seen.value);
    const TimePoint arrival = detail::later(detail::later(record.now, delay), record.timeout);
    const Milliseconds key_age =
        detail::key_age(key_first_used, key_first_used, record.now, arrival, record.key_lifetime);
    if (!may_send_again({record.repeat, failure.outcome_unknown || record.outcome_unknown,
                         same_arguments, key_age, record.key_lifetime})) {
      return answer(Action::dead_letter, Reason::outcome_unknown);
    }
    if (record.deadline) {
      // The ceiling may shorten the server's wait, but the call cannot succeed any sooner.
      const Milliseconds needed =
          !repair && !remedy && failure.wait > delay ? *failure.wait : delay;
      if (detail::later(record.now, needed) > *record.deadline) {
        return answer(Action::dead_letter, Reason::deadline);
      }
    }
    if (repair || remedy) return answer(Action::retry, repair ? Reason::repair : Reason::remedy);
    return answer(delay.count() > 0 ? Action::backoff : Action::retry, Reason::retry, delay);
  }

  [[nodiscard]] const Policy& policy() const noexcept { return policy_; }
  [[nodiscard]] const Delays& backoff() const noexcept { return backoff_; }

 private:
  [[nodiscard]] Milliseconds delay_after(const Classification& failure, int attempts,
                                         TimePoint now) const {
    const double draw = random_.draw(now);
    // A pooled connection that went stale is cured by a new one, so the first drop does not wait.
    const bool stale = failure.error_class == error_class::disconnected && attempts <= 1;
    const Milliseconds own = stale ? Milliseconds{} : Milliseconds{backoff_(attempts, draw)};
    const Milliseconds floor =
        failure.wait ? wait_ceiling_.delay_for(*failure.wait, draw) : Milliseconds{};
    return own > floor ? own : floor;
  }

  Policy policy_{};
  [[no_unique_address]] Classifier classifier_{};
  Delays backoff_{};
  WaitCeiling wait_ceiling_{};
  detail::Random random_{};
};

template <class... Parts>
RetryDecider(Parts...)
    -> RetryDecider<detail::Picked<detail::Part::policy, AttemptAndAgeDeadLetterPolicy<>, Parts...>,
                    detail::Picked<detail::Part::classifier, detail::NoRules, Parts...>,
                    detail::Picked<detail::Part::backoff, ExponentialBackoff, Parts...>>;

template <class Policy, class Classifier, class Delays>
RetryDecider(RetryDecider<Policy, Classifier, Delays>) -> RetryDecider<Policy, Classifier, Delays>;

}  // namespace deadletter
