#pragma once

// Tool calls as the OpenAI and Anthropic APIs emit them.

#include "examples/tools/support/call_json.hpp"

#include <optional>
#include <string>

namespace dlq {

inline bool is_from_model(const support::JsonObject& json) {
  return json.find("task_id") == nullptr &&
         (json.find("type") != nullptr || json.find("function") != nullptr);
}

/// Nothing for the other parts of a model's reply, which come in the same array.
inline std::optional<deadletter::ToolCall> model_call(const support::JsonObject& json,
                                                      const support::CallDefaults& defaults) {
  const std::string type = support::lower_case(json.text_or("type", "function"));
  for (const char* other : {"text", "thinking", "redacted_thinking", "reasoning", "message"}) {
    if (type == other) return std::nullopt;
  }
  if (type != "function" && type != "function_call" && type != "tool_use") {
    support::JsonObject::fail("type", R"(must be "function", "function_call" or "tool_use")");
  }
  support::require(defaults.repeat || json.find("repeat") != nullptr,
                   "a model's call does not say whether it may be sent twice: give --repeat safe, "
                   "keyed or unsafe");
  // In OpenAI's Responses API, "id" names the item, and "call_id" is what a result answers.
  const std::string id = support::name_in(json, type == "function_call" ? "call_id" : "id");
  const support::JsonObject function = type == "function" ? json.object("function") : json;
  const std::string tool = support::name_in(function, "name");
  const std::string arguments = function.at(type == "tool_use" ? "input" : "arguments").text;
  // A tool without parameters may be given an empty string.
  return support::call_with(id, tool, arguments.empty() ? "{}" : arguments, json, defaults);
}

}  // namespace dlq
