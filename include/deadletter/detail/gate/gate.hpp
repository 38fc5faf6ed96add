#pragma once

// The inside of `OutageGate`. A `Call` asks `admit` before each attempt, and reports how it went.

#include <deadletter/decision/decision.hpp>
#include <deadletter/detail/gate/health.hpp>
#include <deadletter/detail/gate/hold.hpp>
#include <deadletter/detail/gate/pacer.hpp>
#include <deadletter/loop/attempts.hpp>

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>

namespace deadletter::detail {

/// What the gate would answer now.
struct Outlook {
  /// How many calls may start.
  int room = 0;
  /// If there is no room, how long until there is. Zero if that depends on a call finishing.
  Milliseconds wait{};
  /// No reply to a call in flight could shorten the wait by much.
  bool wait_is_firm = false;
  bool held = false;
  /// The next call would go as a probe.
  bool probe = false;
  /// Calls that have been held for the limit are to be parked.
  bool past_limit = false;
};

/// Whose fault the gate takes a failure to be.
enum class Blame : std::uint8_t {
  call,         ///< The tool seems well, so the call ages as usual.
  likely_tool,  ///< The tool looks down or throttled, so the call ages slowly.
  tool,         ///< There is a hold, and the call goes back in line.
};

/// A bad key or a spent quota fails every call, although no retry cures it.
constexpr bool is_account_problem(const ErrorClass& kind) noexcept {
  return kind == error_class::credential || kind == error_class::quota_exhausted;
}

/// One tool's health, hold and pace, under a lock and on a clock that never goes back.
class Gate {
 public:
  Gate(const GateOptions& options, const Random& random)
      : options_(options), hold_(options), pacer_(options, random) {
    validate(options);
  }

  [[nodiscard]] Milliseconds hold_limit() const noexcept { return options_.hold_limit; }

  [[nodiscard]] Outlook outlook(Stake stake, TimePoint time) {
    const std::lock_guard lock{mutex_};
    return look(stake, advance(time));
  }

  /// The answer of `admit`: a slot, if the call may go. Otherwise `wait` says when to ask again,
  /// `least` is the shortest likely time to a slot, and `cause` is why calls are waiting.
  struct Admission {
    std::optional<Slot> slot;
    Milliseconds wait{};
    Milliseconds least{};
    ErrorClass cause{};
  };

  [[nodiscard]] Admission admit(Stake stake, TimePoint time) {
    const std::lock_guard lock{mutex_};
    const TimePoint now = wanted_ = advance(time);
    const Outlook view = look(stake, now);
    if (view.room > 0) {
      hold_.admit(stake, now);
      return {pacer_.take(now)};
    }
    // Callers are told different times, so that they do not all come back for one slot.
    constexpr Milliseconds longest = std::chrono::seconds{1};
    const TimePoint soonest =
        now + greater(view.wait, Milliseconds{view.wait.count() > 0 ? 1 : 10});
    const TimePoint turn = greater(soonest, lesser(last_turn_, soonest + longest));
    if (turn < soonest + longest) last_turn_ = turn + pacer_.interval(now);
    const Milliseconds wait = std::chrono::ceil<Milliseconds>(turn - now);
    return {std::nullopt, view.probe ? lesser(wait, longest) : wait,
            view.wait_is_firm ? view.wait : Milliseconds{}, cause_};
  }

  /// Frees the slot of a call that was dropped without reporting success or failure.
  void abandon() {
    const std::lock_guard lock{mutex_};
    pacer_.release();
  }

  void succeeded(const Slot& slot, int attempt, const Headers& headers, TimePoint time) {
    const RateLimits limits = rate_limits(headers, server_time(headers, to_date(time)));
    const std::lock_guard lock{mutex_};
    const TimePoint now = advance(time);
    pacer_.release();
    pacer_.accepted(slot, limits, now);
    health_.succeeded(attempt, now);
    hold_.succeeded(now);
  }

