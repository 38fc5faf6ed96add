#pragma once

#include <deadletter/decision/classify/status_rules.hpp>
#include <deadletter/decision/errors.hpp>
#include <deadletter/decision/headers.hpp>
#include <deadletter/response/event_stream.hpp>
#include <deadletter/response/json_envelope.hpp>
#include <deadletter/response/markup.hpp>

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

/// A stream of JSON lines fails with a last line that is nothing but an error.
inline std::optional<HttpError> failure_in_last_line(std::string_view body) {
  const std::string_view tail =
      body.substr(body.size() > MAX_EVIDENCE_SIZE ? body.size() - MAX_EVIDENCE_SIZE : 0);
  const std::size_t at = tail.rfind('\n');
  if (at == npos || !trim(tail.substr(0, at)).ends_with('}') ||
      !tail.substr(at).starts_with("\n{\"error")) {
    return std::nullopt;
  }
  Envelope envelope = json_envelope(tail.substr(at), false);
  const Signs& signs = envelope.signs();
  if (!envelope.reports_failure() || signs.unknown_members || signs.identity) return std::nullopt;
  envelope.error().output_began = true;
  return std::move(envelope).into_error();
}

inline std::optional<HttpError> failure_in_success(std::string_view body) {
  if (is_event_stream(body)) return failure_in_stream(body);
  Envelope envelope;
  if (body.starts_with('<')) {
    envelope = markup_envelope(body);
  } else if (body.starts_with('{')) {
    if (std::optional<HttpError> error = failure_in_last_line(body)) return error;
    // Without an error key, only a flag near the top can report a failure.
    const std::string_view top = clip(body, MAX_EVIDENCE_SIZE);
    const bool whole = top.size() == body.size() || has_error_key(body);
    envelope = json_envelope(whole ? body : top, false);
    if (!whole && envelope.reports_failure()) envelope = json_envelope(body, false);
  }
  if (!envelope.reports_failure()) return std::nullopt;
  return std::move(envelope).into_error();
}

inline HttpError error_in(std::string_view body) {
  if (is_event_stream(body)) {
    if (std::optional<HttpError> error = failure_in_stream(body)) return std::move(*error);
  }
  if (body.starts_with('<')) return markup_envelope(body).into_error();
  const bool json = body.starts_with('{') || body.starts_with('[');
  Envelope envelope = json ? json_envelope(body, true) : Envelope{};
  if (body.starts_with('"') && body.ends_with('"')) body = body.substr(1, body.size() - 2);
  if (envelope.empty()) envelope.add_message(body);
  return std::move(envelope).into_error();
}

}  // namespace detail

/// The failure in an HTTP response, or nothing for a success. It finds the error envelope in JSON,
/// XML, text or an event stream, even under a 200. It only extracts: the decider classifies.
/// No body makes it throw.
template <HeaderSource Source = Headers>
[[nodiscard]] std::optional<HttpError> failure_in(int status, const Source& headers,
                                                  std::string_view body) {
  detail::skip(body, detail::BYTE_ORDER_MARK);
  std::optional<HttpError> error =
      detail::is_success_status(status)
          ? detail::failure_in_success(detail::trim(body.substr(0, MAX_SUCCESS_BODY_SIZE)))
          : detail::error_in(detail::trim(body.substr(0, MAX_ERROR_BODY_SIZE)));
  if (error) {
    error->status = status;
    const Headers relayed = std::exchange(error->headers, Headers(headers));
    for (const auto& [name, value] : relayed) error->headers.add(name, value);
  }
  return error;
}

}  // namespace deadletter
