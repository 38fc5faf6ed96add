#pragma once

// Tool calls as the OpenAI and Anthropic APIs emit them, alone or inside a whole reply.

#include "examples/tools/support/call_json.hpp"
#include "examples/tools/support/json_splitter.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace support {

class ModelReader {
 public:
  /// Is given each call, and the object that it was read from.
  using Use = std::function<void(deadletter::ToolCall, const JsonObject&)>;

  ModelReader(CallDefaults defaults, Use use)
      : defaults_(std::move(defaults)), use_(std::move(use)) {}

  static bool recognises(const JsonObject& json) {
    const auto has = [&](std::string_view name) { return json.find(name) != nullptr; };
    return !has("task_id") &&
           (has("type") || has("function") || has("role") || std::ranges::any_of(wrappers, has));
  }

  static bool is_field(std::string_view name) {
    constexpr std::array fields{"id",    "call_id", "type",  "function", "name",
                                "input", "status",  "index", "caller"};
    return std::ranges::count(fields, name) > 0;
  }

  void read(const JsonObject& json, int depth = 0) const {
    const std::string type =
        lower_case(json.text_or("type", json.find("function") ? "function" : "message"));
    if (type == "function" || type == "function_call" || type == "tool_use") {
      return read_call(json, type);
    }
    if (is_no_call_of_ours(type)) return;
    if (type != "message") {
      JsonObject::fail(
          "type",
          fmt::format(R"(is {:?}, and a call's is "function", "function_call" or "tool_use")",
                      shortened(type, 40)));
    }
    require(depth < 4 && json.find("delta") == nullptr, "this is not a finished reply of a model");
    for (const std::string_view name : wrappers) {
      const JsonObject::Member* inside = json.find(name);
      if (inside == nullptr || inside->type < JsonType::object) continue;
      int count = 0;
      JsonSplitter{}.read(inside->text, 0, [&](std::string_view part, std::size_t) {
        require(name != "choices" || ++count == 1, "the reply has several choices: give only one");
        read(JsonObject{part}, depth + 1);
      });
    }
  }

 private:
  static constexpr std::array<std::string_view, 5> wrappers{"choices", "message", "tool_calls",
                                                            "content", "output"};

  /// The model's words, and the tools that its provider has run itself.
  static bool is_no_call_of_ours(std::string_view type) {
    constexpr std::array others{"refusal",
                                "reasoning",
                                "server_tool_use",
                                "mcp_tool_use",
                                "mcp_call",
                                "mcp_list_tools",
                                "web_search_call",
                                "file_search_call",
                                "code_interpreter_call",
                                "image_generation_call"};
    return type.ends_with("text") || type.ends_with("thinking") || type.ends_with("_result") ||
           std::ranges::count(others, type) > 0;
  }

  void read_call(const JsonObject& json, std::string_view type) const {
    require(defaults_.repeat || json.find("repeat") != nullptr,
            "a model's call does not say whether it may be sent twice: give --repeat "
            "safe, keyed or unsafe");
    require(json.text_or("status", "completed") == "completed",
            "the model has not finished this call");
    // In OpenAI's Responses API, "id" names the item, and "call_id" is what a result answers.
    const std::string id = name_in(json, type == "function_call" ? "call_id" : "id");
    const JsonObject function = type == "function" ? json.object("function") : json;
    const std::string tool = name_in(function, "name");
    const std::string arguments = function.at(type == "tool_use" ? "input" : "arguments").text;
    // A tool without parameters may be given an empty string.
    use_(call_with(id, tool, arguments.empty() ? "{}" : arguments, json, defaults_), json);
  }

  CallDefaults defaults_;
  Use use_;
};

}  // namespace support
