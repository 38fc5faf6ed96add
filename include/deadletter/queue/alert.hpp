#pragma once

#include <deadletter/decision/format.hpp>
#include <deadletter/decision/time.hpp>
#include <deadletter/policy/error_class.hpp>
#include <deadletter/policy/reason.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace deadletter {

enum class AlertKind : std::uint8_t {
  dead_letter,
  hold_started,
  hold_ended,
  stalled,    ///< A handler is past its time limit.
  cancelled,  ///< Waiting calls were made letters. One alert stands for them all.
};

[[nodiscard]] constexpr std::string_view to_string(AlertKind kind) noexcept {
  constexpr std::array names{"dead_letter", "hold_started", "hold_ended", "stalled", "cancelled"};
  return names[static_cast<std::size_t>(kind)];
}

/// News for a person. It carries no arguments or messages, and its error is scrubbed.
struct Alert {
  /// The same if the alert is delivered again.
  std::int64_t id = 0;
  AlertKind kind = AlertKind::dead_letter;
  TimePoint time{};
  /// The tool, or for a hold its gate key.
  std::string tool{};
  ErrorClass error_class{};
  std::string error{};
  std::string task_id{};

  // Only for a dead letter:
  Reason reason = Reason::outage;
  std::string shape{};
  /// How often this shape has been dead-lettered, this time included; or how many were cancelled.
  std::int64_t count = 0;
};

/// What a receiver made of an alert. A `bool` converts to it, and false means "try again soon".
struct Receipt {
  constexpr Receipt(bool was_taken, bool will_never_be = false) noexcept
      : taken(was_taken), refused_for_good(will_never_be) {}

  bool taken;
  /// Sending it again will not help until a person mends something, so nothing waits for it.
  bool refused_for_good;
};

inline constexpr Receipt REFUSED_FOR_GOOD{false, true};

using AlertSink = std::function<Receipt(const Alert&)>;

[[nodiscard]] inline std::string to_string(const Alert& alert) {
  if (alert.kind == AlertKind::cancelled) {
    return fmt::format("waiting calls to {} were cancelled: {}", alert.tool, alert.count);
  }
  if (alert.kind == AlertKind::hold_ended) {
    return fmt::format("calls to {} are no longer held", alert.tool);
  }
  if (alert.kind == AlertKind::hold_started) {
    return fmt::format("calls to {} are held: {}", alert.tool, alert.error);
  }
  if (alert.kind == AlertKind::stalled) {
    return fmt::format("{} to {} has stalled: {}", alert.task_id, alert.tool, alert.error);
  }
  return fmt::format("{} to {} is parked ({}; {}shape {}): {}", alert.task_id, alert.tool,
                     alert.reason, alert.count > 0 ? fmt::format("{} of ", alert.count) : "",
                     alert.shape, alert.error);
}

template <>
inline constexpr bool detail::is_printable<AlertKind> = true;
template <>
inline constexpr bool detail::is_printable<Alert> = true;

}  // namespace deadletter
