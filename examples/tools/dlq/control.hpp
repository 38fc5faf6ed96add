#pragma once

// `dlq pause`, `resume` and `wait`.

#include "examples/support/terminal.hpp"

#include <deadletter/queue.hpp>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <span>
#include <string>

namespace dlq {

namespace dl = deadletter;

inline void print_key(const std::string& key, std::string_view result, bool json) {
  if (json) return fmt::print("{}\n", support::to_text({{"key", key}, {"result", result}}));
  fmt::print("{}: {}\n", support::printable(key), result);
}

inline void pause(const dl::Queue& queue, const std::string& key, bool json) {
  print_key(key, queue.pause(key) ? "paused" : "already paused", json);
  // Pausing ahead of a deploy is fine, but a mistyped key stops nothing.
  if (queue.list(dl::State::queued, {.tool = key, .limit = 1}).empty() &&
      queue.list(dl::State::queued, {.limit = 1, .gate = key}).empty()) {
    fmt::print(stderr, "No queued calls match this tool or gate key. Any that come will wait.\n");
  }
}

inline void resume(dl::Store& store, const std::string& key, bool json) {
  if (dl::Queue{store}.resume(key)) return print_key(key, "resumed", json);
  print_key(key, "not paused or held", json);
  const dl::Brakes brakes = store.brakes();
  for (const auto& [what, keys] : {std::pair{"paused", &brakes.pauses}, {"held", &brakes.holds}}) {
    for (const dl::Hold& other : std::span{*keys}.first(std::min<std::size_t>(keys->size(), 20))) {
      fmt::print(stderr, "{} is still {}.\n", support::printable(other.gate), what);
    }
  }
}

/// Returns the exit status: 0 for a result, 2 for a call that was parked, and 3 at the timeout.
inline int wait(const dl::Queue& queue, const std::string& task_id, dl::Milliseconds timeout) {
  const std::optional<dl::CallRecord> record = queue.wait(task_id, timeout);
  if (!record) throw std::runtime_error{task_id + ": there is no such call"};
  if (record->state == dl::State::done) {
    const std::string& result = record->result;
    support::require(std::fwrite(result.data(), 1, result.size(), stdout) == result.size(),
                     "could not write the result");
    return 0;
  }
  if (record->state <= dl::State::running) {
    fmt::print(stderr, "{} is still {}\n", support::printable(task_id), record->state);
    return 3;
  }
  const dl::History& history = record->history;
  fmt::print(stderr, "{} was parked{} ({}{}){}{}\n", support::printable(task_id),
             record->state == dl::State::discarded ? " and discarded" : "", history.reason,
             history.attempts.outcome_unknown ? "; it may have taken effect" : "",
             history.last_error().empty() ? "" : ": ", support::printable(history.last_error()));
  return 2;
}

}  // namespace dlq
