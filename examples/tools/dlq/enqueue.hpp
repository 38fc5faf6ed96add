#pragma once

#include <deadletter/queue/queue.hpp>

#include "examples/tools/dlq/spool.hpp"
#include "examples/tools/support/json_lines.hpp"
#include "examples/tools/support/model_calls.hpp"
#include "examples/tools/support/open_store.hpp"

#include <cstddef>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace dlq {

namespace dl = deadletter;

/// One transaction at the end, so an interruption at any point stores nothing.
inline void enqueue(const std::string& db, const std::string& file,
                    const support::CallDefaults& defaults, bool json) {
  constexpr std::size_t progress_step = 100'000;
  Spool calls;
  std::vector<std::size_t> line_numbers;
  std::set<std::string> unknown_fields;
  std::size_t number = 0;
  const auto add = [&](dl::ToolCall call, const support::JsonObject& from) {
    for (const auto& member : from.members()) {
      const bool known =
          support::is_call_field(member.name) ||
          (support::ModelReader::is_field(member.name) && support::ModelReader::recognises(from));
      if (known || !unknown_fields.insert(member.name).second) continue;
      fmt::print(stderr, "line {}: warning: \"{}\" is not a field of a call, and is ignored\n",
                 number, support::printable(member.name));
    }
    calls.add(std::move(call));
    line_numbers.push_back(number);
    if (line_numbers.size() % progress_step == 0) {
      fmt::print(stderr, "checked {} calls\n", line_numbers.size());
    }
  };
  const support::ModelReader from_model{defaults, add};
  const auto read = [&](const support::JsonObject& object, std::size_t line) {
    number = line;
    support::ModelReader::recognises(object) ? from_model.read(object)
                                             : add(support::call_in(object, defaults), object);
  };
  const std::size_t bad = support::for_each_json_line(file, read, true);
  if (bad == 0 && line_numbers.empty()) fmt::print(stderr, "The input holds no tool calls.\n");
  if (bad > 0) {
    throw std::runtime_error{
        fmt::format("{} bad line{}; nothing was stored", bad, bad == 1 ? "" : "s")};
  }

  std::size_t given = 0;
  const auto next_page = [&] {
    const std::span<const dl::ToolCall> page = calls.next_page();
    if (given % progress_step + page.size() >= progress_step) {
      fmt::print(stderr, "storing, at call {}\n", given);
    }
    given += page.size();
    return page;
  };
  try {
    const std::size_t added = dl::Queue{*support::open_store(db, true)}.enqueue_pages(next_page);
    if (json) {
      fmt::print("{{\"enqueued\":{},\"already_there\":{}}}\n", added, line_numbers.size() - added);
    } else {
      fmt::print("{} enqueued, {} already there\n", added, line_numbers.size() - added);
    }
  } catch (const dl::TaskConflict& conflict) {
    throw std::runtime_error{fmt::format("line {}: {}; nothing was stored",
                                         line_numbers[conflict.index()], conflict.what())};
  }
}

}  // namespace dlq
