#pragma once

#include <deadletter/detail/text.hpp>

#include <nlohmann/json.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>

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

/// As `take_while`, for runs that are often long: compilers test a whole block at once.
std::string_view take_run(std::string_view& text, std::predicate<char> auto wanted) noexcept {
  constexpr std::size_t block = 16;
  std::size_t size = 0;
  for (; size + block <= text.size(); size += block) {
    std::uint8_t count = 0;
    for (std::size_t i = 0; i < block; ++i) {
      count = static_cast<std::uint8_t>(count + wanted(text[size + i]));
    }
    if (count < block) break;
  }
  while (size < text.size() && wanted(text[size])) ++size;
  return std::exchange(text, text.substr(size)).substr(0, size);
}

/// Gives the parser a text without the plain start of each string, which it leaves in `skipped`.
/// There is nothing in that to decode or check, and the parser would copy each byte of it twice.
class JsonSkimmer {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  JsonSkimmer(std::string_view text, std::string_view& skipped) noexcept
      : at_(text.data()), end_(at_ + text.size()), skipped_(&skipped) {}

  [[nodiscard]] JsonSkimmer end() const noexcept { return {{end_, end_}, *skipped_}; }
  char operator*() const noexcept { return *at_; }
  bool operator==(const JsonSkimmer& other) const noexcept { return at_ == other.at_; }
  JsonSkimmer& operator++() noexcept {
    const char passed = *at_++;
    if (passed == '"' || passed == '\\') pass_mark(passed);
    return *this;
  }

 private:
  // Kept apart, so that the step for any other character is small enough to be inlined.
  [[gnu::noinline]] void pass_mark(char mark) noexcept {
    if (at_ - 1 == escaped_) return;
    if (mark == '\\') return void(escaped_ = at_);
    in_string_ = !in_string_;
    if (!in_string_) return;
    std::string_view rest{at_, end_};
    *skipped_ = take_run(rest, [](char c) {  // printable ASCII that stands for itself
      return static_cast<signed char>(c) >= ' ' && c != '"' && c != '\\';
    });
    at_ += skipped_->size();
  }

  const char* at_;
  const char* end_;
  std::string_view* skipped_;
  const char* escaped_ = nullptr;  // the character after the latest backslash
  bool in_string_ = false;
};

/// Narrows nlohmann's SAX interface to a JsonVisitor. Numbers arrive as text, so none is rounded.
template <JsonVisitor Visitor>
struct JsonWalk {
  using Json = nlohmann::json;
  Visitor& visitor;
  std::string_view skipped{};

  std::string_view whole(std::string& decoded) const {
    return decoded.empty() ? skipped : decoded.insert(0, skipped);
  }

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
  bool string(std::string& text) { return visitor.scalar(JsonType::string, whole(text)); }
  static bool binary(const Json::binary_t& /*bytes*/) { return false; }
  bool key(std::string& name) { return visitor.key(whole(name)); }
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
  const JsonSkimmer first{text, walk.skipped};
  // The parser takes a NUL for the end of the text.
  return nlohmann::json::sax_parse(first, first.end(), &walk) && text.find('\0') == npos;
}

inline bool is_json(std::string_view text) {
  std::string_view skipped;
  const JsonSkimmer first{text, skipped};
  return text.find('\0') == npos && nlohmann::json::accept(first, first.end());
}

}  // namespace deadletter::detail
