#pragma once

// `dlq list`, `replay` and `discard`: the commands that work on a selection of letters.

#include <deadletter/queue/inbox.hpp>
#include <deadletter/queue/queue.hpp>

#include "examples/support/terminal.hpp"
#include "examples/tools/dlq/stats.hpp"
#include "examples/tools/support/signals.hpp"

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace dlq {

using Page = std::span<const dl::CallRecord>;

struct Selection {
  std::vector<std::string> ids;
  std::string reason;
  dl::LetterFilter filter{.limit = std::numeric_limits<std::size_t>::max()};

  [[nodiscard]] bool has_filter() const {
    return !filter.shape.empty() || !filter.error_class.empty() || !filter.tool.empty() ||
           !reason.empty();
  }
  [[nodiscard]] bool has_limit() const {
    return filter.limit != std::numeric_limits<std::size_t>::max();
  }
};

/// In pages, so that memory stays flat. `use` returns whether to go on.
void for_each_page(const dl::Inbox& inbox, const Selection& selection,
                   std::predicate<Page> auto use) {
  constexpr std::size_t page_size = 1000;
  dl::LetterFilter filter = selection.filter;
  for (std::size_t left = filter.limit; left > 0;) {
    filter.limit = selection.reason.empty() ? std::min(left, page_size) : page_size;
    std::vector<dl::CallRecord> page = inbox.list(filter);
    if (page.empty()) return;
    filter.after = page.back().ref.id;
    std::erase_if(page, [&](const dl::CallRecord& letter) {
      return !selection.reason.empty() && to_string(letter.history.reason) != selection.reason;
    });
    const Page wanted = Page{page}.first(std::min(left, page.size()));
    if (!use(wanted)) return;
    left -= wanted.size();
  }
}

inline void list(const dl::Inbox& inbox, Selection selection, bool json) {
  constexpr std::size_t table_limit = 1000;
  const bool capped = !json && !selection.has_limit();
  if (capped) selection.filter.limit = table_limit;
  support::Table table{{"TASK", "TOOL", "REASON", "CLASS", "SHAPE", "PARKED", "ERROR"}};
  std::size_t count = 0;
  for_each_page(inbox, selection, [&](Page page) {
    for (const auto& [call, state, history, result, shape, queued_at, time, ref] : page) {
      if (json) {
        fmt::print(
            R"({{"task_id":{},"tool":{},"reason":"{}","class":{},"shape":"{}","attempts":{},"dead_lettered_at":"{}","error":{}}})"
            "\n",
            support::quoted(call.task_id), support::quoted(call.tool), history.reason,
            support::quoted(history.error_class.name()), shape,
            history.attempts.errors.empty() ? 0 : history.attempts.errors.back().n,
            support::timestamp(time), support::quoted(history.last_error()));
      } else {
        table.add({call.task_id, call.tool, fmt::to_string(history.reason),
                   fmt::to_string(history.error_class), shape, support::timestamp(time),
                   shortened(history.last_error())});
      }
    }
    count += page.size();
    return true;
  });
  if (json) return;
  if (count == 0) return fmt::print("No dead letters{}.\n", selection.has_filter() ? " match" : "");
  table.print();
  if (capped && count == table_limit) {
    fmt::print("These are the first {}. --limit or --json gives more.\n", count);
  }
}

/// Applies `act` to each selected letter, reports each, and returns the exit status.
int act_on(dl::Store& store, const Selection& selection, std::string_view done, bool json,
           std::invocable<Page> auto act) {
  const bool by_filter = selection.has_filter() || selection.has_limit();
  if (selection.ids.empty() != by_filter) {
    throw std::invalid_argument{
        "give either task ids, or some of --shape, --class, --reason, --tool and --limit"};
  }
  const support::StopOnSignal stop;
  std::size_t count = 0;
  std::size_t refused = 0;
  const auto report = [&](std::string_view id, const dl::Verdict& verdict) {
    ++(verdict ? count : refused);
    if (!verdict) {
      fmt::print(stderr, "{}: refused: {}\n", support::printable(id),
                 support::printable(verdict.refusal));
    }
    if (json) {
      fmt::print("{}\n", support::to_text({{"task_id", id},
                                           {"result", verdict ? done : "refused"},
                                           {"refusal", verdict ? Json() : Json(verdict.refusal)}}));
    } else if (verdict) {
      fmt::print("{}: {}\n", support::printable(id), done);
    }
  };
  const auto process = [&](Page page) {
    const std::vector<dl::Verdict> verdicts = act(page);
    for (std::size_t i = 0; i < page.size(); ++i) report(page[i].call.task_id, verdicts[i]);
    return !stop.token().stop_requested();
  };

  if (by_filter) for_each_page(dl::Inbox{store}, selection, process);
  for (const std::string& id : selection.ids) {
    const std::optional<dl::CallRecord> record = dl::Queue{store}.find(id);
    if (!record) {
      report(id, {"there is no such call"});
    } else if (!process({&*record, 1})) {
      break;
    }
  }
  if (by_filter && count + refused == 0) {
    fmt::print(stderr,
               "No dead letters match. `dlq poison` lists their shapes, tools and classes.\n");
  } else if (by_filter) {
    fmt::print(stderr, "{} {}, {} refused\n", count, done, refused);
  }
  return refused > 0 || stop.token().stop_requested() ? 1 : 0;
}

}  // namespace dlq
