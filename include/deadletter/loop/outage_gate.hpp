#pragma once

#include <deadletter/decision/decision.hpp>
#include <deadletter/decision/format.hpp>
#include <deadletter/decision/seed.hpp>
#include <deadletter/decision/time.hpp>
#include <deadletter/detail/require.hpp>
#include <deadletter/loop/attempts.hpp>

#include <chrono>
#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

namespace deadletter {

using SteadyTime = std::chrono::steady_clock::time_point;

struct GateOptions {
  /// How many different calls must fail in a row to start a hold.
  int failures_to_hold = 20;
  /// Probes start a second apart, and slow to this.
  Milliseconds probe_interval = std::chrono::seconds{14};
  /// A call held this long is parked as `outage`.
  Milliseconds hold_limit = std::chrono::days{3};
};

namespace detail {

constexpr void validate(const GateOptions& options) {
  require(options.failures_to_hold >= 2 && options.failures_to_hold <= 10'000,
          "gate: failures_to_hold must be from 2 to 10000");
  require(options.probe_interval.count() > 0 && options.probe_interval <= std::chrono::hours{1},
          "gate: probe_interval must be from 1 ms to 1 h");
  require(options.hold_limit.count() > 0, "gate: hold_limit must be positive");
}

}  // namespace detail

struct GateCall {
  /// Different for each call, and larger for a newer one.
  std::uint64_t id = 0;
  /// Its failures so far.
  int attempts = 0;
};

enum class Admission : std::uint8_t { pass, hold, probe };
enum class HoldEvent : std::uint8_t { started, ended };

[[nodiscard]] constexpr std::string_view to_string(HoldEvent event) noexcept {
  return event == HoldEvent::started ? "started" : "ended";
}

template <>
inline constexpr bool detail::is_printable<HoldEvent> = true;

/// What the gate would answer now, for a loop with too many calls to ask about each.
struct GateOutlook {
  /// Neither holding nor releasing.
  bool open = true;
  /// How many calls would pass.
  int passes = (std::numeric_limits<int>::max)();
  /// When, with no passes left, a call goes as a probe.
  SteadyTime next_probe{};
  /// That call should be the least-tried, newest one. Otherwise it should be a random one.
  bool probe_freshest = true;
  /// A probe has failed past the hold's limit: park as `outage` each call that has waited as long.
  bool past_limit = false;
};

/// A loop that keeps untried calls apart should draw a random probe from them this often. They are
/// the likelier to be good, but a flood of new poison must not hide the others.
inline constexpr double UNTRIED_SHARE_OF_RANDOM_PROBES = 0.8;

/// Tells an outage from poison by evidence, for one tool or tenant. It never sleeps or does I/O,
/// and may be shared by many threads.
///
/// It is open until many different calls fail in a row. Then a call needs a pass, and there are
/// none, so only a periodic probe goes. Each success earns two passes, which doubles the flow.
/// Once passes go spare, it is open again.
class OutageGate {
 public:
  explicit OutageGate(GateOptions options = {}) : options_(options) { detail::validate(options); }
  OutageGate(GateOptions options, Seed seed) : OutageGate(options) {
    random_ = detail::Random{seed};
  }

  /// Ask before each attempt. A held call should ask again within a second.
  [[nodiscard]] Admission ask(GateCall call, SteadyTime now) {
    const std::lock_guard lock{mutex_};
    if (is_open(now)) return Admission::pass;
    if (passes_ > 0) {
      --passes_;
      return Admission::pass;
    }
    if (now < (nominee_ && nominee_->id == call.id ? next_probe_ : probe_open_to_all())) {
      nominate(call);
      return Admission::hold;
    }
    // The next is timed from this one's start, so a probe that never returns is replaced.
    probe_freshest_ = !probe_freshest_;
    schedule_probe(now, probe_gap_ * 2);
    return Admission::probe;
  }

  void succeeded(SteadyTime now) {
    const std::lock_guard lock{mutex_};
    failing_.clear();
    if (is_open(now)) return;
    // A gate that keeps shutting on a tool that works is meeting poison, and needs more evidence.
    if (state_ == State::shut && reprieves_ < MAX_REPRIEVES) ++reprieves_;
    state_ = State::releasing;
    last_good_ = now;
    schedule_probe(now, FIRST_PROBE_GAP);
    add_passes(2, now);
  }

  /// Reports a failure, and what was decided about it. `call.attempts` includes it.
  void failed(GateCall call, const Decision& decision, SteadyTime now) {
    const std::lock_guard lock{mutex_};
    if (state_ == State::shut) {
      if (blames_tool(decision)) {
        last_bad_ = now;
      } else {
        next_probe_ = now;  // this probe showed nothing, so try another
      }
      return;
    }
    const bool releasing = !is_open(now);
    if (blames_tool(decision) && is_new_evidence(call)) failing_.push_back(call.id);
    if (has_enough_evidence()) return shut(now);
    if (releasing) add_passes(1, now);  // only the run of failures ends a release
  }

