#pragma once

#include <deadletter/decision/time.hpp>

#include <chrono>
#include <optional>

namespace deadletter::detail {

/// The store's clock, carried forward steadily from a reading. Workers whose own clocks disagree
/// still agree on this.
class StoreClock {
 public:
  [[nodiscard]] TimePoint at(SteadyTime time) const noexcept {
    return reading_ + std::chrono::duration_cast<TimePoint::duration>(time - read_at_);
  }

  /// Returns whether the clock has stepped.
  bool read(TimePoint reading, SteadyTime now) noexcept {
    const TimePoint expected = at(now);
    const Milliseconds error = std::chrono::abs(to_ms(reading - expected));
    if (error < Milliseconds{50}) return false;
    const bool stepped = reading_ != TimePoint{} && error > std::chrono::seconds{2};
    if (stepped && reading < expected) {
      set_back_ += error;
      latest_before_step_ = greater(latest_before_step_, expected);
    }
    reading_ = reading;
    read_at_ = now;
    return stepped;
  }

  /// How much older a stamp may be than it looks, because the clock was set back after it.
  [[nodiscard]] Milliseconds hidden_age(std::optional<TimePoint> stamp) const noexcept {
    return stamp && *stamp <= latest_before_step_ ? set_back_ : Milliseconds{};
  }

 private:
  TimePoint reading_;
  SteadyTime read_at_;
  Milliseconds set_back_{};
  TimePoint latest_before_step_;
};

}  // namespace deadletter::detail
