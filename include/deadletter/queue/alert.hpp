#pragma once

#include <deadletter/decision/format.hpp>
#include <deadletter/decision/time.hpp>
#include <deadletter/policy/error_class.hpp>
#include <deadletter/policy/reason.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace deadletter {

enum class AlertKind : std::uint8_t {
  dead_letter,
  hold_started,
  hold_ended,
  stalled,  ///< A handler is past its time limit.
};

[[nodiscard]] constexpr std::string_view to_string(AlertKind kind) noexcept {
  constexpr std::array names{"dead_letter", "hold_started", "hold_ended", "stalled"};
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
  /// How often this shape has been dead-lettered, this time included.
  std::int64_t count = 0;
};

[[nodiscard]] inline std::string to_string(const Alert& alert) {
  if (alert.kind == AlertKind::hold_ended) {
    return fmt::format("calls to {} are no longer held", alert.tool);
  }
  if (alert.kind == AlertKind::hold_started) {
    return fmt::format("calls to {} are held: {}", alert.tool, alert.error);
  }
  if (alert.kind == AlertKind::stalled) {
    return fmt::format("{} to {} has stalled: {}", alert.task_id, alert.tool, alert.error);
  }
  return fmt::format("{} to {} is parked ({}; {} of shape {}): {}", alert.task_id, alert.tool,
                     alert.reason, alert.count, alert.shape, alert.error);
}

template <>
inline constexpr bool detail::is_printable<AlertKind> = true;
template <>
inline constexpr bool detail::is_printable<Alert> = true;

}  // namespace deadletter
