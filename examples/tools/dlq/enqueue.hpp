#pragma once

#include <deadletter/queue/queue.hpp>

#include "examples/tools/dlq/model_calls.hpp"
#include "examples/tools/support/json_lines.hpp"
#include "examples/tools/support/open_store.hpp"

#include <cstddef>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace dlq {

namespace dl = deadletter;

/// One transaction at the end, so an interruption at any point stores nothing.
inline void enqueue(const std::string& db, const std::string& file,
                    const support::CallDefaults& defaults, bool json) {
  constexpr std::size_t progress_step = 100'000;
  std::vector<dl::ToolCall> calls;
  std::vector<std::size_t> line_numbers;
  std::set<std::string> unknown_fields;
  std::size_t number = 0;
  const auto add = [&](dl::ToolCall call, const support::JsonObject& from) {
    for (const auto& member : from.members()) {
      const bool known = support::is_call_field(member.name) ||
                         (ModelReader::is_field(member.name) && ModelReader::recognises(from));
      if (known || !unknown_fields.insert(member.name).second) continue;
      fmt::print(stderr, "line {}: warning: \"{}\" is not a field of a call, and is ignored\n",
                 number, support::printable(member.name));
    }
    calls.push_back(std::move(call));
    line_numbers.push_back(number);
    if (calls.size() % progress_step == 0) fmt::print(stderr, "checked {} calls\n", calls.size());
  };
  const ModelReader from_model{defaults, add};
  const auto read = [&](const support::JsonObject& object, std::size_t line) {
    number = line;
    ModelReader::recognises(object) ? from_model.read(object)
                                    : add(support::call_in(object, defaults), object);
  };
  const std::size_t bad = support::for_each_json_line(file, read, true);
  if (bad == 0 && calls.empty()) fmt::print(stderr, "The input holds no tool calls.\n");
  if (bad > 0) {
    throw std::runtime_error{
        fmt::format("{} bad line{}; nothing was stored", bad, bad == 1 ? "" : "s")};
  }

  try {
    const std::size_t added = dl::Queue{*support::open_store(db, true)}.enqueue(calls);
    if (json) {
      fmt::print("{{\"enqueued\":{},\"already_there\":{}}}\n", added, calls.size() - added);
    } else {
      fmt::print("{} enqueued, {} already there\n", added, calls.size() - added);
    }
  } catch (const dl::TaskConflict& conflict) {
    throw std::runtime_error{fmt::format("line {}: {}; nothing was stored",
                                         line_numbers[conflict.index()], conflict.what())};
  }
}

}  // namespace dlq
