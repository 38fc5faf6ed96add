#pragma once

// The public values as text: `to_string`, and fmt formatters that take a string's specifiers.

#include <deadletter/decision/decision.hpp>
#include <deadletter/errors/errors.hpp>
#include <deadletter/policy/attempt_and_age.hpp>

#include <fmt/format.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <system_error>
#include <variant>

namespace deadletter {

namespace detail {

inline std::string labelled(std::string label, std::string_view message) {
  return message.empty() ? label : label.append(": ").append(message);
}

}  // namespace detail

[[nodiscard]] inline std::string to_string(const HttpError& error) {
  std::string label = "HTTP " + std::to_string(error.status);
  if (!error.code.empty()) label.append(" ").append(error.code);
  return detail::labelled(std::move(label), error.message);
}

[[nodiscard]] inline std::string to_string(const TransportError& error) {
  constexpr std::array names{"not sent", "timed out", "connection dropped", "cancelled"};
  return detail::labelled(names[static_cast<std::size_t>(error.kind)], error.message);
}

[[nodiscard]] inline std::string to_string(const GrpcError& error) {
  return detail::labelled("gRPC " + std::to_string(error.code), error.message);
}

[[nodiscard]] inline std::string to_string(const JsonRpcError& error) {
  return detail::labelled("JSON-RPC " + std::to_string(error.code), error.message);
}

[[nodiscard]] inline std::string to_string(const ToolError& error) {
  return error.message.empty() ? std::string{error.classification.error_class.name()}
                               : error.message;
}

/// Any error as text for a call's history. A custom type needs `to_string`, `what` or a formatter.
template <class E>
[[nodiscard]] std::string describe(const E& error) {
  if constexpr (requires { std::variant_size<E>::value; }) {
    return std::visit([](const auto& held) { return deadletter::describe(held); }, error);
  } else if constexpr (std::same_as<E, std::error_code>) {
    return detail::labelled(error.category().name(), error.message());
  } else if constexpr (requires { std::string{to_string(error)}; }) {
    return std::string{to_string(error)};
  } else if constexpr (requires { std::string{error.what()}; }) {
    return error.what();
  } else if constexpr (fmt::is_formattable<E>::value) {
    return fmt::format("{}", error);
  } else {
    return "an error with no description";
  }
}

/// A duration for people: "250ms", "1.5s", "2m 5s", "3d 4h".
[[nodiscard]] inline std::string format_duration(Milliseconds duration) {
  const auto with = [](Milliseconds::rep count, const char* unit) {
    return std::to_string(count).append(unit);
  };
  const auto then = [&](Milliseconds::rep count, const char* unit) {
    return count == 0 ? std::string{} : with(count, unit).insert(0, 1, ' ');
  };
  const Milliseconds::rep ms = duration.count();
  const Milliseconds::rep s = ms / 1000;
  if (ms < 1000) return with(ms, "ms");
  if (s < 60) return ms % 1000 < 100 ? with(s, "s") : with(s, ".") + with(ms % 1000 / 100, "s");
  if (s < 3600) return with(s / 60, "m") + then(s % 60, "s");
  if (s < 86400) return with(s / 3600, "h") + then(s % 3600 / 60, "m");
  return with(s / 86400, "d") + then(s % 86400 / 3600, "h");
}

[[nodiscard]] inline std::string to_string(const DeadLetterDecision& decision) {
  if (!decision) return "retry";
  return std::string{"dead_letter ("}.append(to_string(decision.reason)).append(")");
}

/// "backoff 1.5s (transient)" or "dead_letter (credential, permanent_error)".
[[nodiscard]] inline std::string to_string(const Decision& decision) {
  std::string text{to_string(decision.action)};
  if (decision.action == Action::backoff) text.append(" ").append(format_duration(decision.delay));
  text.append(" (").append(decision.error_class.name());
  if (decision.reason != Reason::retry) text.append(", ").append(to_string(decision.reason));
  if (decision.reason == Reason::remedy) text.append(" ").append(to_string(decision.remedy));
  return text.append(")");
}

[[nodiscard]] inline std::string to_string(const Classification& failure) {
  std::string text{failure.error_class.name()};
  if (failure.wait) text.append(", wait ").append(format_duration(*failure.wait));
  if (failure.outcome_unknown) text.append(", outcome unknown");
  if (failure.do_not_retry) text.append(", do not retry");
  return text;
}

namespace detail {

template <class T, class... Ts>
concept OneOf = (std::same_as<T, Ts> || ...);

/// Later layers add their own values by specialising it.
template <class T>
inline constexpr bool is_printable =
    OneOf<T, ErrorClass, Reason, DeadLetterDecision, Action, Decision, Classification, Repeat,
          Remedy, HttpError, TransportError, GrpcError, JsonRpcError, ToolError>;

template <class T>
concept Printable = is_printable<T>;

/// Finds `to_string` by its argument, which inside namespace fmt would find fmt's own.
auto to_text(const Printable auto& value) { return to_string(value); }

}  // namespace detail
}  // namespace deadletter

template <deadletter::detail::Printable T>
struct fmt::formatter<T> : fmt::formatter<fmt::string_view> {
  template <class Context>
  auto format(const T& value, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(deadletter::detail::to_text(value), context);
  }
};