  /// Takes up a hold that began earlier, as after a restart. The first probe goes at once.
  void resume_hold(Milliseconds held_so_far, SteadyTime now) {
    const std::lock_guard lock{mutex_};
    shut(now);
    announced_ = true;
    next_probe_ = now;
    last_bad_ = last_good_ = now - held_so_far;
  }

  /// Says that no call is waiting, so that a release need not wait for its passes to go spare.
  void drained() {
    const std::lock_guard lock{mutex_};
    if (state_ == State::releasing) state_ = State::open;
  }

  /// The start or end of a hold, once each. A release that fails is part of the same hold.
  [[nodiscard]] std::optional<HoldEvent> take_alert(SteadyTime now) {
    const std::lock_guard lock{mutex_};
    if (announced_ != is_open(now)) return std::nullopt;
    announced_ = !announced_;
    return announced_ ? HoldEvent::started : HoldEvent::ended;
  }

  [[nodiscard]] GateOutlook outlook(SteadyTime now) {
    const std::lock_guard lock{mutex_};
    if (is_open(now)) return {};
    return {false, passes_, probe_open_to_all(), probe_freshest_,
            state_ == State::shut && last_bad_ >= detail::later(last_good_, options_.hold_limit)};
  }

 private:
  enum class State : std::uint8_t { open, shut, releasing };

  static constexpr Milliseconds FIRST_PROBE_GAP = std::chrono::seconds{1};
  static constexpr Milliseconds NOMINEE_GRACE = std::chrono::seconds{1};
  static constexpr Milliseconds SPARE_TIME_TO_OPEN = std::chrono::seconds{10};
  static constexpr int MAX_REPRIEVES = 4;
  static constexpr int MAX_ATTEMPTS_AS_EVIDENCE = 3;

  [[nodiscard]] bool has_enough_evidence() const {
    const int needed = options_.failures_to_hold << (state_ == State::open ? 0 : reprieves_);
    return static_cast<int>(failing_.size()) >= needed;
  }

  bool is_open(SteadyTime now) {
    if (passes_ > 0 && now - passes_since_ >= SPARE_TIME_TO_OPEN) state_ = State::open;
    return state_ == State::open;
  }

  /// A permanent error is the call's own fault, unless it is the key's or the account's.
  static bool blames_tool(const Decision& decision) {
    return decision.error_class == error_class::credential ||
           decision.error_class == error_class::quota_exhausted ||
           (decision.reason != Reason::permanent_error && decision.reason != Reason::repair);
  }

  /// A call that has long been failing beside successes is poison, and says nothing about the tool.
  [[nodiscard]] bool is_new_evidence(GateCall call) const {
    for (const std::uint64_t id : failing_) {
      if (id == call.id) return false;
    }
    return call.attempts <= MAX_ATTEMPTS_AS_EVIDENCE;
  }

  void shut(SteadyTime now) {
    if (state_ == State::open) {
      last_good_ = now;
      reprieves_ = 0;
    }
    state_ = State::shut;
    passes_ = 0;
    probe_freshest_ = true;
    schedule_probe(now, FIRST_PROBE_GAP);
  }

  void add_passes(int count, SteadyTime now) {
    if (passes_ == 0) passes_since_ = now;
    passes_ += count;
  }

  void schedule_probe(SteadyTime now, Milliseconds gap) {
    probe_gap_ = gap < options_.probe_interval ? gap : options_.probe_interval;
    next_probe_ = detail::later(now, probe_gap_);
    nominee_.reset();
    held_asks_ = 0;
  }

  /// Chooses the next probe from among the held calls that ask.
  void nominate(GateCall call) {
    const GateCall best = nominee_.value_or(call);
    const bool fresher =
        call.attempts == best.attempts ? call.id >= best.id : call.attempts < best.attempts;
    if (probe_freshest_ ? fresher : random_.draw({}) * ++held_asks_ < 1) nominee_ = call;
  }

  [[nodiscard]] SteadyTime probe_open_to_all() const {
    return nominee_ ? detail::later(next_probe_, NOMINEE_GRACE) : next_probe_;
  }

  GateOptions options_;
  detail::Random random_;
  std::mutex mutex_;

  std::vector<std::uint64_t> failing_;  // the different calls that failed since the last success
  State state_ = State::open;
  bool announced_ = false;
  int reprieves_ = 0;  // the successes that have interrupted this hold
  SteadyTime last_good_;
  SteadyTime last_bad_;

  int passes_ = 0;
  SteadyTime passes_since_;

  SteadyTime next_probe_;
  Milliseconds probe_gap_{};
  bool probe_freshest_ = true;
  std::optional<GateCall> nominee_;
  double held_asks_ = 0;
};

/// A failed probe goes back to being held: it skips its backoff, waits only as long as the server
/// asked, and does not age. `took` is how long the probe ran.
inline void hold_after_probe(Decision& decision, Attempts& attempts, Milliseconds took) {
  if (decision.action == Action::dead_letter) return;
  const Milliseconds wait = decision.wait.value_or(Milliseconds{});
  if (wait < decision.delay) decision.delay = wait;
  attempts.hold(took);
  attempts.hold(decision.delay);
}

}  // namespace deadletter
