#pragma once

// The changes that an operator can make to a call. Each returns a change for the store to write.

#include <deadletter/detail/queue/amender.hpp>
#include <deadletter/detail/queue/merge_patch.hpp>
#include <deadletter/detail/queue/transitions.hpp>
#include <deadletter/queue/replay_options.hpp>

#include <optional>
#include <string>
#include <utility>

namespace deadletter::detail {

/// A call that has ended is in no line, but `line` is where its gate key is stored.
inline store::Change ended(const CallRecord& record, State state, TimePoint now) {
  return {.ref = record.ref,
          .state = state,
          .line = line_name(lanes[0].letter, record.call.gate),
          .due = now};
}

/// If it may have taken effect, its task id stays taken, so that it cannot take effect again.
inline store::Change discarded(const CallRecord& letter, TimePoint now) {
  store::Change change = ended(letter, State::discarded, now);
  change.erase = !letter.history.attempts.outcome_unknown;
  return change;
}

inline store::Change resolved(const CallRecord& letter, std::string result, TimePoint now) {
  store::Change change = ended(letter, State::done, now);
  change.result = std::move(result);
  return change;
}

/// The letter gets the class "cancelled", so replaying its last error's class does not revive it.
inline store::Change cancelled(const CallRecord& record, TimePoint now) {
  const Decision decision{.reason = Reason::cancelled, .error_class = ErrorClass{"cancelled"}};
  History history = record.history;
  store::Change change = ended(record, State::dead, now);
  change.alert = condemn(record.call, history, decision, now, "cancelled while it was waiting");
  change.history = encode(history);
  change.quiet = true;
  return change;
}

inline std::string why_unsafe(const CallRecord& letter, bool same_key) {
  const char* cause = same_key ? "its idempotency key has expired or is about to"
                               : "new arguments or --new-key give it a new idempotency key";
  if (letter.call.repeat == Repeat::unsafe) cause = "the tool is unsafe to repeat";
  const FailedAttempt* doubt = letter.history.attempts.in_doubt();
  return fmt::format(
      "outcome unknown: {} may have taken effect, and {}; check with the service, then force it "
      "(--force)",
      doubt == nullptr ? "an attempt"
                       : fmt::format("attempt {} ({})", doubt->n, clip(doubt->error, 80)),
      cause);
}

/// Queues a letter again, keeping its errors but resetting its attempts and age, or says why not.
/// `letter` need not include its arguments unless the options change them.
inline Plan replayed(const CallRecord& letter, const ReplayOptions& options, TimePoint now) {
  const ToolCall& call = letter.call;
  History history = letter.history;
  std::optional<std::string> arguments = options.arguments;
  if (options.patch) {
    if (!is_json_object(call.arguments)) return "its arguments are not a JSON object to patch";
    arguments = merge_patch(trim(call.arguments), trim(*options.patch));
    if (arguments->size() > MAX_PAYLOAD_SIZE) return "its arguments would be over 64 MiB";
  }
  std::string key = arguments ? key_if_changed(call, *arguments) : "";
  key.empty() ? arguments.reset() : history.retire_arguments(call.arguments);
  if (options.new_key) key = digest(call.idempotency_key, key, std::to_string(to_stored(now)));

  Attempts& attempts = history.attempts;
  const bool safe = attempts.may_send(terms_of(call), now, key.empty());
  if (!safe && !options.force) return why_unsafe(letter, key.empty());
  if (!options.late && call.deadline && now > *call.deadline) {
    return fmt::format(
        "its deadline passed {} ago; if it is still wanted, replay it as late (--late)",
        format_duration(to_ms(now - *call.deadline)));
  }
  // Whoever forces a replay has settled the doubt about earlier attempts.
  attempts = {.key_first_used = key.empty() && safe ? attempts.key_first_used : std::nullopt,
              .outcome_unknown = attempts.outcome_unknown && safe,
              .errors = std::move(attempts.errors)};
  // A call that has killed workers runs alone, so that it cannot take other calls down with it.
  const char lane =
      std::exchange(history.crashes, 0) > 0 ? suspect_lane : lane_for(call, attempts, now);
  ++history.replays;
  return store::Change{.ref = letter.ref,
                       .line = line_name(lane, call.gate),
                       .due = now,
                       .history = encode(history),
                       .afresh = true,
                       .drop_deadline = options.late,
                       .key = std::move(key),
                       .arguments = std::move(arguments)};
}

}  // namespace deadletter::detail
