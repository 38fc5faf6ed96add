#pragma once

#include <deadletter/queue/tool_call.hpp>

#include "examples/tools/support/json_object.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace support {

inline bool is_call_field(std::string_view name) {
  constexpr std::array fields{
      "task_id",         "tool",         "arguments", "repeat", "messages",
      "idempotency_key", "key_lifetime", "deadline",  "gate",   "traceparent"};
  return std::ranges::any_of(
      fields, [&](std::string_view field) { return JsonObject::same_name(name, field); });
}

/// What the command line gives for calls that leave it out.
struct CallDefaults {
  std::optional<deadletter::Repeat> repeat{};
  std::string gate{};
};

inline deadletter::Repeat repeat_in(const JsonObject& line,
                                    std::optional<deadletter::Repeat> fallback = {}) {
  if (line.find("repeat") == nullptr && fallback) return *fallback;
  if (const auto repeat = deadletter::parse_repeat(line.text_or("repeat", ""))) return *repeat;
  JsonObject::fail("repeat", R"(must be "safe", "keyed" or "unsafe": may the call be sent twice?)");
}

inline std::string name_in(const JsonObject& json, std::string_view field) {
  const JsonObject::Member& member = json.at(field);
  if (member.type != JsonType::string && member.type != JsonType::number) {
    JsonObject::fail(field, "must be a string");
  }
  return member.text;
}

/// A call with the optional fields that `line` gives.
inline deadletter::ToolCall call_with(std::string task_id, std::string tool, std::string arguments,
                                      const JsonObject& line, const CallDefaults& defaults) {
  deadletter::ToolCall call{.task_id = std::move(task_id),
                            .tool = std::move(tool),
                            .arguments = std::move(arguments),
                            .repeat = repeat_in(line, defaults.repeat),
                            .messages = line.text_or("messages", ""),
                            .idempotency_key = line.text_or("idempotency_key", ""),
                            .deadline = line.time("deadline"),
                            .gate = line.text_or("gate", defaults.gate),
                            .traceparent = lower_case(tidy(line.text_or("traceparent", "")))};
  if (line.find("key_lifetime") != nullptr) {
    const auto lifetime = deadletter::parse_duration(line.at("key_lifetime").text);
    if (!lifetime) JsonObject::fail("key_lifetime", "must be a duration like \"24h\"");
    call.key_lifetime = *lifetime;
  }
  validate(call);
  return call;
}

/// Reads {"task_id","tool","arguments","repeat"} and the optional fields.
inline deadletter::ToolCall call_in(const JsonObject& line, const CallDefaults& defaults = {}) {
  std::string task_id = name_in(line, "task_id");
  std::string tool = name_in(line, "tool");
  return call_with(std::move(task_id), std::move(tool), line.at("arguments").text, line, defaults);
}

}  // namespace support
