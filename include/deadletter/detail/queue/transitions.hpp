#pragma once

// How a call moves between states. These are pure: they return the change for a store to write.

#include <deadletter/decision/decision.hpp>
#include <deadletter/decision/scrub.hpp>
#include <deadletter/detail/queue/line.hpp>
#include <deadletter/detail/queue/shape.hpp>
#include <deadletter/loop/call.hpp>
#include <deadletter/queue/history.hpp>
#include <deadletter/queue/idempotency_key.hpp>
#include <deadletter/queue/store.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace deadletter {

/// A call whose lease lapses this often while it runs alone is parked as `crashed`.
inline constexpr int MAX_CRASHES = 3;

namespace detail {

inline char lane_for(const ToolCall& call, const Attempts& attempts, TimePoint now) {
  return lane_for(stake_of(terms_of(call), attempts.outcome_unknown, now), !attempts.first_seen);
}

inline store::NewRow new_row(const ToolCall& call) {
  deadletter::validate(call);
  return {&call, derived_key(call, call.arguments),
          line_name(lane_for(call, {}, {}), call.gate.empty() ? call.tool : call.gate)};
}

inline std::vector<store::NewRow> new_rows(std::span<const ToolCall> calls) {
  std::vector<store::NewRow> rows;
  rows.reserve(calls.size());
  for (const ToolCall& call : calls) rows.push_back(new_row(call));
  return rows;
}

/// Notes in the history why the call died, and returns its alert. `error` is the last by default.
inline Alert condemn(const ToolCall& call, History& history, const Decision& decision,
                     TimePoint now, std::string error = {}) {
  history.reason = decision.reason;
  history.error_class = decision.error_class;
  if (error.empty()) error = history.last_error();
  if (error.empty()) error = to_string(decision.reason);
  std::string shape = shape_of(call.tool, decision.error_class, error);
  return {.time = now,
          .tool = call.tool,
          .error_class = decision.error_class,
          .error = std::move(error),
          .task_id = call.task_id,
          .reason = decision.reason,
          .shape = std::move(shape)};
}

inline Alert stalled(const ToolCall& call, Milliseconds limit, TimePoint now) {
  return {.kind = AlertKind::stalled,
          .time = now,
          .tool = call.tool,
          .error = "its handler has not returned in " + format_duration(limit),
          .task_id = call.task_id};
}

/// Puts a call that was claimed but never sent back in line. Its lane is worked out again: if its
/// stake has changed, the old lane would have it claimed and given back without end.
inline store::Change given_back(const store::Row& row, const Attempts& attempts, TimePoint now) {
  const char lane = lane_for(row.call, attempts, now);
  const bool stays = lanes[lane_index(row.line)].stake == lanes[lane_index({&lane, 1})].stake;
  return {.ref = row.ref,
          .line = stays ? row.line : line_name(lane, gate_of(row.line)),
          .due = row.due};
}

inline store::Change finished(const store::Row& row, std::string result, TimePoint now) {
  return {.ref = row.ref,
          .state = State::done,
          .line = row.line,
          .due = now,
          .result = std::move(result)};
}

inline store::Change parked(const store::Row& row, History history, const Decision& decision,
                            TimePoint now) {
  Alert alert = condemn(row.call, history, decision, now);
  return {.ref = row.ref,
          .state = State::dead,
          .line = row.line,
          .due = now,
          .history = encode(history),
          .alert = std::move(alert)};
}

/// Adds a custom loop's attempts, and their doubt, to a stored call. Nothing if done or not new.
inline std::optional<store::Change> parked_again(const store::Row& row, const Attempts& more,
                                                 const Decision& decision, TimePoint now) {
  History history = decode(row.history);
  Attempts& attempts = history.attempts;
  const auto latest = [](const Attempts& all) {
    return all.errors.empty()
               ? std::pair{std::int64_t{}, std::string{}}
               : std::pair{to_stored(all.errors.back().time), all.errors.back().error};
  };
  const bool known =
      latest(attempts) == latest(more) && (attempts.outcome_unknown || !more.outcome_unknown);
  if (row.state == State::done || (row.state >= State::dead && known)) return std::nullopt;

  for (const FailedAttempt& failure : more.errors) attempts.note(failure);
  attempts.outcome_unknown |= more.outcome_unknown;
  attempts.key_first_used =
      (std::min)(attempts.key_first_used.value_or(now), more.key_first_used.value_or(now));
  return parked(row, std::move(history), decision, now);
}

inline store::Change requeued(const store::Row& row, const History& history, TimePoint due,
                              char lane = 0) {
  return {.ref = row.ref,
          .line = line_name(lane != 0 ? lane : lane_for(row.call, history.attempts, due),
                            gate_of(row.line)),
          .due = due,
          .history = encode(history)};
}

/// Handles a lease that ran out, which leaves the attempt in doubt. A first lapse may be another
/// call's fault, so only after a second does this one run alone, where crashes count against it.
/// `still_running` means that its handler ignored the time limit. It is then parked, because
/// another try would lose another thread.
inline store::Change lapsed(const store::Row& row, bool still_running, TimePoint now) {
  History history = decode(row.history);
  Attempts& attempts = history.attempts;
  attempts.hold(to_ms(row.claimed_at - row.due));
  attempts.start(row.claimed_at);
  attempts.note({0, now, error_class::unknown,
                 still_running ? "the handler did not return"
                               : "the lease lapsed: the worker died or stalled",
                 true});
  const bool ran_alone = row.line[0] == suspect_lane;
  if (ran_alone) {
    ++attempts.count;
    ++history.crashes;
  } else {
    attempts.hold(to_ms(now - row.claimed_at));
  }
  std::optional<Reason> reason = attempts.obstacle(terms_of(row.call), now);
  if (history.crashes >= MAX_CRASHES || (still_running && !reason)) reason = Reason::crashed;
  store::Change change =
      reason ? parked(row, history, attempts.give_up(*reason), now)
             : requeued(row, history, now,
                        ran_alone || row.line[0] == lapsed_lane ? suspect_lane : lapsed_lane);
  change.fence = still_running ? store::Fence::running : store::Fence::lapsed;
  return change;
}

/// The idempotency key for `arguments`, or empty if they are canonically the same as the call's.
inline std::string key_if_changed(const ToolCall& call, std::string_view arguments) {
  validate_arguments(arguments);
  std::string key = derived_key(call, arguments);
  return key == derived_key(call, call.arguments) ? std::string{} : key;
}

/// Queues the call with new arguments and a new key. Returns nothing if they are no different.
inline std::optional<store::Change> repaired(const store::Row& row, History& history,
                                             std::string arguments, TimePoint now) {
  std::string key = key_if_changed(row.call, arguments);
  if (key.empty()) return std::nullopt;
  history.retire_arguments(row.call.arguments);
  store::Change change = requeued(row, history, now);
  change.key = std::move(key);
  change.arguments = std::move(arguments);
  return change;
}

}  // namespace detail
}  // namespace deadletter
