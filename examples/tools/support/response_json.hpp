#pragma once

#include <deadletter/response.hpp>

#include "examples/tools/support/json_object.hpp"

#include <string>

namespace support {

inline deadletter::Headers headers_of(const JsonObject& response) {
  if (response.find("headers") == nullptr) return {};
  if (response.at("headers").type == JsonType::string) return response.at("headers").text;
  const JsonObject fields = response.object("headers");
  deadletter::Headers headers;
  for (const auto& [name, type, text] : fields.members()) {
    if (type != JsonType::array) {
      headers.add(name, text);
      continue;
    }
    for (const auto& value : nlohmann::json::parse(text)) {
      if (value.is_structured()) JsonObject::fail(name, "must be a string or a list of strings");
      headers.add(name, value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
  return headers;
}

/// An HTTP response as a line gives it: {"status":429,"headers":{...},"body":"..."}.
struct Response {
  explicit Response(const JsonObject& json)
      : status(json.integer("status", 0, 999)),
        headers(headers_of(json)),
        body(json.text_or("body", "")) {}

  int status;
  deadletter::Headers headers;
  std::string body;
};

}  // namespace support
