#pragma once

#include <deadletter/decision/errors.hpp>
#include <deadletter/decision/text.hpp>
#include <deadletter/response/json_envelope.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace deadletter::detail {

constexpr bool is_event_stream(std::string_view body) noexcept {
  for (const std::string_view start : {"data:", "event:", "id:", "retry:", ":"}) {
    if (body.starts_with(start)) return true;
  }
  return false;
}

struct Event {
  std::string_view name;
  std::string data;
};

/// Removes the next event from a stream of server-sent events. Reuses `event`'s memory.
inline void take_event(std::string_view& stream, Event& event) {
  event.name = {};
  event.data.clear();
  while (!stream.empty()) {
    std::string_view line = trim(take_until(stream, '\n'));
    if (line.empty()) return;
    if (skip(line, "event:")) {
      event.name = trim(line);
    } else if (skip(line, "data:")) {
      event.data.append(trim(line)).append("\n");
    }
  }
}

inline std::optional<HttpError> failure_in_event(const Event& event) {
  const bool named = event.name == "error" || event.name == "response.failed";
  // Most events are output, and this spares parsing them.
  if (!named && event.data.find("rror") == npos && event.data.find("blockReason") == npos) {
    return {};
  }
  Envelope envelope = json_envelope(event.data, named);
  // An event of its own type, such as a tool's result, is output even if it tells of an error.
  const bool output = envelope.signs().other_kind && !envelope.signs().model_response;
  if (!named && (output || !envelope.reports_failure())) return std::nullopt;
  if (envelope.empty()) envelope.add_message(event.data);
  return std::move(envelope).into_error();
}

/// Keep-alives, and the events that open a model's response, are not output.
inline bool is_output(const Event& event) {
  const std::string_view start = event.name.empty() ? clip(event.data, 40) : event.name;
  for (const std::string_view opener :
       {"ping", "message_start", "response.created", "response.in_progress"}) {
    if (start.find(opener) != npos) return false;
  }
  return !event.data.empty();
}

/// The first failure among the events.
inline std::optional<HttpError> failure_in_stream(std::string_view stream) {
  bool output_began = false;
  for (Event event; !stream.empty();) {
    take_event(stream, event);
    if (std::optional<HttpError> error = failure_in_event(event)) {
      error->output_began = output_began;
      return error;
    }
    output_began = output_began || is_output(event);
  }
  return std::nullopt;
}

}  // namespace deadletter::detail
