#pragma once

#include "examples/support/terminal.hpp"
#include "examples/tools/dlq/filters.hpp"

#include <deadletter/queue.hpp>

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

namespace dlq {

inline int attempts_of(const dl::CallRecord& record) {
  const std::vector<dl::FailedAttempt>& errors = record.history.attempts.errors;
  return errors.empty() ? 0 : errors.back().n;
}

/// Formatted by hand, since a tree for each of a million lines would take most of the time.
inline void print_json_line(const dl::CallRecord& record) {
  const auto& [call, state, history, result, shape, queued_at, time, ref] = record;
  const char* time_name = state == dl::State::dead     ? "dead_lettered_at"
                          : state > dl::State::running ? "ended_at"
                                                       : "due_at";
  const std::string letter =
      state != dl::State::dead
          ? ""
          : fmt::format(R"("reason":"{}","class":{},"shape":"{}",)", history.reason,
                        support::quoted(history.error_class.name()), shape);
  fmt::print(
      R"({{"task_id":{},"tool":{},"gate":{},"state":"{}",{}"attempts":{},"queued_at":"{}","{}":"{}","error":{}}})"
      "\n",
      support::quoted(call.task_id), support::quoted(call.tool), support::quoted(call.gate), state,
      letter, attempts_of(record), dl::format_time(queued_at), time_name, dl::format_time(time),
      support::quoted(history.last_error()));
}

inline std::vector<std::string> heading(dl::State state) {
  if (state == dl::State::dead) {
    return {"TASK", "TOOL", "REASON", "CLASS", "SHAPE", "PARKED", "ERROR"};
  }
  return {"TASK",     "TOOL",   "GATE",
          "FAILURES", "QUEUED", state > dl::State::running ? "ENDED" : "DUE",
          "ERROR"};
}

inline std::vector<std::string> cells(const dl::CallRecord& record) {
  const auto& [call, state, history, result, shape, queued_at, time, ref] = record;
  const std::string error = support::shortened(history.last_error());
  if (state == dl::State::dead) {
    return {call.task_id,
            call.tool,
            fmt::to_string(history.reason),
            fmt::to_string(history.error_class),
            shape,
            dl::format_time(time),
            error};
  }
  return {call.task_id,
          call.tool,
          call.gate,
          std::to_string(attempts_of(record)),
          dl::format_time(queued_at),
          dl::format_time(time),
          error};
}

/// In pages, so that memory stays flat.
inline void list(dl::Store& store, dl::State state, const Filters& filters, bool json) {
  constexpr std::size_t page_size = 1024;
  constexpr std::size_t table_limit = 1000;
  dl::Filter filter = filters.checked(store, state);
  const bool capped = !json && !filter.limit;
  const std::size_t limit =
      filter.limit.value_or(capped ? table_limit : std::numeric_limits<std::size_t>::max());
  support::Table table{heading(state)};
  std::size_t count = 0;
  for (bool more = true; more && count < limit;) {
    filter.limit = std::min(limit - count, page_size);
    const std::vector<dl::CallRecord> page = dl::Queue{store}.list(state, filter);
    for (const dl::CallRecord& record : page) {
      json ? print_json_line(record) : table.add(cells(record));
      filter.after = record.ref.id;
    }
    count += page.size();
    more = page.size() == filter.limit;
    if (!json && !page.empty()) table.print();
  }
  if (count == 0) fmt::print(json ? stderr : stdout, "{}\n", nothing_matches(state, filters.any()));
  if (capped && count == table_limit) {
    fmt::print("These are the first {}. --limit or --json gives more.\n", count);
  }
}

}  // namespace dlq
