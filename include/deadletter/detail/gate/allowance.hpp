#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/detail/wait/in_headers.hpp>

#include <cstdint>

namespace deadletter::detail {

/// What a server's rate-limit headers leave us to spend. Calls are numbered as they are sent.
class StatedAllowance {
 public:
  /// How many calls may follow the call numbered `sent`.
  [[nodiscard]] std::int64_t left(std::int64_t sent, TimePoint now) const noexcept {
    return now < renews_ ? last_allowed_ - sent : largest_;
  }
  [[nodiscard]] TimePoint renews() const noexcept { return renews_; }

  /// Until a reply says otherwise, a renewed allowance is as large as any so far.
  void spend(std::int64_t call, TimePoint now) noexcept {
    if (now < renews_ || told_by_ == 0) return;
    last_allowed_ = call - 1 + largest_;
    renews_ = now + period_;
  }

  /// From the reply to a call, which knows nothing of the calls that were sent after it.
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
