#pragma once

#include <deadletter/response.hpp>

#include "examples/support/http_client.hpp"

#include <string>
#include <string_view>

namespace support {

/// A call that was refused here, before anything was sent.
inline deadletter::ToolError unsent(std::string why) {
  return {{.error_class = deadletter::error_class::invalid_request, .outcome_unknown = false},
          std::move(why)};
}

/// The headers that tell a tool which call this is. A task id may hold any byte, so those that a
/// header cannot are percent-encoded.
inline deadletter::Headers call_headers(std::string_view task_id, std::string_view traceparent) {
  std::string id;
  for (const char c : task_id) {
    id += c > ' ' && c <= '~' && c != '%' ? std::string{c}
                                          : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  deadletter::Headers headers{{"Task-Id", id}};
  if (!traceparent.empty()) headers.add("traceparent", traceparent);
  return headers;
}

/// POSTs a tool call to URL/<tool>. A model wrote it, so one that could bend the request is refused
/// unsent.
inline deadletter::Result<std::string> post_call(HttpClient& client, const Post& call) {
  // Escaping is not enough: proxies decode %2F and resolve "..".
  const std::string_view tool = call.segment;
  if (tool == "." || tool.find("..") != std::string_view::npos ||
      tool.find_first_of(std::string_view{"/\\\0", 3}) != std::string_view::npos) {
    return unsent("the tool's name is not one segment of a URL's path");
  }
  if (!is_printable_ascii(call.idempotency_key)) {
    return unsent("the idempotency key is not printable ASCII");
  }
  if (!is_json(call.body)) return unsent("the arguments are not valid JSON");
  return client.post(call);
}

}  // namespace support
