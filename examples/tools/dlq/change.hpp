#pragma once

// `dlq replay`, `discard`, `cancel` and `resolve`: the commands that change calls.

#include "examples/support/terminal.hpp"
#include "examples/tools/dlq/filters.hpp"
#include "examples/tools/support/signals.hpp"

#include <deadletter/queue.hpp>

#include <concepts>
#include <cstdio>
#include <string>
#include <vector>

namespace dlq {

/// Says what became of one call. `done` is a word such as "replayed".
inline void print_verdict(std::string_view task_id, const dl::Verdict& verdict,
                          std::string_view done, bool json) {
  std::string line;
  if (json) {
    line = fmt::format(R"({{"task_id":{},"result":"{}","refusal":{}}})"
                       "\n",
                       support::quoted(task_id), verdict ? done : "refused",
                       verdict ? "null" : support::quoted(verdict.refusal));
  } else if (verdict) {
    line = fmt::format("{}: {}\n", support::printable(task_id), done);
  }
  std::fputs(line.c_str(), stdout);  // a reader that has gone, such as head, must not stop the work
  if (verdict) return;
  support::to_stderr(fmt::format("{}: refused: {}", support::printable(task_id),
                                 support::printable(verdict.refusal)));
}

struct Selection {
  std::vector<std::string> ids;
  Filters filters;
  bool dry_run = false;
};

/// A running call cannot be cancelled, and is queued again if it fails.
inline void warn_of_running(dl::Store& store, dl::Filter filter) {
  filter.limit = 100'000;
  const std::size_t count = dl::Queue{store}.list(dl::State::running, filter).size();
  if (count == 0) return;
  support::to_stderr(fmt::format(
      "{} matching {} running, and would be retried after a failure. Run this again once none is.",
      count, count == 1 ? "call is" : "calls are"));
}

/// Runs `change(filter, report)` on the selected calls in one state, and returns the exit status.
int change_calls(dl::Store& store, dl::State state, const Selection& selection,
                 std::string_view verb, bool json,
                 const std::invocable<const dl::Filter&, const dl::Report&> auto& change) {
  constexpr std::size_t progress_step = 50'000;
  support::require(selection.ids.empty() == selection.filters.any(),
                   "give either task ids, or filters such as --tool: see --help");
  dl::Filter filter = selection.filters.checked(store, state);
  filter.task_ids = selection.ids;
  const std::string done = fmt::format("{}{}", selection.dry_run ? "would be " : "", verb);
  const support::StopOnSignal stop;
  std::size_t seen = 0;
  const dl::Tally tally = change(filter, [&](std::string_view task_id, const dl::Verdict& verdict) {
    print_verdict(task_id, verdict, done, json);
    if (++seen % progress_step == 0) support::to_stderr(fmt::format("{} calls so far", seen));
    return !stop.token().stop_requested();
  });
  if (selection.ids.empty()) {
    support::to_stderr(seen == 0
                           ? nothing_matches(state, true) +
                                 (filter.tool.empty() ? "" : " If that is a gate key, use --gate.")
                           : fmt::format("{} {}, {} refused", tally.changed, done, tally.refused));
  }
  if (state == dl::State::queued && selection.ids.empty()) warn_of_running(store, filter);
  return tally.refused > 0 || stop.token().stop_requested() ? 1 : 0;
}

}  // namespace dlq
