#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/loop/gate_options.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace deadletter::detail {

/// What a call stands to lose if it is sent as a probe, and the outcome is unknown.
enum class Stake : std::uint8_t {
  none,  ///< It can be sent again, or is in doubt already.
  key,   ///< Its key starts to expire, so a day's outage would cost the call.
  call,  ///< It is parked at once.
};

/// Keeps calls back during an outage.
///
/// It is open until many different calls fail in a row. Then it is shut, and only probes go. After
/// a success it is releasing: a call needs a pass, and each success earns two, which doubles the
/// flow. Once passes go spare it is open again.
class Holder {
 public:
  explicit Holder(const GateOptions& options) noexcept : options_(options) {}

  [[nodiscard]] bool is_open() const noexcept { return state_ == State::open; }
  [[nodiscard]] bool is_shut() const noexcept { return state_ == State::shut; }
  [[nodiscard]] int passes() const noexcept { return passes_; }

  /// When a call with this stake may next probe. The gap grows with the length of the outage.
  [[nodiscard]] TimePoint next_probe(Stake stake) const noexcept {
    const TimePoint last = last_probe_[static_cast<std::size_t>(stake)];
    const Milliseconds interval = options_.probe_interval;
    const Milliseconds outage = to_ms(last - last_good_);
    Milliseconds gap = lesser(greater(outage, std::chrono::seconds{1}), interval);
    if (leaves_doubt_ && stake == Stake::key) {
      gap = lesser(greater(outage / 20, gap), interval * 40);
    }
    if (leaves_doubt_ && stake == Stake::call) {
      gap = lesser(greater(outage, interval), interval * 100);
    }
    return later(last, gap);
  }

  /// Whether the tool has failed for longer than any call may be held.
  [[nodiscard]] bool is_past_limit() const noexcept {
    return is_shut() && last_bad_ >= later(last_good_, options_.hold_limit);
  }

  /// Lets a call through. The next probe is timed from this one's start, in case it never returns.
  void admit(Stake stake, TimePoint now) noexcept {
    if (passes_ > 0) {
      --passes_;
    } else {
      last_probe_[static_cast<std::size_t>(stake)] = now;
    }
  }

  void succeeded(TimePoint now) {
    failing_.clear();
    weight_ = 0;
    if (is_open()) return;
    state_ = State::releasing;
    last_good_ = now;
    last_probe_.fill(now);
    add_passes(2, now);
  }

  /// Returns the pass of a call that failed, so that the release does not stall.
  void answered(TimePoint now) noexcept {
    if (state_ == State::releasing) add_passes(1, now);
  }

  void failed(std::uint64_t call, Stake stake, bool outcome_unknown, TimePoint now) {
    last_bad_ = now;
    leaves_doubt_ = outcome_unknown;
    if (is_shut()) return;
    answered(now);
    if (failing_.empty()) failing_since_ = now;
    bool is_new = true;
    for (const std::uint64_t known : failing_) is_new = is_new && known != call;
    if (is_new) {
      failing_.push_back(call);
      weight_ += outcome_unknown && stake == Stake::call ? 4 : 1;
    }
    const bool lasting = now - failing_since_ >= std::chrono::minutes{2};
    if (failing_.size() >= 2 && weight_ * (lasting ? 4 : 1) >= options_.failures_to_hold) shut(now);
  }

  /// Takes up a hold that began earlier, as after a restart. The first probes go at once.
  void resume(Milliseconds held_so_far, TimePoint now) noexcept {
    shut(now);
    last_bad_ = last_good_ = now - held_so_far;
    last_probe_.fill(TimePoint{});
  }

  /// A failed health check postpones the risky probes. When it recovers, probes go at once.
  void checked(bool healthy, TimePoint now) noexcept {
    if (is_shut() && !healthy) last_bad_ = last_probe_[1] = last_probe_[2] = now;
    if (is_shut() && healthy && !was_healthy_) last_probe_.fill(TimePoint{});
    was_healthy_ = healthy;
  }

  void end() noexcept {
    state_ = State::open;
    passes_ = 0;
  }

  /// Ends a hold that has done its work, or that has no calls left to hold. `wanted` is when a call
  /// was last waiting.
  void review(TimePoint wanted, TimePoint now) noexcept {
    const bool spare = passes_ > 0 && now - passes_since_ >= std::chrono::seconds{10};
    if ((spare && failing_.empty()) || now - wanted >= std::chrono::minutes{1}) end();
  }

 private:
  enum class State : std::uint8_t { open, shut, releasing };

  void shut(TimePoint now) noexcept {
    if (is_open()) last_good_ = now;
    state_ = State::shut;
    passes_ = 0;
    last_probe_.fill(now);
  }

  void add_passes(int count, TimePoint now) noexcept {
    if (passes_ == 0) passes_since_ = now;
    passes_ += count;
  }

  GateOptions options_;
  State state_ = State::open;

  std::vector<std::uint64_t> failing_;  // the different calls that failed since the last success
  int weight_ = 0;
  TimePoint failing_since_;

  TimePoint last_good_;
  TimePoint last_bad_;
  bool leaves_doubt_ = true;  // the latest failure was of unknown outcome
  bool was_healthy_ = true;
  std::array<TimePoint, 3> last_probe_{};

  int passes_ = 0;
  TimePoint passes_since_;
};

}  // namespace deadletter::detail
