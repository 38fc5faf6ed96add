#pragma once

#include <deadletter/queue/queue.hpp>

#include "examples/support/json_lines.hpp"
#include "examples/support/open_store.hpp"

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

namespace dlq {

namespace dl = deadletter;

inline dl::Repeat repeat_in(const support::JsonObject& line) {
  for (const dl::Repeat repeat : {dl::Repeat::safe, dl::Repeat::keyed, dl::Repeat::unsafe}) {
    if (dl::detail::iequals(dl::detail::trim(line.text_or("repeat", "")), to_string(repeat)))
      return repeat;
  }
  support::JsonObject::fail(
      "repeat", "must be \"safe\", \"keyed\" or \"unsafe\": may the call be sent twice?");
}

inline dl::ToolCall call_in(const support::JsonObject& line) {
  using support::JsonType;
  for (const std::string_view name : {"task_id", "tool"}) {
    const JsonType type = line.at(name).type;
    if (type != JsonType::string && type != JsonType::number)
      support::JsonObject::fail(name, "must be a string");
  }
  dl::ToolCall call{.task_id = line.at("task_id").text,
                    .tool = line.at("tool").text,
                    .arguments = line.at("arguments").text,
                    .repeat = repeat_in(line),
                    .messages = line.text_or("messages", ""),
                    .idempotency_key = line.text_or("idempotency_key", ""),
                    .deadline = line.time("deadline"),
                    .gate = line.text_or("gate", "")};
  if (line.find("key_lifetime") != nullptr) {
    const auto lifetime = dl::detail::parse_duration(line.at("key_lifetime").text);
    if (!lifetime) support::JsonObject::fail("key_lifetime", "must be a duration like \"24h\"");
    call.key_lifetime = *lifetime;
  }
  validate(call);
  return call;
}

/// One transaction at the end, so an interruption at any point stores nothing.
inline int enqueue(const std::string& db, const std::string& file, bool json) {
  constexpr std::size_t progress_step = 100'000;
  std::vector<dl::ToolCall> calls;
  std::vector<std::size_t> line_numbers;
  const std::size_t bad =
      support::for_each_json_line(file, [&](const support::JsonObject& line, std::size_t number) {
        calls.push_back(call_in(line));
        line_numbers.push_back(number);
        if (calls.size() % progress_step == 0)
          fmt::print(stderr, "checked {} calls\n", calls.size());
      });
  if (bad > 0)
    throw std::runtime_error{
        fmt::format("{} bad line{}; nothing was stored", bad, bad == 1 ? "" : "s")};

  try {
    const std::size_t added = dl::Queue{*support::open_store(db, true)}.enqueue(calls);
    if (json)
      fmt::print("{{\"enqueued\":{},\"already_there\":{}}}\n", added, calls.size() - added);
    else
      fmt::print("{} enqueued, {} already there\n", added, calls.size() - added);
  } catch (const dl::TaskConflict& conflict) {
    throw std::runtime_error{fmt::format("line {}: {}; nothing was stored",
                                         line_numbers[conflict.index()], conflict.what())};
  }
  return 0;
}

}  // namespace dlq
