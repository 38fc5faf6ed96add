#pragma once

#include <deadletter/detail/classify/tool.hpp>
#include <deadletter/detail/response/event_stream.hpp>
#include <deadletter/detail/response/json_envelope.hpp>
#include <deadletter/errors/errors.hpp>

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

namespace deadletter {

/// How much of a body is read when the status already says that it failed.
inline constexpr std::size_t MAX_ERROR_BODY_SIZE = std::size_t{256} << 10U;
/// How much of a body is searched for a failure under a success status.
inline constexpr std::size_t MAX_SUCCESS_BODY_SIZE = std::size_t{64} << 20U;

namespace detail {

/// The text that opens the first element `name`.
constexpr std::string_view text_in(std::string_view markup, std::string_view name) noexcept {
  while (!markup.empty()) {
    take_until(markup, '<');
    std::string_view tag = take_until(markup, '>');
    if (iequals(take_until(tag, ' '), name)) return trim(take_until(markup, '<'));
  }
  return {};
}

/// An XML error, as S3 and Azure send, or an HTML page's title. The rest of a page is not evidence.
inline Envelope markup_envelope(std::string_view markup) {
  constexpr std::size_t max_size = 8192;
  markup = markup.substr(0, max_size);
  if (markup.starts_with("<?")) take_until(markup, '>');
  markup = trim(markup);

  Envelope envelope;
  const bool page = ifind(markup, "<html") != npos;
  if (!page) {
    // An error as the root, or else the fault of SOAP or XML-RPC, or a failed acknowledgement.
    const std::string_view root = markup.substr(0, markup.find('>') + 1);
    if (has_mark(root,
                 R"(^<Error>|^<Error |^<ErrorResponse|Response Status="ERROR"|stat="fail")") ||
        (has_mark(root, "Envelope|Response") &&
         has_mark(markup, "<faultstring>|<fault>|>Failure</Ack>"))) {
      envelope.note(shows::error);
    }
    envelope.add_code(text_in(markup, "code"), 0);
  }
  for (std::string_view tags = page ? "title h1"
                                    : "message faultstring longmessage error string title h1";
       !tags.empty() && envelope.error().message.empty();) {
    envelope.add_message(text_in(markup, take_until(tags, ' ')));
  }
  return envelope;
}

/// Whether some key at any depth ends in "error" or "errors" and has a value. Far cheaper than
/// parsing.
inline bool has_error_key(std::string_view json) noexcept {
  for (std::size_t colon = json.find(':'); colon != npos; colon = json.find(':', colon + 1)) {
    const std::string_view before = trim(json.substr(0, colon));
    if (!before.ends_with("rror\"") && !before.ends_with("rrors\"")) continue;
    std::string_view value = json.substr(colon + 1);
    take_while(value, is_space);
    if (!skip(value, "null") && !skip(value, "false") && !skip(value, "[]")) return true;
  }
  return false;
}

/// A stream of JSON lines fails with a last line that is nothing but an error, or that says, as
/// Ollama's do, that more is to come.
inline std::optional<HttpError> failure_in_last_line(std::string_view body) {
  const std::string_view tail =
      body.substr(body.size() > max_evidence_size ? body.size() - max_evidence_size : 0);
  const std::size_t at = tail.rfind('\n');
  if (at == npos || !trim(tail.substr(0, at)).ends_with('}')) return std::nullopt;
  const std::string_view line = tail.substr(at + 1);
  if (line.starts_with("{\"model\"") && !after_key(line, "\"done\"").starts_with("true") &&
      after_key(body, "\"done\"").starts_with("false")) {
    return cut_short(true);
  }
  if (!line.starts_with("{\"error")) return std::nullopt;
  std::optional<HttpError> error = json_envelope(line, false).into_failure();
  if (!error || std::exchange(error->output_began, true)) return std::nullopt;
  return error;
}

inline std::optional<HttpError> failure_in_object(std::string_view body) {
  if (std::optional<HttpError> error = failure_in_last_line(body)) return error;
  // Without an error key, only a flag near the top can report a failure.
  const std::string_view top = clip(body, max_evidence_size);
  const bool whole = top.size() == body.size() || has_error_key(body) || hints_at_failure(body);
  if (!whole && !json_envelope(top, false).reports_failure()) return std::nullopt;
  return json_envelope(body, false).into_failure();
}

/// Whether JSON stops inside a string, an object or a list.
constexpr bool stops_inside(std::string_view json) noexcept {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string) depth += (c == '{' || c == '[' ? 1 : 0) - (c == '}' || c == ']' ? 1 : 0);
  }
  return depth > 0;
}

inline std::optional<HttpError> failure_in_success(int status, std::string_view content_type,
                                                   std::string_view whole_body) {
  // Nothing is known about the end of a body that is too long to read.
  const bool sees_end = whole_body.size() <= MAX_SUCCESS_BODY_SIZE;
  const std::string_view read = whole_body.substr(0, MAX_SUCCESS_BODY_SIZE);
  const std::string_view body = trim(read);
  if (body.starts_with('<')) return markup_envelope(body).into_failure();
  if (body.starts_with('{') || body.starts_with('[')) {
    if (auto error = body[0] == '{' ? failure_in_object(body) : std::nullopt) return error;
    const bool cut = sees_end && ifind(content_type, "json") != npos && stops_inside(body);
    return cut ? std::optional{cut_short(true)} : std::nullopt;
  }
  const bool declared = status == 200 && ifind(content_type, "text/event-stream") == 0;
  if (!declared && !looks_like_event_stream(body)) return std::nullopt;
  // Without its Content-Type, text that holds no event may be anything.
  const bool has_events = declared || body.find("data:") != npos;
  return failure_in_stream(read, sees_end && has_events);
}

inline HttpError error_in(std::string_view body) {
  if (looks_like_event_stream(body)) {
    if (std::optional<HttpError> error = failure_in_stream(body, false)) return std::move(*error);
  }
  if (body.starts_with('<')) return markup_envelope(body).into_error();
  const bool json = body.starts_with('{') || body.starts_with('[');
  Envelope envelope = json ? json_envelope(body, true) : Envelope{};
  if (body.starts_with('"') && body.ends_with('"')) body = body.substr(1, body.size() - 2);
  if (envelope.empty()) envelope.add_message(body);
  return std::move(envelope).into_error();
}

}  // namespace detail

}  // namespace deadletter
