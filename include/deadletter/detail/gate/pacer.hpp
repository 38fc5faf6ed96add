#pragma once

#include <deadletter/decision/seed.hpp>
#include <deadletter/decision/time.hpp>
#include <deadletter/detail/gate/allowance.hpp>
#include <deadletter/loop/gate_options.hpp>

#include <chrono>
#include <cstdint>
#include <optional>

namespace deadletter::detail {

/// What the pacer noted when it let a call through. The call hands it back with its outcome.
struct Slot {
  TimePoint sent{};
  std::int64_t serial = 0;
  /// How many calls were in flight with it, itself included.
  int in_flight = 0;
};

/// Keeps calls under a limit that it learns.
///
/// A server's allowance is empty at each rejection, so the calls that it took between two
/// rejections measure its rate. The pacer runs just under that rate for a cycle, and then ever
/// faster, in case the limit has risen. A call that is rejected with more in flight than any that
/// was accepted suggests a limit on concurrency, which is tested again after each cycle too.
class Pacer {
 public:
  Pacer(const GateOptions& options, const Random& random) noexcept
      : random_(random),
        max_rate_(options.max_rate > 0 ? options.max_rate : unlimited),
        max_window_(options.max_concurrency > 0 ? options.max_concurrency : unlimited) {}

  /// No call starts before this.
  [[nodiscard]] TimePoint opens_at(TimePoint now) const noexcept {
    return greater(next_send_, stated_.left(sent_, now) > 0 ? now : stated_.renews());
  }
  [[nodiscard]] TimePoint::duration interval(TimePoint now) const noexcept {
    return ticks(1 / rate(now));
  }
  /// In calls a second. Empty if no limit has been learnt or given.
  [[nodiscard]] std::optional<double> pace(TimePoint now) const noexcept {
    return rate(now) < unlimited ? std::optional{rate(now)} : std::nullopt;
  }

  /// How many calls may start now.
  [[nodiscard]] int room(TimePoint now) const noexcept {
    if (now < next_send_) return 0;
    // Calls that hang must not keep a learnt window full.
    const bool stalled = now - last_sent_ >= std::chrono::seconds{15};
    const double window = lesser(stalled ? unlimited : this->window(now), max_window_);
    const double paced = 1 + seconds(lesser(now - next_send_, slack)) * rate(now);
    const auto allowed = static_cast<double>(stated_.left(sent_, now));
    return static_cast<int>(greater(lesser(lesser(paced, allowed), window - in_flight_), 0));
  }

  Slot take(TimePoint now) noexcept {
    if (rate_ < unlimited && growth(rate_cut_, now) > 100) rate_ = unlimited;
    // A pause refills the server's allowance, so the measurement of its rate starts again.
    if (now - (rate_ < unlimited ? next_send_ : empty_.time) > std::chrono::seconds{2}) {
      empty_ = {now, sent_ - rejected_};
    }
    last_sent_ = now;
    next_send_ = greater(next_send_, now - slack) + interval(now);
    stated_.spend(++sent_, now);
    return {now, sent_, ++in_flight_};
  }

  /// Every slot is released, however its call ends.
  void release() noexcept { --in_flight_; }

  void accepted(const Slot& slot, const RateLimits& limits, TimePoint now) noexcept {
    long_waits_ = 0;
    last_accepted_ = greater(last_accepted_, slot.serial);
    most_accepted_ = greater(most_accepted_, slot.in_flight);
    if (limits.scarcest && limits.scarcest->reset <= longest_shared_wait) {
      stated_.learn(*limits.scarcest, slot.serial, slot.sent, now);
    }
  }

  void rejected(const Slot& slot, std::optional<Milliseconds> wait, TimePoint now) noexcept {
    ++rejected_;
    if (wait > longest_shared_wait) return rejected_for_long(now);
    // Ignore a wait of exactly 1 s: Retry-After has whole seconds, so it may be 20 ms rounded up.
    const Milliseconds stated =
        wait != std::chrono::seconds{1} ? wait.value_or(Milliseconds{}) : Milliseconds{};
    // A "cut" lowers the rate or the concurrency. Calls sent before it cause no second cut.
    if (slot.serial > window_cut_.count && slot.serial > rate_cut_.count) {
      const bool testing_window = slot.in_flight > window_;
      const bool crowded = testing_window || slot.in_flight > greater(most_accepted_, 1);
      window_ = crowded ? slot.in_flight - 1 : unlimited;
      window_cut_ = {now, sent_};
      if (testing_window) return;
      start_cut(slot, now);
    }
    if (slot.serial > rate_cut_.count) return;

    const auto taken = static_cast<double>(sent_ - rejected_ - was_empty_.count);
    const double measured = (taken + (stated.count() > 0 ? 1 : 0.5)) /
                            seconds(greater(now + stated - was_empty_.time, slack));
    // A server that allows no burst reads slower than it is, so limit how far one cut goes.
    rate_ = lesser(greater(measured, full_cycle_ ? rate_before_ * (in_streak_ ? 0.4 : 0.88) : 0),
                   rate_before_);
    empty_.count = sent_ - rejected_;

    // In a streak of rejections the pauses triple. Jitter keeps workers from falling into step.
    const double streak = seconds(now - empty_.time);
    const double longest = greater(15.0, lesser(streak / 8, 300));
    const double own = lesser(greater(streak * 2, 0.1), longest);
    // A fixed window is likely to stay shut for about as long as it did last time.
    const double again = lesser(last_streak_ * 0.7, 35) - streak;
    const double pause =
        greater(1 / rate_, in_streak_ ? greater(own, again) : 0) * (1 + random_.draw(now) / 4);
    next_send_ = greater(
        next_send_, now + greater(ticks(stated.count() > 0 && !in_streak_ ? 0 : pause), stated));
    rate_cut_.time = next_send_;
  }

