#pragma once

#include <chrono>
#include <concepts>
#include <type_traits>

namespace deadletter {

using TimePoint = std::chrono::system_clock::time_point;
using SteadyTime = std::chrono::steady_clock::time_point;
using Milliseconds = std::chrono::milliseconds;

namespace detail {

// <algorithm> is slow to compile, and <windows.h> makes macros of its names for these.
template <std::totally_ordered T>
constexpr T lesser(T a, std::type_identity_t<T> b) noexcept {
  return b < a ? b : a;
}
template <std::totally_ordered T>
constexpr T greater(T a, std::type_identity_t<T> b) noexcept {
  return a < b ? b : a;
}

template <class Rep, class Period>
[[nodiscard]] constexpr Milliseconds to_ms(std::chrono::duration<Rep, Period> duration) noexcept {
  return std::chrono::duration_cast<Milliseconds>(duration);
}

/// `time + delay`, stopping at the end of the clock. A negative delay counts as none.
template <class Clock, class Duration>
[[nodiscard]] constexpr std::chrono::time_point<Clock, Duration> later(
    std::chrono::time_point<Clock, Duration> time, Milliseconds delay) noexcept {
  constexpr auto end = (std::chrono::time_point<Clock, Duration>::max)();
  if (delay.count() <= 0) return time;
  if (delay >= to_ms(end.time_since_epoch()) || time > end - delay) return end;
  return time + delay;
}

}  // namespace detail
}  // namespace deadletter
