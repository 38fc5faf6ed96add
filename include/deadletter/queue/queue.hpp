#pragma once

#include <deadletter/detail/queue/amendments.hpp>
#include <deadletter/loop/timer.hpp>
#include <deadletter/queue/call_record.hpp>
#include <deadletter/queue/store.hpp>
#include <deadletter/queue/tool_call.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>

namespace deadletter {

/// Why a queued call has not started.
struct Waiting {
  enum class Cause : std::uint8_t {
    turn,  ///< It is due, and waits for a worker with a free thread.
    pace,  ///< It is due, and workers are keeping its gate key under a rate limit.
    backoff,
    hold,
    pause,
  };

  Cause cause = Cause::turn;
  /// The tool or gate key that is paced, held or paused.
  std::string key{};
  /// It will not start before this, whatever else happens.
  std::optional<TimePoint> until{};
};

[[nodiscard]] constexpr std::string_view to_string(Waiting::Cause cause) noexcept {
  constexpr std::array names{"turn", "pace", "backoff", "hold", "pause"};
  return names[static_cast<std::size_t>(cause)];
}

/// Where an agent puts calls and looks for their results, and where a person stops them. The store
/// must outlive it.
class Queue {
 public:
  explicit Queue(Store& store) noexcept : store_(&store) {}

  /// Returns once the call is on disk, or false if the same call was already there.
  /// Throws TaskConflict if its task id names another call.
  bool enqueue(const ToolCall& call) const { return enqueue({&call, 1}) == 1; }

  /// Stores all or none, and returns how many were new.
  std::size_t enqueue(std::span<const ToolCall> calls) const {
    return store_->insert(detail::new_rows(calls), {});
  }

  /// The same, for more calls than memory holds. `next_page` gives some, and in the end none. It
  /// runs while the store is locked, so it must be quick, and must not use the store.
  std::size_t enqueue_pages(const std::function<std::span<const ToolCall>()>& next_page) const {
    const store::MoreRows more = [&] { return detail::new_rows(next_page()); };
    return store_->insert(more(), more);
  }

  [[nodiscard]] std::optional<CallRecord> find(std::string_view task_id) const {
    return detail::find_record(*store_, task_id, true);
  }

  /// The call once it is done or dead, or else as it stands at the timeout or the stop request.
  [[nodiscard]] std::optional<CallRecord> wait(std::string_view task_id, Milliseconds timeout,
                                               const std::stop_token& stop = {}) const {
    const SteadyTimer timer;
    const TimePoint start = timer.now();
    const TimePoint end = detail::later(start, timeout);
    while (timer.now() < end && !stop.stop_requested()) {
      try {
        const std::optional<CallRecord> record = detail::find_record(*store_, task_id, false);
        if (!record || record->state > State::running) break;
      } catch (const StoreError& error) {
        if (!error.temporary()) throw;
      }
      // Looking adds a tenth at most to the time that the call has taken.
      const Milliseconds pause =
          std::clamp(detail::to_ms(timer.now() - start) / 10, Milliseconds{1}, max_poll_pause);
      SteadyTimer::sleep((std::min)(pause, std::chrono::ceil<Milliseconds>(end - timer.now())),
                         stop);
    }
    return find(task_id);
  }

  /// A page of calls, without their arguments, messages and results.
  [[nodiscard]] std::vector<CallRecord> list(State state, Filter filter = {}) const {
    detail::require(filter.task_ids.empty(), "list takes no task_ids: use find");
    filter.limit = filter.limit.value_or(100);
    std::vector<CallRecord> records;
    detail::for_each_page(*store_, state, filter, [&](std::vector<CallRecord>& page) {
      return std::ranges::move(page, std::back_inserter(records)), true;
    });
    return records;
  }

  [[nodiscard]] Waiting why_waiting(const CallRecord& queued) const {
    using enum Waiting::Cause;
    const Brakes brakes = store_->brakes();
    const ToolCall& call = queued.call;
    const auto names = [](const auto& list, const std::string& key) {
      return std::ranges::any_of(list, [&](const auto& entry) { return entry.gate == key; });
    };
    const bool backs_off = queued.history.attempts.first_seen && queued.time > store_->now();
    const auto until = backs_off ? std::optional{queued.time} : std::nullopt;
    if (names(brakes.pauses, call.tool)) return {pause, call.tool, until};
    if (names(brakes.pauses, call.gate)) return {pause, call.gate, until};
    if (names(brakes.holds, call.gate)) return {hold, call.gate, until};
    if (backs_off) return {backoff, "", until};
    return names(brakes.paces, call.gate) ? Waiting{pace, call.gate} : Waiting{};
  }

  /// No worker claims a call with this tool or gate key until `resume`. Calls in hand go on.
  /// Returns false if it was paused already.
  bool pause(std::string_view key) const {
    detail::require(!key.empty() && key.size() <= MAX_NAME_SIZE, "a key must have 1 to 1024 bytes");
    return store_->set_paused(key, true);
  }

  /// Ends a pause, and the hold of an outage too. Returns false if there was neither.
  bool resume(std::string_view key) const {
    const Alert ended{
        .kind = AlertKind::hold_ended, .time = store_->now(), .tool = std::string{key}};
    const bool was_held = store_->announce({&ended, 1}) > 0;
    return store_->set_paused(key, false) || was_held;
  }

  /// Makes a queued call a dead letter, with the reason `cancelled`.
  Verdict cancel(std::string_view task_id) const {
    return detail::verdict_on(
        task_id, [&](const Filter& one, const Report& report) { cancel_all(one, false, report); });
  }

  /// The letters raise one alert between them.
  Tally cancel_all(const Filter& filter, bool dry_run = false, const Report& report = {}) const {
    std::optional<Alert> alert;
    const auto plan = [&](const CallRecord& record, TimePoint now) {
      store::Change change = detail::cancelled(record, now);
      if (!alert) alert = change.alert;
      if (alert->tool != record.call.tool) alert->tool = "several tools", alert->shape.clear();
      return change;
    };
    const Tally tally = detail::Amender{*store_, State::queued, dry_run, report, plan}.run(filter);
    if (dry_run || tally.changed == 0) return tally;
    alert->kind = AlertKind::cancelled;
    alert->count = static_cast<std::int64_t>(tally.changed);
    if (tally.changed + tally.refused > 1) alert->task_id.clear();
    store_->announce({&*alert, 1});
    return tally;
  }

  [[nodiscard]] Stats stats() const { return store_->stats(); }

 private:
  static constexpr Milliseconds max_poll_pause{25};

  Store* store_;
};

}  // namespace deadletter
