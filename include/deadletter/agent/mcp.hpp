#pragma once

// Reads what an MCP server answers to `tools/call`.

#include <deadletter/detail/canonical_json.hpp>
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

/// Blanks out the arguments' strings in an error's text, so that an echo is not read as a cause.
struct EchoEraser {
  std::string text;
  int searches_left = 2000;
  /// One or two plain words were blanked, which may have been the tool's own and not an echo.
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

/// Classifies an error's text, apart from what it echoes of the arguments.
inline Classification classify_unechoed(std::string_view text, std::string_view arguments,
                                        unsigned scope, TimePoint now) {
  constexpr std::size_t end_size = std::size_t{32} << 10U;  // each search reads all that is kept
  std::string ends{text};
  if (ends.size() > 2 * end_size) ends.replace(end_size, ends.size() - 2 * end_size, "\n");
  const Classification as_written = classify_tool_error(ends, now, scope);
  EchoEraser eraser{ends};
  walk_json(arguments, eraser);
  if (eraser.text == ends) return as_written;
  // Blanking may hide a real sign too, so it can add doubt and never remove any.
  Classification meaning = classify_tool_error(eraser.text, now, scope);
  meaning.outcome_unknown = meaning.outcome_unknown || as_written.outcome_unknown;
  meaning.verdict = meaning.verdict && (as_written.verdict || !eraser.maybe_chance);
  return meaning;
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

/// A line with the response's `structuredContent`, unless its content already says the same.
/// `message` is the response as text.
inline std::string structured_line(const nlohmann::json& response, std::string_view message) {
  using Json = nlohmann::json;
  const Json::json_pointer at{"/result/structuredContent"};
  if (!response.contains(at) || response[at].empty()) return {};
  // Comparing and printing recurse, so what nests too deeply is passed on as it came.
  if (!canonical_json(message)) return '\n' + std::string{message};
  const Json& whole = response[at];
  // SDKs wrap a bare value in an object of one member.
  const Json& bare = whole.size() == 1 ? whole.front() : whole;
  const Json& content = response["result"].value("content", Json{});
  const auto repeats = [&](const Json& part) {
    if (!part.contains("text") || !part["text"].is_string()) return false;
    const Json parsed = Json::parse(part["text"].get_ref<const std::string&>(), nullptr, false);
    return part["text"] == bare || parsed == bare || parsed == whole;
  };
  const bool said = content == bare || std::any_of(content.begin(), content.end(), repeats);
  return said ? "" : '\n' + whole.dump();
}

}  // namespace deadletter::detail

namespace deadletter::mcp {

/// The text of a `tools/call` response over streamable HTTP, or its failure. The body is JSON or an
/// event stream. With the call's `arguments`, an echo of them is not taken for evidence. `now`
/// turns a date in a tool's error into a wait.
[[nodiscard]] inline Result<std::string> result_of(
    int status, Headers headers, std::string_view body, std::string_view arguments = {},
    TimePoint now = std::chrono::system_clock::now()) {
  using Source = HttpError::Source;
  namespace scope = detail::scope;
  std::optional<HttpError> error = failure_in(status, std::move(headers), body);
  if (!detail::is_success_status(status)) return std::move(*error);
  if (error && error->source == Source::json_rpc) {
    const int code = detail::inner_code(*error);
    if (code < 0 && code != -32603 && !error->output_began) {
      return JsonRpcError{code, std::move(error->message)};
    }
    // Any other code may wrap an exception from the tool, which may have run in part.
    Classification meaning =
        detail::classify_unechoed(error->message, arguments, scope::tool | scope::rpc, now);
    meaning.outcome_unknown = true;
    meaning.verdict = false;
    return ToolError{meaning, std::move(error->message)};
  }
  if (error && error->source != Source::tool) {
    return TransportError{Transport::dropped, std::move(error->message)};
  }

  std::string message{detail::trim(body)};
  if (!message.starts_with('{')) message = detail::end_of(body).value_or(message);
  if (error && error->code == "input_required") {
    return ToolError{classify(*error, now), std::move(message)};
  }
  const nlohmann::json response = nlohmann::json::parse(message, nullptr, false);
  std::optional<std::string> text = detail::text_in(response);
  if (error) {
    std::string said = std::move(text).value_or(error->message);
    Classification meaning = detail::classify_unechoed(said, arguments, scope::tool, now);
    meaning.outcome_unknown = meaning.outcome_unknown || error->output_began;
    return ToolError{meaning, std::move(said) + detail::structured_line(response, message)};
  }
  // A strict parser refuses half a surrogate pair, which servers do send.
  const bool answered = response.is_discarded()
                            ? message.starts_with('{') && message.find("\"result\"") != detail::npos
                            : response.contains("result");
  if (!answered) {
    return TransportError{Transport::dropped, "the server sent no response to the call"};
  }
  return text ? std::move(*text) + detail::structured_line(response, message) : std::move(message);
}

/// The same for the response as it came over stdio, or for nothing if none came.
[[nodiscard]] inline Result<std::string> result_of(
    std::string_view response, std::string_view arguments = {},
    TimePoint now = std::chrono::system_clock::now()) {
  return result_of(200, {{"content-type", "application/json"}}, response, arguments, now);
}

/// What a tool's annotations, from `tools/list`, say about repeating it. They are only the server's
/// claim, so take every tool of a server that you do not trust for `unsafe`.
[[nodiscard]] inline Repeat trusted_repeat(const nlohmann::json& tool) {
  const auto claims = [&](const char* hint) {
    const nlohmann::json::json_pointer at{hint};
    return tool.contains(at) && tool[at] == true;
  };
  if (claims("/annotations/readOnlyHint")) return Repeat::safe;
  // Like a keyed call, an idempotent one is harmless to repeat only with the same arguments.
  return claims("/annotations/idempotentHint") ? Repeat::keyed : Repeat::unsafe;
}

}  // namespace deadletter::mcp
