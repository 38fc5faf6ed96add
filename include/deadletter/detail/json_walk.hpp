#pragma once

#include <nlohmann/json.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace deadletter::detail {

enum class JsonType : std::uint8_t { null, boolean, number, string, object, array };

/// Is told a document's parts in order. Returning false stops the walk.
template <class V>
concept JsonVisitor = requires(V& visitor, JsonType type, std::string_view text) {
  { visitor.key(text) } -> std::same_as<bool>;
  { visitor.scalar(type, text) } -> std::same_as<bool>;
  { visitor.open(type) } -> std::same_as<bool>;
  { visitor.close(type) } -> std::same_as<bool>;
};

/// Narrows nlohmann's SAX interface to a JsonVisitor. Numbers arrive as text, so none is rounded.
template <JsonVisitor Visitor>
struct JsonWalk {
  using Json = nlohmann::json;
  Visitor& visitor;

  bool null() { return visitor.scalar(JsonType::null, "null"); }
  bool boolean(bool value) { return visitor.scalar(JsonType::boolean, value ? "true" : "false"); }
  bool number(std::string_view text) { return visitor.scalar(JsonType::number, text); }
  bool number_integer(Json::number_integer_t value) { return number(std::to_string(value)); }
  bool number_unsigned(Json::number_unsigned_t value) { return number(std::to_string(value)); }
  bool number_float(double /*value*/, std::string text) {
    // The parser has put the C locale's decimal point in place of the '.'.
    if (const auto comma = text.find(','); comma != std::string::npos) text[comma] = '.';
    return number(text);
  }
  bool string(const std::string& text) { return visitor.scalar(JsonType::string, text); }
  static bool binary(const Json::binary_t& /*bytes*/) { return false; }
  bool key(const std::string& name) { return visitor.key(name); }
  bool start_object(std::size_t /*size*/) { return visitor.open(JsonType::object); }
  bool end_object() { return visitor.close(JsonType::object); }
  bool start_array(std::size_t /*size*/) { return visitor.open(JsonType::array); }
  bool end_array() { return visitor.close(JsonType::array); }
  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                          const Json::exception& /*why*/) {
    return false;
  }
};

/// Walks `text` without building it in memory or recursing. Returns whether it was all valid JSON.
template <JsonVisitor Visitor>
bool walk_json(std::string_view text, Visitor& visitor) {
  JsonWalk<Visitor> walk{visitor};
  // The parser takes a NUL for the end of the text.
  return nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &walk) &&
         text.find('\0') == std::string_view::npos;
}

inline bool is_json(std::string_view text) {
  return text.find('\0') == std::string_view::npos && nlohmann::json::accept(text);
}

}  // namespace deadletter::detail
