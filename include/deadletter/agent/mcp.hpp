#pragma once

// Reads what an MCP server answers to `tools/call`.

#include <deadletter/detail/classify/tool.hpp>
#include <deadletter/detail/json_walk.hpp>
#include <deadletter/response.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace deadletter::detail {

/// Blanks each line of the arguments' strings in a text, since what a tool echoes is no evidence.
struct EchoEraser {
  std::string text;
  int searches_left = 2000;
  /// It blanked a word or two, unquoted, which the tool may have used by itself.
  bool maybe_chance = false;

  bool scalar(JsonType type, std::string_view value) {
    while (type == JsonType::string && !value.empty() && --searches_left > 0) {
      const std::string_view line = trim(take_until(value, '\n'));
      for (std::size_t at = 0; line.size() >= 4 && (at = text.find(line, at)) != npos;
           at += line.size()) {
        const bool quoted = at > 0 && (text[at - 1] == '"' || text[at - 1] == '\'');
        maybe_chance = maybe_chance ||
                       (!quoted && std::ranges::count(line, ' ') < 2 &&
                        std::ranges::all_of(line, [](char c) { return is_letter(c) || c == ' '; }));
        text.replace(at, line.size(), line.size(), 'x');
      }
    }
    return searches_left > 0;
  }
  static bool key(std::string_view /*name*/) { return true; }
  static bool open(JsonType /*type*/) { return true; }
  static bool close(JsonType /*type*/) { return true; }
};

inline ToolError tool_error(std::string text, std::string_view arguments, bool work_began) {
  constexpr std::size_t evidence = std::size_t{32} << 10U;
  const TimePoint now = std::chrono::system_clock::now();
  EchoEraser eraser{text.size() <= 2 * evidence
                        ? text
                        : text.substr(0, evidence) + '\n' + text.substr(text.size() - evidence)};
  const Classification as_written = classify_tool_error(eraser.text, now);
  walk_json(arguments, eraser);
  Classification meaning = classify_tool_error(eraser.text, now);
  // Blanking may hide a real sign too, so it can add doubt and never remove any.
  meaning.outcome_unknown = meaning.outcome_unknown || as_written.outcome_unknown || work_began;
  meaning.verdict = meaning.verdict && (as_written.verdict || !eraser.maybe_chance) &&
                    (match_phrases(text).signs & sign::bad_output) == 0;
  return {meaning, std::move(text)};
}

/// The text in a response's `result`, if it can be parsed and has any parts.
inline std::optional<std::string> text_in(const nlohmann::json& response) {
  using Pointer = nlohmann::json::json_pointer;
  const Pointer content{"/result/content"};
  if (!response.contains(content) || response[content].empty()) return std::nullopt;
  std::string text;
  for (const nlohmann::json& part : response[content]) {
    if (!text.empty()) text += '\n';
    for (const std::string_view path : {"/text", "/resource/text", "/uri", "/type"}) {
      const Pointer at{std::string{path}};
      if (!part.contains(at) || !part[at].is_string()) continue;
      const auto& value = part[at].get_ref<const std::string&>();
      text += path == "/type" ? fmt::format("[{}]", value) : value;
      break;
    }
  }
  return text;
}

inline Result<std::string> mcp_result(std::optional<HttpError> error, std::string_view message,
                                      std::string_view arguments) {
  using Source = HttpError::Source;
  if (error && error->source == Source::json_rpc) {
    const int code = inner_code(*error);
    if (code < 0 && code != -32603 && !error->output_began) {
      return JsonRpcError{code, std::move(error->message)};
    }
    // Servers report any exception from a tool with the other codes.
    ToolError thrown = tool_error(std::move(error->message), arguments, true);
    thrown.classification.verdict = false;
    return thrown;
  }
  if (error && error->source != Source::tool) {
    return TransportError{Transport::dropped, std::move(error->message)};
  }

  const nlohmann::json response = nlohmann::json::parse(message, nullptr, false);
  std::optional<std::string> text = text_in(response);
  if (error && error->code == "input_required") {
    return ToolError{classify(*error, {}), std::string{message}};
  }
  if (error) {
    ToolError own = tool_error(text ? std::move(*text) : std::move(error->message), arguments,
                               error->output_began);
    // A tool's session, such as a browser's, is not the MCP session.
    if (own.classification.remedy == Remedy::new_session) own.classification.remedy = Remedy::none;
    return own;
  }
  // A strict parser refuses half a surrogate pair, which servers do send.
  const bool answered = response.is_discarded()
                            ? message.starts_with('{') && message.find("\"result\"") != npos
                            : response.contains("result");
  if (!answered) {
    return TransportError{Transport::dropped, "the server sent no response to the call"};
  }
  return text ? std::move(*text) : std::string{message};
}

}  // namespace deadletter::detail

namespace deadletter::mcp {

/// The text of a `tools/call` response, or its failure. Give the response as it came over stdio, or
/// nothing if none came. With the call's `arguments`, an echo of them is not taken for evidence.
[[nodiscard]] inline Result<std::string> result_of(std::string_view response,
                                                   std::string_view arguments = {}) {
  return detail::mcp_result(failure_in(200, {{"content-type", "application/json"}}, response),
                            detail::trim(response), arguments);
}

/// The same over streamable HTTP, where the body is JSON or an event stream.
[[nodiscard]] inline Result<std::string> result_of(int status, Headers headers,
                                                   std::string_view body,
                                                   std::string_view arguments = {}) {
  std::optional<HttpError> error = failure_in(status, std::move(headers), body);
  if (error && !detail::is_success_status(status)) return std::move(*error);
  std::string message{detail::trim(body)};
  if (!message.starts_with('{')) {
    for (detail::Event event; !body.empty();) {
      detail::take_event(body, event);
      if (detail::is_end(event)) message = std::move(event.data);
    }
  }
  return detail::mcp_result(std::move(error), message, arguments);
}

/// What a tool's annotations, from `tools/list`, say about repeating it. They are only the server's
/// claim, so take every tool of a server that you do not trust for `unsafe`.
[[nodiscard]] inline Repeat trusted_repeat(const nlohmann::json& tool) {
  const auto claims = [&](const char* hint) {
    const nlohmann::json::json_pointer at{hint};
    return tool.contains(at) && tool[at] == true;
  };
  if (claims("/annotations/readOnlyHint")) return Repeat::safe;
  // It changes things, but the same arguments change nothing more, just as under a key.
  return claims("/annotations/idempotentHint") ? Repeat::keyed : Repeat::unsafe;
}

}  // namespace deadletter::mcp
