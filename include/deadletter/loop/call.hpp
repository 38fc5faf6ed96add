#pragma once

#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/loop/attempts.hpp>
#include <deadletter/loop/outage_gate.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

namespace deadletter {

/// What to do next. With neither `park` nor `wait`, send the call now.
struct [[nodiscard]] Step {
  /// The call is over, for this reason.
  std::optional<Decision> park{};
  /// Ask again after this long.
  std::optional<Milliseconds> wait{};
  /// The longest that the request may take, at least 1 ms. Empty if nothing limits it.
  std::optional<Milliseconds> time_left{};
  /// First get new arguments, and with them a new idempotency key.
  bool repair = false;
  /// First apply this.
  Remedy remedy = Remedy::none;
};

/// All that a `Call` remembers, for a queue to store and take up again.
struct CallProgress {
  Attempts attempts{};
  /// Tells this call from the others at its gate. Zero makes one up.
  std::uint64_t id = 0;
  /// When `next` was first called. The gate's `hold_limit` counts from here.
  std::optional<TimePoint> arrived{};
  /// When it may next be sent.
  std::optional<TimePoint> due{};
};

namespace detail {

template <class D>
inline const D default_decider{};

inline std::uint64_t next_call_id() noexcept {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

inline Stake stake_of(const CallTerms& terms, bool in_doubt, TimePoint now) noexcept {
  if (terms.repeat == Repeat::unsafe) return Stake::call;
  const bool key_may_expire = !terms.deadline || *terms.deadline >= later(now, terms.key_lifetime);
  return terms.repeat == Repeat::keyed && !in_doubt && key_may_expire ? Stake::key : Stake::none;
}

struct Abandon {
  void operator()(Gate* gate) const { gate->abandon(); }
};

}  // namespace detail

/// The life of one call: its deadline, its history, its gate and its decider. It does no I/O and
/// never sleeps. Ask `next` what to do, and after each send, call `succeeded` or `failed`.
template <class D = RetryDecider<>>
class Call {
 public:
  /// The decider, like the gate, must outlive the call.
  explicit Call(const CallTerms& terms, const D& decider = detail::default_decider<D>,
                CallProgress progress = {})
      : terms_(terms), decider_(&decider), progress_(std::move(progress)) {
    detail::require(terms.key_lifetime.count() > 0, "key_lifetime must be positive");
    if (progress_.id == 0 && terms.gate != nullptr) progress_.id = detail::next_call_id();
  }
  Call(const CallTerms&, const D&&, CallProgress = {}) = delete;  // the decider would dangle

  Step next(TimePoint now = std::chrono::system_clock::now()) {
    detail::require(!sent_, "Call: report the last attempt with succeeded() or failed() first");
    detail::require(!done_, "Call: it has already succeeded");
    if (last_ && last_->action == Action::dead_letter) return {.park = last_};
    if (!progress_.arrived) progress_.arrived = now;
    const TimePoint due = progress_.due.value_or(now);
    if (now < due) return {.wait = std::chrono::ceil<Milliseconds>(due - now)};

    // Time spent overdue, waiting for the gate or a free worker, does not count as age.
    history().hold(detail::to_ms(now - due));
    progress_.due = now;
    if (const auto reason = history().obstacle(terms_, now)) return give_up(*reason);
    if (std::optional<Step> kept_back = ask_gate(now)) return *kept_back;
    history().start(now);
    sent_ = now;
    return {.time_left = time_left(now),
            .repair = last_ && last_->reason == Reason::repair,
            .remedy = last_ && last_->reason == Reason::remedy ? last_->remedy : Remedy::none};
  }

  /// Pass the reply's headers if you have them, and the gate keeps to the rate limit in them.
  void succeeded(const Headers& headers = {}, TimePoint now = std::chrono::system_clock::now()) {
    end_attempt();
    done_ = true;
    if (admitted_by_) admitted_by_.release()->succeeded(slot_, history().count + 1, headers, now);
  }
  void succeeded(TimePoint now) { succeeded({}, now); }

