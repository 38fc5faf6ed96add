#pragma once

#include <deadletter/detail/queue/transitions.hpp>
#include <deadletter/loop/timer.hpp>
#include <deadletter/queue/call_record.hpp>
#include <deadletter/queue/store.hpp>
#include <deadletter/queue/tool_call.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>

namespace deadletter {

/// Where an agent puts calls and looks for their results. The store must outlive it.
class Queue {
 public:
  explicit Queue(Store& store) noexcept : store_(&store) {}

  /// Returns once the call is on disk, or false if the same call was already there.
  /// Throws TaskConflict if its task id names another call.
  bool enqueue(const ToolCall& call) const { return enqueue({&call, 1}) == 1; }

  /// Stores all or none, and returns how many were new.
  std::size_t enqueue(std::span<const ToolCall> calls) const {
    return store_->insert(detail::new_rows(calls));
  }

  [[nodiscard]] std::optional<CallRecord> find(std::string_view task_id) const {
    return detail::find_record(*store_, task_id, true);
  }

  /// The call once it is done or dead, or else as it stands at the timeout or the stop request.
  [[nodiscard]] std::optional<CallRecord> wait(std::string_view task_id, Milliseconds timeout,
                                               const std::stop_token& stop = {}) const {
    const SteadyTimer timer;
    const TimePoint end = detail::later(timer.now(), timeout);
    for (Milliseconds pause{1}; timer.now() < end && !stop.stop_requested();
         pause = (std::min)(pause * 2, max_poll_pause)) {
      const std::optional<CallRecord> record = detail::find_record(*store_, task_id, false);
      if (!record || record->state > State::running) break;
      SteadyTimer::sleep((std::min)(pause, std::chrono::ceil<Milliseconds>(end - timer.now())),
                         stop);
    }
    return find(task_id);
  }

  [[nodiscard]] Stats stats() const { return store_->stats(); }

 private:
  static constexpr Milliseconds max_poll_pause{25};

  Store* store_;
};

}  // namespace deadletter
