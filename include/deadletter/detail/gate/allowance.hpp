#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/detail/wait/in_headers.hpp>

#include <cstdint>

namespace deadletter::detail {

/// How many more calls the server's rate-limit headers allow. Calls are numbered as they are sent.
class StatedAllowance {
 public:
  /// How many calls may follow the call numbered `sent`.
  [[nodiscard]] std::int64_t left(std::int64_t sent, TimePoint now) const noexcept {
    return now < renews_ ? last_allowed_ - sent : largest_;
  }
  [[nodiscard]] TimePoint renews() const noexcept { return renews_; }

  /// Counts a call. If the allowance has renewed, assume that it is as large as any seen so far.
  void spend(std::int64_t call, TimePoint now) noexcept {
    if (now < renews_ || told_by_ == 0) return;
    last_allowed_ = call - 1 + largest_;
    renews_ = now + period_;
  }

  /// Takes the allowance stated in the reply to `call`. Calls sent after that one still use it up.
  void learn(RateLimits::Allowance stated, std::int64_t call, TimePoint sent,
             TimePoint now) noexcept {
    const auto remaining = static_cast<std::int64_t>(lesser(stated.remaining, 1e9));
    largest_ = told_by_ == 0 ? remaining + 1 : greater(largest_, remaining + 1);
    period_ = greater(period_, stated.reset);
    if (call < told_by_) return;
    told_by_ = call;
    if (sent + stated.reset <= now) return;
    last_allowed_ = call + remaining;
    renews_ = sent + stated.reset;
  }

 private:
  std::int64_t told_by_ = 0;
  std::int64_t last_allowed_ = 0;
  std::int64_t largest_ = 1'000'000'000;
  Milliseconds period_{};
  TimePoint renews_;
};

}  // namespace deadletter::detail