  /// Returns the decision, for a log. `next` acts on it.
  template <class E>
    requires Decider<D, E>
  const Decision& failed(E error, TimePoint now = std::chrono::system_clock::now()) {
    const Milliseconds took = detail::to_ms(detail::age(end_attempt(), now));
    const detail::Stake stake = detail::stake_of(terms_, history().outcome_unknown, now);
    Decision decision = history().fail(*decider_, std::move(error), terms_, now);
    const detail::Blame blame =
        admitted_by_
            ? admitted_by_.release()->failed(slot_, progress_.id, stake, history(), decision, now)
            : detail::Blame::call;
    if (blame == detail::Blame::tool && !history().is_capped(terms_)) go_back_in_line(decision);
    history().age_slowed = blame != detail::Blame::call;
    if (history().age_slowed && decision.action != Action::dead_letter) {
      const Milliseconds spent = took + detail::lesser(decision.delay, std::chrono::years{1});
      history().hold(blame == detail::Blame::tool ? spent : spent - spent / detail::age_slowdown);
    }
    progress_.due = detail::later(now, decision.delay);
    return last_.emplace(decision);
  }

  /// Ends the call for a reason of the caller's own, such as `cancelled`. An attempt that is in
  /// flight is left in doubt.
  Step give_up(Reason reason) {
    if (sent_) {
      history().note(
          {0, end_attempt(), error_class::unknown, "given up before its reply came", true});
    }
    admitted_by_.reset();
    last_ = history().give_up(reason);
    return {.park = last_};
  }

  [[nodiscard]] const Attempts& attempts() const noexcept { return progress_.attempts; }
  [[nodiscard]] const CallProgress& progress() const& noexcept { return progress_; }
  [[nodiscard]] CallProgress progress() && noexcept { return std::move(progress_); }

 private:
  Attempts& history() noexcept { return progress_.attempts; }

  TimePoint end_attempt() {
    detail::require(sent_.has_value(), "Call: next() has not said to send");
    return *std::exchange(sent_, std::nullopt);
  }

  /// Returns a step that waits or parks, or nothing if the gate lets the call be sent.
  std::optional<Step> ask_gate(TimePoint now) {
    if (terms_.gate == nullptr) return std::nullopt;
    detail::Gate& gate = detail::protocol_of(*terms_.gate);
    const detail::Stake stake = detail::stake_of(terms_, history().outcome_unknown, now);
    if (now >= detail::later(*progress_.arrived, gate.hold_limit()) &&
        gate.outlook(stake, now).past_limit) {
      return give_up(Reason::outage);
    }
    const auto [slot, wait, least, cause] = gate.admit(stake, now);
    if (slot) {
      slot_ = *slot;
      admitted_by_.reset(&gate);
      return std::nullopt;
    }
    if (!terms_.deadline) return Step{.wait = wait};
    if (detail::later(now, least) <= *terms_.deadline) {
      return Step{
          .wait = detail::lesser(wait, detail::to_ms(*terms_.deadline - now) + Milliseconds{1})};
    }
    // The gate will not open before the deadline, so give up now and let the caller go elsewhere.
    last_ = {.reason = Reason::deadline,
             .error_class = cause,
             .wait = least,
             .outcome_unknown = history().outcome_unknown};
    return Step{.park = last_};
  }

  /// Rewrites a decision made during a hold. The gate already spaces the calls, so the backoff is
  /// dropped. A bad API key or a spent quota is the outage itself, so it does not park this call.
  static void go_back_in_line(Decision& decision) {
    if (decision.reason == Reason::permanent_error &&
        detail::is_account_problem(decision.error_class)) {
      decision.reason = Reason::retry;
    }
    if (decision.reason != Reason::retry) return;
    decision.delay = detail::lesser(decision.delay, decision.wait.value_or(Milliseconds{}));
    decision.action = decision.delay.count() > 0 ? Action::backoff : Action::retry;
  }

  /// Never zero, which many HTTP clients read as "no timeout".
  [[nodiscard]] std::optional<Milliseconds> time_left(TimePoint now) const {
    std::optional<TimePoint> end = terms_.deadline;
    if (terms_.repeat == Repeat::keyed && attempts().outcome_unknown) {
      const TimePoint key_end = attempts().key_trusted_until(terms_.key_lifetime);
      end = detail::lesser(end.value_or(key_end), key_end);
    }
    if (!end) return std::nullopt;
    return detail::greater(detail::to_ms(*end - now), Milliseconds{1});
  }

  CallTerms terms_;
  const D* decider_;
  CallProgress progress_;
  std::optional<Decision> last_;
  bool done_ = false;
  std::optional<TimePoint> sent_;  // while an attempt is in flight
  std::unique_ptr<detail::Gate, detail::Abandon> admitted_by_;
  detail::Slot slot_;
};

}  // namespace deadletter
