#pragma once

// Finds the failure in a raw HTTP response. Needs nlohmann/json.

#include <deadletter/deadletter.hpp>
#include <deadletter/detail/response/body.hpp>

namespace deadletter {

/// The failure in an HTTP response, or nothing for a success. It finds the error envelope in JSON,
/// XML, text or an event stream, even under a 200. It only extracts: the decider classifies.
/// No body makes it throw.
[[nodiscard]] inline std::optional<HttpError> failure_in(int status, Headers headers,
                                                         std::string_view body) {
  detail::skip(body, detail::byte_order_mark);
  std::optional<HttpError> error =
      detail::is_success_status(status)
          ? detail::failure_in_success(status, headers.find("content-type").value_or(""), body)
          : detail::error_in(detail::trim(body.substr(0, MAX_ERROR_BODY_SIZE)));
  if (error) {
    error->status = status;
    const Headers relayed = std::exchange(error->headers, std::move(headers));
    for (const auto& [name, value] : relayed) error->headers.add(name, value);
  }
  return error;
}

}  // namespace deadletter
