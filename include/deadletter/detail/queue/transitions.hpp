#pragma once

// How a call moves between states. These are pure: they return the change for a store to write.

#include <deadletter/decision/decision.hpp>
#include <deadletter/decision/scrub.hpp>
#include <deadletter/detail/queue/line.hpp>
#include <deadletter/detail/queue/shape.hpp>
#include <deadletter/queue/call_record.hpp>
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

inline store::NewRow new_row(const ToolCall& call) {
  deadletter::validate(call);
  return {&call, derived_key(call, call.arguments),
          line_name(lane_for(call.repeat, call.arguments, false),
                    call.gate.empty() ? call.tool : call.gate)};
}

inline std::vector<store::NewRow> new_rows(std::span<const ToolCall> calls) {
  std::vector<store::NewRow> rows;
  rows.reserve(calls.size());
  for (const ToolCall& call : calls) rows.push_back(new_row(call));
  return rows;
}

/// Notes in the history why the call died, and returns its alert.
inline Alert condemn(const ToolCall& call, History& history, const Decision& decision,
                     TimePoint now) {
  history.reason = decision.reason;
  history.error_class = decision.error_class;
  std::string error =
      scrub(history.last_error().empty() ? to_string(decision.reason) : history.last_error());
  std::string shape = shape_of(call.tool, decision.error_class, error);
  return {.time = now,
          .tool = call.tool,
          .error_class = decision.error_class,
          .error = std::move(error),
          .task_id = call.task_id,
          .reason = decision.reason,
          .shape = std::move(shape)};
}

/// Back to where it was, unrun and unmarked.
inline store::Change given_back(const store::Row& row) {
  return {.ref = row.ref, .line = row.line, .due = row.due};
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

/// A custom loop has tried a stored call again. Any new doubt about its outcome must not be lost.
inline std::optional<store::Change> parked_again(const store::Row& row, const Attempts& more,
                                                 const Decision& decision, TimePoint now) {
  History history = decode(row.history);
  Attempts& attempts = history.attempts;
  const auto latest = [](const Attempts& all) {
    return all.errors.empty()
               ? std::pair{std::int64_t{}, std::string{}}
               : std::pair{to_stored(all.errors.back().time), scrub(all.errors.back().error)};
  };
  const bool known =
      latest(attempts) == latest(more) && (attempts.outcome_unknown || !more.outcome_unknown);
  if (row.state == State::done || (row.state >= State::dead && known)) return std::nullopt;

  for (const FailedAttempt& failure : more.errors) attempts.note(failure);
  attempts.outcome_unknown |= more.outcome_unknown;
  attempts.key_first_used =
      std::min(attempts.key_first_used.value_or(now), more.key_first_used.value_or(now));
  return parked(row, std::move(history), decision, now);
}

inline store::Change requeued(const store::Row& row, const History& history, Lane lane,
                              TimePoint due) {
  return {.ref = row.ref,
          .line = line_name(lane, gate_of(row.line)),
          .due = due,
          .history = encode(history)};
}

/// The lease ran out, so the attempt may have done anything. Unless the call ran alone, the fault
/// may be a neighbour's, and it is not held against the call.
inline store::Change lapsed(const store::Row& row, TimePoint now) {
  History history = decode(row.history);
  Attempts& attempts = history.attempts;
  attempts.hold(to_ms(row.claimed_at - row.due));
  attempts.start(row.claimed_at);
  attempts.note(
      {0, now, error_class::unknown, "the lease lapsed: the worker died or stalled", true});
  if (lane_of(row.line) == Lane::alone) {
    ++attempts.count;
    ++history.crashes;
  }
  const auto reason =
      history.crashes >= MAX_CRASHES ? Reason::crashed : attempts.obstacle(terms_of(row.call), now);
  store::Change change = reason ? parked(row, history, attempts.give_up(*reason), now)
                                : requeued(row, history, Lane::alone, now);
  change.by_holder = false;
  return change;
}

/// Its task id stays taken, so that the same call cannot be enqueued and take effect again.
inline store::Change discarded(const CallRecord& letter, TimePoint now) {
  return {.ref = letter.ref,
          .by_holder = false,
          .state = State::discarded,
          .line = line_name(Lane::retry, letter.call.gate),
          .due = now};
}

/// The key for `arguments`, or nothing if they are the call's own in another spelling.
inline std::string key_if_changed(const ToolCall& call, std::string_view arguments) {
  validate_arguments(arguments);
  std::string key = derived_key(call, arguments);
  return key == derived_key(call, call.arguments) ? std::string{} : key;
}

/// Queued again with its history, and with attempts and age afresh. `key` is empty if the arguments
/// stay. `forced` means that a person has settled the doubt about earlier attempts.
inline store::Change replayed(const CallRecord& letter, std::string key, std::string arguments,
                              bool forced, TimePoint now) {
  History history = letter.history;
  Attempts& attempts = history.attempts;
  attempts = {.key_first_used = key.empty() && !forced ? attempts.key_first_used : std::nullopt,
              .outcome_unknown = attempts.outcome_unknown && !forced,
              .errors = std::move(attempts.errors)};
  // One that has killed workers must not take its neighbours with it again.
  const Lane lane =
      history.crashes > 0
          ? Lane::alone
          : lane_for(letter.call.repeat, key.empty() ? letter.call.arguments : arguments, false);
  history.crashes = 0;
  ++history.replays;
  if (!key.empty()) history.retire_arguments(letter.call.arguments);
  return {.ref = letter.ref,
          .by_holder = false,
          .line = line_name(lane, letter.call.gate),
          .due = now,
          .history = encode(history),
          .afresh = true,
          .key = std::move(key),
          .arguments = std::move(arguments)};
}

}  // namespace detail
}  // namespace deadletter
