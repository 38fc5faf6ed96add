#pragma once

#include <deadletter/decision/time.hpp>

#include <chrono>
#include <concepts>
#include <condition_variable>
#include <mutex>
#include <version>
#if __cpp_lib_jthread
#include <stop_token>
#endif

namespace deadletter {

#if __cpp_lib_jthread
using StopToken = std::stop_token;
#else
/// Where the standard library has no stop token, as in libc++ 19, nothing can ask a loop to stop.
struct StopToken {
  [[nodiscard]] static constexpr bool stop_requested() noexcept { return false; }
  [[nodiscard]] static constexpr bool stop_possible() noexcept { return false; }
};
#endif

/// The clock and the sleep of a blocking loop. A test supplies one that only pretends to wait.
template <class T>
concept Timer = requires(T& timer, Milliseconds delay, StopToken stop) {
  { timer.now() } -> std::convertible_to<TimePoint>;
  timer.sleep(delay, stop);
};

/// Starts at the system time and then runs steadily, so that a clock step cannot change a budget.
class SteadyTimer {
 public:
  [[nodiscard]] TimePoint now() const {
    const auto elapsed = std::chrono::steady_clock::now() - steady_start_;
    return start_ + std::chrono::duration_cast<TimePoint::duration>(elapsed);
  }

  /// Returns early on a stop request.
  static void sleep(Milliseconds delay, const StopToken& stop) {
    std::mutex mutex;
    std::condition_variable woken;

#if __cpp_lib_jthread
    const std::stop_callback wake{stop, [&] {
                                    const std::lock_guard lock{mutex};
                                    woken.notify_all();
                                  }};
#endif
    std::unique_lock lock{mutex};
    woken.wait_until(lock, detail::later(std::chrono::steady_clock::now(), delay),
                     [&] { return stop.stop_requested(); });
  }

 private:
  TimePoint start_ = std::chrono::system_clock::now();
  std::chrono::steady_clock::time_point steady_start_ = std::chrono::steady_clock::now();
};

}  // namespace deadletter
