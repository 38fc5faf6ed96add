#pragma once

#include <chrono>
#include <type_traits>

namespace deadletter::detail {

/// The time from `start` to `now`: never negative, and saturating.
/// On the system clock a zero `start` is a missing stamp, whose age is zero.
template <class Clock, class Duration>
[[nodiscard]] constexpr Duration age(std::chrono::time_point<Clock, Duration> start,
                                     std::chrono::time_point<Clock, Duration> now) noexcept {
  const Duration from = start.time_since_epoch();
  const Duration to = now.time_since_epoch();
  constexpr Duration zero = Duration::zero();
  if (to <= from || (std::is_same_v<Clock, std::chrono::system_clock> && from == zero)) return zero;
  if (from < zero && to > (Duration::max)() + from) return (Duration::max)();
  return to - from;
}

}  // namespace deadletter::detail
