#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace deadletter {

/// Why a call goes on, or stops. The numbers are stored, so a new reason goes at the end.
enum class Reason : std::uint8_t {
  retry,             ///< Nothing says stop.
  repair,            ///< Try once more, with new arguments.
  permanent_error,   ///< The class is in the permanent set.
  attempts_and_age,  ///< Both limits of the policy are reached, or the call's `max_attempts`.
  do_not_retry,      ///< The server forbade another attempt.
  deadline,          ///< The next attempt would start too late.
  outcome_unknown,   ///< Sending it again could repeat its effect.
  cancelled,         ///< The caller or an operator gave up on it.
  crashed,           ///< It keeps killing its worker.
  outage,            ///< It was held past the outage gate's limit.
  queue_limit,       ///< A broker's own limit was about to end it.
  remedy,            ///< Try once more, after the decision's remedy.
};

namespace detail {
inline constexpr std::array<std::string_view, 12> reason_names{
    "retry",        "repair",   "permanent_error", "attempts_and_age",
    "do_not_retry", "deadline", "outcome_unknown", "cancelled",
    "crashed",      "outage",   "queue_limit",     "remedy"};
}  // namespace detail

[[nodiscard]] constexpr std::string_view to_string(Reason reason) noexcept {
  return detail::reason_names[static_cast<std::size_t>(reason)];
}

}  // namespace deadletter
