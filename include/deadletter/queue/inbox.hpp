#pragma once

#include <deadletter/detail/queue/amendments.hpp>
#include <deadletter/detail/queue/courier.hpp>
#include <deadletter/loop/retry.hpp>
#include <deadletter/queue/queue.hpp>

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter {

/// Where dead letters wait for a person. The store must outlive it.
class Inbox {
 public:
  explicit Inbox(Store& store) noexcept : store_(&store) {}

  /// Parks a call that a custom loop has given up on, with its alert. If it is stored already,
  /// these attempts join its history. Returns false if they are there already, or the call is done.
  bool park(const ToolCall& call, const Attempts& attempts, const Decision& decision) const {
    store::NewRow row = detail::new_row(call);
    History history{attempts};
    history.attempts.outcome_unknown |= decision.outcome_unknown;
    for (FailedAttempt& failure : history.attempts.errors) failure.error = scrub(failure.error);
    // With no record of the key's first use, it must be taken to have expired.
    if (history.attempts.outcome_unknown && !attempts.key_first_used) {
      history.attempts.key_first_used = detail::long_ago;
    }
    row.alert = detail::condemn(call, history, decision, store_->now());
    row.history = detail::encode(history);
    while (store_->insert({&row, 1}, {}) == 0) {
      const std::vector<store::Row> stored = store_->read({.task_id = call.task_id});
      if (stored.empty()) continue;  // it was discarded just now
      if (stored[0].state == State::running) {
        throw StoreError{"a worker is running " + call.task_id, true};
      }
      const std::optional<store::Change> change =
          detail::parked_again(stored[0], history.attempts, decision, row.alert->time);
      if (!change) return false;
      if (store_->write({&*change, 1})[0]) break;
    }
    return true;
  }

  bool park(ToolCall call, const GaveUp& ending) const {
    if (!ending.key.empty()) call.idempotency_key = ending.key;  // a replay must send the same one
    return park(call, ending.attempts, ending.decision);
  }

  /// A page of letters, without their arguments and messages.
  [[nodiscard]] std::vector<CallRecord> list(const Filter& filter = {}) const {
    return Queue{*store_}.list(State::dead, filter);
  }

  /// One letter, whole.
  [[nodiscard]] std::optional<CallRecord> show(std::string_view task_id) const {
    std::optional<CallRecord> record = detail::find_record(*store_, task_id, true);
    if (record && record->state != State::dead) record.reset();
    return record;
  }

  /// Queues a letter again, unless that could repeat its effect.
  Verdict replay(std::string_view task_id, const ReplayOptions& options = {}) const {
    return detail::verdict_on(task_id, [&](const Filter& one, const Report& report) {
      replay_all(one, options, report);
    });
  }

  /// Goes on past refusals. Like every `_all`, it works a page at a time, in bounded memory.
  Tally replay_all(const Filter& filter, const ReplayOptions& options = {},
                   const Report& report = {}) const {
    detail::require(!options.arguments || (filter.task_ids.size() == 1 && !options.patch),
                    "new arguments are for one call at a time, and do not go with a patch");
    detail::require(!options.patch || detail::is_json_object(*options.patch),
                    "a patch must be a JSON object, nested at most 256 deep");
    const auto plan = [&](const CallRecord& listed, TimePoint now) -> detail::Plan {
      if (!options.arguments && !options.patch) return detail::replayed(listed, options, now);
      const std::optional<CallRecord> whole = show(listed.call.task_id);
      return whole ? detail::replayed(*whole, options, now) : "someone else has just changed it";
    };
    return detail::Amender{*store_, State::dead, options.dry_run, report, plan}.run(filter);
  }

  /// Removes a letter. If it may have taken effect, its task id stays taken for as long as a done
  /// call's would.
  Verdict discard(std::string_view task_id, bool dry_run = false) const {
    return detail::verdict_on(task_id, [&](const Filter& one, const Report& report) {
      discard_all(one, dry_run, report);
    });
  }

  Tally discard_all(const Filter& filter, bool dry_run = false, const Report& report = {}) const {
    return detail::Amender{*store_, State::dead, dry_run, report, detail::discarded}.run(filter);
  }

  /// Says that a letter's call did happen. It becomes a done call, with this result.
  Verdict resolve(std::string_view task_id, const std::string& result = {}) const {
    const auto plan = [&](const CallRecord& letter, TimePoint now) {
      return detail::resolved(letter, result, now);
    };
    return detail::verdict_on(task_id, [&](const Filter& one, const Report& report) {
      detail::Amender{*store_, State::dead, false, report, plan}.run(one);
    });
  }

  /// How often each shape has been dead-lettered, the commonest first.
  [[nodiscard]] std::vector<ShapeCount> poison() const { return store_->shapes(); }

  /// Gives each waiting alert to `sink`, until it returns false or throws, and returns how many it
  /// took. News of holds comes first, and in order. An alert is delivered at least once: if this
  /// process dies, again after `lease`.
  template <std::invocable<const Alert&> Sink>
  std::size_t deliver_alerts(Sink sink, Milliseconds lease = std::chrono::seconds{30}) const {
    return detail::Courier{*store_, std::ref(sink), lease}.deliver(true);
  }

 private:
  Store* store_;
};

}  // namespace deadletter
