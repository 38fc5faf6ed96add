#pragma once

#include <deadletter/queue/tool_call.hpp>

#include "examples/tools/support/json_object.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace support {

inline bool is_call_field(std::string_view name) {
  constexpr std::array fields{"task_id",         "tool",         "arguments", "repeat", "messages",
                              "idempotency_key", "key_lifetime", "deadline",  "gate"};
  return std::ranges::any_of(
      fields, [&](std::string_view field) { return JsonObject::same_name(name, field); });
}

inline deadletter::Repeat repeat_in(const JsonObject& line) {
  if (const auto repeat = deadletter::parse_repeat(line.text_or("repeat", ""))) return *repeat;
  JsonObject::fail("repeat", R"(must be "safe", "keyed" or "unsafe": may the call be sent twice?)");
}

/// Reads {"task_id","tool","arguments","repeat"} and the optional fields.
inline deadletter::ToolCall call_in(const JsonObject& line) {
  for (const std::string_view name : {"task_id", "tool"}) {
    const JsonType type = line.at(name).type;
    if (type != JsonType::string && type != JsonType::number) {
      JsonObject::fail(name, "must be a string");
    }
  }
  deadletter::ToolCall call{.task_id = line.at("task_id").text,
                            .tool = line.at("tool").text,
                            .arguments = line.at("arguments").text,
                            .repeat = repeat_in(line),
                            .messages = line.text_or("messages", ""),
                            .idempotency_key = line.text_or("idempotency_key", ""),
                            .deadline = line.time("deadline"),
                            .gate = line.text_or("gate", "")};
  if (line.find("key_lifetime") != nullptr) {
    const auto lifetime = deadletter::parse_duration(line.at("key_lifetime").text);
    if (!lifetime) JsonObject::fail("key_lifetime", "must be a duration like \"24h\"");
    call.key_lifetime = *lifetime;
  }
  validate(call);
  return call;
}

}  // namespace support
