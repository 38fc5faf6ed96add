#pragma once

#include <deadletter/decision/parse.hpp>

#include "examples/support/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace support {

enum class JsonType : std::uint8_t { null, boolean, number, string, object, array };

/// One level of a JSON object, with nested values kept as the text that was written. Parsing them
/// into a tree would round long numbers and reorder keys. Every complaint names its field.
class JsonObject {
 public:
  struct Member {
    std::string name;
    JsonType type = JsonType::null;
    /// A string's characters, or the JSON text of anything else.
    std::string text{};
  };

  explicit JsonObject(std::string_view json) {
    const char* end = std::to_address(json.end());
    Reader reader{members_, end - json.size()};
    nlohmann::json::sax_parse(Cursor{&reader.position, &reader.depth}, Cursor{&end, nullptr},
                              &reader);
    if (!tidy(json).starts_with('{')) {
      throw std::invalid_argument{"not a JSON object"};
    }
  }

  /// "task_id", "taskId" and "Task-ID" are one name.
  static bool same_name(std::string_view a, std::string_view b) {
    const auto folded = [](std::string_view name) {
      std::string letters = lower_case(name);
      std::erase_if(letters, [](char c) { return c == '_' || c == '-'; });
      return letters;
    };
    return a == b || folded(a) == folded(b);
  }

  [[nodiscard]] const std::vector<Member>& members() const noexcept { return members_; }

  /// Null if the member is absent or null.
  [[nodiscard]] const Member* find(std::string_view name) const {
    const Member* found = nullptr;
    for (const Member& member : members_) {
      if (!same_name(member.name, name) || member.type == JsonType::null) continue;
      if (found != nullptr) fail(name, "is given twice");
      found = &member;
    }
    return found;
  }

  [[nodiscard]] const Member& at(std::string_view name) const {
    const Member* member = find(name);
    if (member == nullptr) fail(name, "is missing");
    return *member;
  }

  [[nodiscard]] std::string text_or(std::string_view name, std::string_view fallback) const {
    const Member* member = find(name);
    return member != nullptr ? member->text : std::string{fallback};
  }

  [[nodiscard]] JsonObject object(std::string_view name) const {
    if (at(name).type != JsonType::object) fail(name, "must be an object");
    return JsonObject{at(name).text};
  }

  [[nodiscard]] int integer(std::string_view name, int least, int most) const {
    const Json number = Json::parse(at(name).text.substr(0, 32), nullptr, false);
    const double value = number.is_number() ? number.get<double>() : -1;
    if (value < least || value > most || value != static_cast<int>(value)) {
      fail(name, fmt::format("must be a whole number from {} to {}", least, most));
    }
    return static_cast<int>(value);
  }

  [[nodiscard]] std::optional<deadletter::TimePoint> time(std::string_view name) const {
    if (find(name) == nullptr) return std::nullopt;
    if (const auto parsed = deadletter::parse_time(at(name).text)) return parsed;
    fail(name, "must be a time like 2026-06-01T12:00:00Z, not " + shortened(at(name).text, 60));
  }

  [[noreturn]] static void fail(std::string_view name, std::string_view complaint) {
    throw std::invalid_argument{fmt::format("\"{}\" {}", name, complaint)};
  }

 private:
  static bool is_digit(char c) { return c >= '0' && c <= '9'; }

  /// An input iterator that lets the reader see how far the parser has come. In nested values,
  /// whose text is kept anyway, it hides two things that are JSON and that the parser refuses: half
  /// a surrogate pair, and an integer too long for a double.
  struct Cursor {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    const char** position;
    const std::size_t* depth;
    int digits = 0;  // in a row, just before this character

    char operator*() const {
      const char* const at = *position;
      if (*depth < 2) return *at;
      if (digits > 300 && is_digit(*at)) return ' ';
      return (*at == 'd' || *at == 'D') && at[-1] == 'u' && at[-2] == '\\' ? 'f' : *at;
    }
    Cursor& operator++() {
      digits = is_digit(**position) ? std::min(digits + 1, 301) : 0;
      ++*position;
      return *this;
    }
    bool operator==(const Cursor& other) const { return *position == *other.position; }
  };

  struct Reader {
    std::vector<Member>& members;
    const char* position;
    const char* start = nullptr;
    std::size_t depth = 0;

    [[nodiscard]] bool in_member() const { return depth == 1 && !members.empty(); }

    // nlohmann's SAX interface.
    bool null() { return scalar(JsonType::null, "null"); }
    bool boolean(bool value) { return scalar(JsonType::boolean, value ? "true" : "false"); }
    bool number_integer(std::int64_t value) {
      return scalar(JsonType::number, fmt::to_string(value));
    }
    bool number_unsigned(std::uint64_t value) {
      return scalar(JsonType::number, fmt::to_string(value));
    }
    bool number_float(double /*value*/, const std::string& text) {
      return scalar(JsonType::number, text);
    }
    bool string(const std::string& text) { return scalar(JsonType::string, text); }
    static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
    bool start_object(std::size_t /*size*/) { return open(); }
    bool start_array(std::size_t /*size*/) { return open(); }
    bool end_object() { return close(JsonType::object); }
    bool end_array() { return close(JsonType::array); }
    bool key(std::string_view name) {
      if (depth == 1) members.push_back({std::string{name}});
      return true;
    }

    bool scalar(JsonType type, std::string_view text) {
      if (!in_member()) return true;
      members.back().type = type;
      members.back().text = text;
      return true;
    }
    bool open() {
      if (depth++ == 1) start = position - 1;
      return true;
    }
    bool close(JsonType type) { return --depth != 1 || scalar(type, {start, position}); }

    static bool parse_error(std::size_t column, const std::string& /*token*/,
                            const Json::exception& why) {
      std::string_view cause = why.what();
      cause = cause.substr(0, cause.find("; last read"));  // which would echo the input
      if (const std::size_t dash = cause.find(" - "); dash != std::string_view::npos) {
        cause.remove_prefix(dash + 3);
      }
      throw std::invalid_argument{
          fmt::format("not JSON at column {}: {}", column, shortened(cause, 160))};
    }
  };

  std::vector<Member> members_;
};

}  // namespace support