  /// `attempts` already includes this failure. `stake` is what the call risked by being sent.
  Blame failed(const Slot& slot, std::uint64_t call, Stake stake, const Attempts& attempts,
               const Decision& decision, TimePoint time) {
    const std::lock_guard lock{mutex_};
    const TimePoint now = wanted_ = advance(time);
    const bool was_shut = hold_.is_shut();
    const bool throttled = decision.error_class == error_class::rate_limited;
    const bool own_fault =
        decision.reason == Reason::repair || decision.reason == Reason::remedy ||
        decision.reason == Reason::cancelled ||
        (decision.reason == Reason::permanent_error && !is_account_problem(decision.error_class));
    pacer_.release();
    throttled ? pacer_.rejected(slot, decision.wait, now) : pacer_.accepted(slot, {}, now);
    if (own_fault) return hold_.answered(now), Blame::call;

    cause_ = decision.error_class;
    const TimePoint first_seen = attempts.first_seen.value_or(time) + (now - time);
    const bool evidence = health_.failed(call, attempts.count, first_seen);
    // While the tool looks down, failed retries count against it even after a lucky success.
    if (!throttled && (evidence || was_shut || (!hold_.is_open() && health_.looks_down()))) {
      hold_.failed(call, stake, decision.outcome_unknown, now);
    } else {
      hold_.answered(now);
    }
    if (was_shut) return Blame::tool;
    return health_.looks_down() ? Blame::likely_tool : Blame::call;
  }

  /// Ends the hold if it is due, and returns whether one remains. `wanted` means that calls wait.
  bool review(bool wanted, TimePoint time) {
    const std::lock_guard lock{mutex_};
    const TimePoint now = advance(time);
    if (wanted) wanted_ = now;
    hold_.review(wanted_, now);
    return !hold_.is_open();
  }

  /// Calls `change(hold, now)` under the lock, for news such as a health check or a restart.
  void change_hold(TimePoint time, std::invocable<Holder&, TimePoint> auto change) {
    const std::lock_guard lock{mutex_};
    const bool was_open = hold_.is_open();
    change(hold_, advance(time));
    if (was_open) wanted_ = now_;
  }

  [[nodiscard]] std::optional<double> pace(TimePoint time) {
    const std::lock_guard lock{mutex_};
    return pacer_.pace(advance(time));
  }

  /// Whether it has no hold, outage or rate limit to remember, and so can be thrown away.
  [[nodiscard]] bool is_at_rest(TimePoint time) {
    const std::lock_guard lock{mutex_};
    const TimePoint now = advance(time);
    return hold_.is_open() && !health_.looks_down() && pacer_.opens_at(now) <= now &&
           !pacer_.pace(now);
  }

 private:
  /// Returns a time that never goes back. A step back of over 5 s is taken for a clock change.
  TimePoint advance(TimePoint time) noexcept {
    if (now_ - (time + set_back_) > std::chrono::seconds{5}) set_back_ = now_ - time;
    return now_ = greater(now_, time + set_back_);
  }

  [[nodiscard]] Outlook look(Stake stake, TimePoint now) const noexcept {
    Outlook view{.room = pacer_.room(now),
                 .held = !hold_.is_open(),
                 .probe = !hold_.is_open() && hold_.passes() == 0,
                 .past_limit = hold_.is_past_limit()};
    const TimePoint probe_at = view.probe ? hold_.next_probe(stake) : now;
    if (view.held) {
      view.room = lesser(view.room, view.probe ? int{now >= probe_at} : hold_.passes());
    }
    const TimePoint opens_at = greater(greater(pacer_.opens_at(now), probe_at), now);
    view.wait = std::chrono::ceil<Milliseconds>(opens_at - now);
    view.wait_is_firm = hold_.is_shut() || pacer_.opens_at(now) >= probe_at;
    return view;
  }

  GateOptions options_;
  std::mutex mutex_;
  Health health_;
  Holder hold_;
  Pacer pacer_;
  ErrorClass cause_ = error_class::rate_limited;  // why calls are waiting
  TimePoint now_;
  TimePoint::duration set_back_{};
  TimePoint wanted_;     // when a call was last waiting
  TimePoint last_turn_;  // the latest time at which a caller was told to come back
};

}  // namespace deadletter::detail
