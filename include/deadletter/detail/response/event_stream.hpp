#pragma once

// Finds the failure in a stream of server-sent events: an error event, or a missing end.

#include <deadletter/detail/response/json_envelope.hpp>
#include <deadletter/detail/text.hpp>
#include <deadletter/errors/errors.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace deadletter::detail {

/// For a body that came without its Content-Type. Any field may stand before the first event's.
constexpr bool looks_like_event_stream(std::string_view body) noexcept {
  if (body.substr(0, 1).find_first_of("{[<\"") == 0) return false;
  const std::string_view start = body.substr(0, 1024);
  for (const std::string_view field : {"data:", "event:"}) {
    const std::size_t at = start.find(field);
    if (at == 0 || (at != npos && (start[at - 1] == '\n' || start[at - 1] == '\r'))) return true;
  }
  return body.starts_with(':');
}

/// Whether JSON might report a failure. Most of it does not, and this spares parsing it.
constexpr bool hints_at_failure(std::string_view json) noexcept {
  return json.find("blockReason\"") != npos || json.find("_required\"") != npos;
}

/// What follows `"key":` in JSON, at any depth, without parsing it. Empty if there is no such key.
constexpr std::string_view after_key(std::string_view json, std::string_view quoted_key) noexcept {
  const std::string_view key = quoted_key.substr(1);  // a search for a quote would stop everywhere
  for (std::size_t at = json.find(key, 1); at != npos; at = json.find(key, at + 1)) {
    std::string_view rest = trim(json.substr(at + key.size()));
    if (json[at - 1] == '"' && skip(rest, ":")) return trim(rest);
  }
  return {};
}

struct Event {
  std::string_view name;
  std::string data;
  /// The blank line that ends it arrived.
  bool whole = false;

  /// Its name, or else the `type` in its data.
  [[nodiscard]] std::string_view kind() const noexcept {
    if (!name.empty() && name != "message") return name;
    std::string_view type = after_key(data, "\"type\"");
    return skip(type, "\"") ? take_until(type, '"') : std::string_view{};
  }
  [[nodiscard]] bool has(std::string_view quoted_key) const noexcept {
    return !after_key(data, quoted_key).empty();
  }
  [[nodiscard]] bool has_text_at(std::string_view quoted_key) const noexcept {
    const std::string_view value = after_key(data, quoted_key);
    return value.starts_with('"') && !value.starts_with("\"\"");
  }
};

/// Removes the next event. A line ends with CR, LF or both. Reuses `event`'s memory.
inline void take_event(std::string_view& stream, Event& event) {
  event.name = {};
  event.data.clear();
  event.whole = false;
  while (!stream.empty() && !event.whole) {
    std::string_view line = take_while(stream, [](char c) { return c != '\n' && c != '\r'; });
    skip(stream, "\r");
    skip(stream, "\n");
    line = trim(line);
    event.whole = line.empty();
    if (skip(line, "event:")) {
      event.name = trim(line);
    } else if (skip(line, "data:")) {
      event.data.append(event.data.empty() ? "" : "\n").append(trim(line));
    }
  }
}

inline std::optional<HttpError> failure_in_event(const Event& event) {
  const bool named = event.name == "error" || event.name == "response.failed";
  if (!named && event.data.find("rror") == npos && !hints_at_failure(event.data)) return {};
  Envelope envelope = json_envelope(event.data, named);
  // An event of its own type, such as a tool's result, is output even if it tells of an error.
  const bool output = !envelope.kind.empty() && !has_mark(envelope.kind, "rror|RROR|ail|AIL") &&
                      !envelope.has(shows::answer);
  if (!named) return output ? std::nullopt : std::move(envelope).into_failure();
  if (envelope.empty()) envelope.add_message(event.data);
  envelope.error().output_began = envelope.has_result();
  return std::move(envelope).into_error();
}

inline bool is_keep_alive(const Event& event) {
  return (event.data.empty() && (event.name.empty() || event.name == "message")) ||
         is_one_of(event.kind(), {"ping", "keepalive", "keep-alive", "heartbeat"});
}

/// The events that open a model's response are not yet output.
inline bool is_opener(const Event& event) {
  return is_one_of(event.kind(), {"message_start", "message-start", "response.created",
                                  "response.queued", "response.in_progress"});
}

/// Whether this is an event of a model API or of MCP, whose streams have a known last event.
inline bool promises_an_end(const Event& event) {
  return is_opener(event) || event.kind().starts_with("content_block_") ||
         event.kind().starts_with("response.output_") || event.has("\"jsonrpc\"") ||
         event.data.starts_with(R"({"result":{"content")") ||
         (event.has("\"choices\"") && (event.has("\"delta\"") || event.has("\"finish_reason\""))) ||
         (event.has("\"candidates\"") && event.has("\"parts\""));
}

inline bool is_end(const Event& event) {
  if (event.data == "[DONE]") return true;
  // An MCP response has a "result", and before it no "method", which a notification has.
  const std::size_t from_result = after_key(event.data, "\"result\"").size();
  const bool last = (from_result > 0 && from_result > after_key(event.data, "\"method\"").size() &&
                     event.has("\"jsonrpc\"")) ||
                    event.has_text_at("\"finish_reason\"") ||
                    event.has_text_at("\"finishReason\"") ||
                    is_one_of(event.kind(), {"message_stop", "message-end", "response.completed",
                                             "response.incomplete", "response.done"});
  return last && (event.whole || is_json(event.data));
}

/// The data of the event that ends a stream, if it came.
inline std::optional<std::string> end_of(std::string_view stream) {
  // That is nearly always the last event, so the last is tried first.
  const std::string_view events = stream.substr(0, stream.find_last_not_of("\r\n"));
  const std::size_t last = greater(events.rfind("\n\n") + 1, events.rfind("\n\r\n") + 1);
  std::optional<std::string> end;
  for (std::string_view rest : {stream.substr(last), stream}) {
    for (Event event; !rest.empty();) {
      take_event(rest, event);
      if (is_end(event)) end = std::move(event.data);
    }
    if (end) break;
  }
  return end;
}

/// A reply that stopped early. Whatever the server was doing may have been done.
inline HttpError cut_short(bool output_began) {
  return {.code = "reply_cut_short",
          .message = "the reply stopped before its end",
          .output_began = output_began};
}

/// The first failure among the events. With `needs_end`, a stream that stops early is one too.
inline std::optional<HttpError> failure_in_stream(std::string_view stream, bool needs_end) {
  constexpr int events_that_tell_the_shape = 8;
  int events = 0;
  bool output_began = false;
  bool end_promised = false;
  Event event;
  for (std::string_view rest = stream; !rest.empty();) {
    take_event(rest, event);
    if (std::optional<HttpError> error = failure_in_event(event)) {
      error->output_began |= output_began;
      return error;
    }
    if (is_keep_alive(event)) continue;
    output_began = output_began || !is_opener(event);
    if (++events <= events_that_tell_the_shape) {
      end_promised = end_promised || promises_an_end(event);
    }
  }
  if (needs_end && (events == 0 || (end_promised && !end_of(stream)))) {
    return cut_short(output_began);
  }
  return std::nullopt;
}

}  // namespace deadletter::detail