 private:
  static constexpr double unlimited = 1e9;
  /// A longer wait is more likely one tenant's than the whole tool's.
  static constexpr Milliseconds longest_shared_wait = std::chrono::minutes{2};
  /// A loop that wakes this late may still catch up.
  static constexpr TimePoint::duration slack = Milliseconds{2};

  /// A time, and a count of calls by then.
  struct Mark {
    TimePoint time{};
    std::int64_t count = 0;
  };

  static constexpr double seconds(TimePoint::duration time) noexcept {
    return std::chrono::duration<double>{time}.count();
  }
  static constexpr TimePoint::duration ticks(double seconds) noexcept {
    return std::chrono::duration_cast<TimePoint::duration>(std::chrono::duration<double>{seconds});
  }

  /// Cycles since the cut. One is 26 calls, which bounds rejections, but from 5 s to about 15 min.
  [[nodiscard]] double cycles(const Mark& cut, TimePoint now) const noexcept {
    const double elapsed = seconds(now - cut.time);
    const auto calls = static_cast<double>(sent_ - cut.count);
    return lesser(greater(calls / 26, lesser(elapsed / 900, calls / 18)), elapsed / 5);
  }
  /// The factor on the learnt limit: just under 1 after a cut, and about 2 after two cycles.
  [[nodiscard]] double growth(const Mark& cut, TimePoint now) const noexcept {
    const double past = greater(cycles(cut, now) - 0.6, 0);
    const double root = 1 + 0.1 * past * past;
    return 0.97 * root * root * root * root;
  }
  [[nodiscard]] double rate(TimePoint now) const noexcept {
    return lesser(rate_ < unlimited ? rate_ * growth(rate_cut_, now) : unlimited, max_rate_);
  }
  [[nodiscard]] double window(TimePoint now) const noexcept {
    return cycles(window_cut_, now) < 1 ? window_ : window_ * (growth(window_cut_, now) - 0.05) + 1;
  }

  void start_cut(const Slot& slot, TimePoint now) noexcept {
    const bool was_streak = in_streak_;
    // Calls that went out together may be rejected in any order.
    in_streak_ = rate_ < unlimited && last_accepted_ <= rate_cut_.count &&
                 slot.serial <= rate_cut_.count + 4;
    if (!in_streak_) {
      last_streak_ = was_streak ? seconds(rate_cut_.time - empty_.time) : 0;
      rate_before_ = rate(now);
      full_cycle_ = rate_ < unlimited && cycles(rate_cut_, now) > 0.7;
      was_empty_ = empty_;
      empty_.time = slot.sent;
      most_accepted_ = 0;
    }
    rate_cut_ = {now, sent_};
  }

  /// A long wait delays only its own call, until a run of them shows that it applies to all.
  void rejected_for_long(TimePoint now) noexcept {
    constexpr int run = 20;
    if (++long_waits_ < run) return;
    const std::chrono::seconds pause{lesser(1 + (long_waits_ - run) / 16, 15)};
    next_send_ = greater(next_send_, now + pause);
  }

  Random random_;
  double max_rate_;
  double max_window_;
  StatedAllowance stated_;

  std::int64_t sent_ = 0;
  std::int64_t rejected_ = 0;
  std::int64_t last_accepted_ = 0;
  int in_flight_ = 0;
  TimePoint last_sent_;
  TimePoint next_send_;

  double rate_ = unlimited;  // in calls a second, at the start of its cycle
  Mark rate_cut_;            // counts the calls sent
  double rate_before_ = unlimited;
  bool full_cycle_ = false;
  Mark empty_;      // when the server's allowance last ran out; counts the calls taken
  Mark was_empty_;  // the previous value of `empty_`
  bool in_streak_ = false;
  double last_streak_ = 0;
  int long_waits_ = 0;

  double window_ = unlimited;
  Mark window_cut_;
  int most_accepted_ = 0;
};

}  // namespace deadletter::detail
