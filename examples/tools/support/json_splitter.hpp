#pragma once

#include <concepts>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace support {

/// Finds the objects in JSON that is not one object a line: an array, or pretty-printed objects.
/// It holds one at a time, and leaves the checking of each to a parser.
class JsonSplitter {
 public:
  /// Whether it should be given this line, and not the parser.
  [[nodiscard]] bool wants(std::string_view line) const {
    if (is_unfinished() || line.starts_with('[')) return true;
    return line.starts_with('{') &&
           (line.ends_with('{') || line.ends_with('[') || line.ends_with(','));
  }

  [[nodiscard]] bool is_unfinished() const { return in_array_ || depth_ > 0; }
  [[nodiscard]] std::size_t held() const { return object_.size(); }
  /// Where the latest object or array began.
  [[nodiscard]] std::size_t first_line() const { return first_line_; }

  /// Calls `use(text, line_number)` for each object that ends on this line.
  void read(std::string_view line, std::size_t number,
            std::invocable<std::string_view, std::size_t> auto use) {
    for (const char c : line) {
      if (depth_ == 0 && c != '{') {
        read_between(c, number);
        continue;
      }
      if (depth_ == 0) first_line_ = number;
      object_ += c;
      if (std::exchange(escaped_, in_string_ && !escaped_ && c == '\\')) continue;
      if (c == '"') in_string_ = !in_string_;
      if (!in_string_) depth_ += int{c == '{'} - int{c == '}'};
      if (depth_ == 0) use(std::exchange(object_, {}), first_line_);
    }
    if (depth_ > 0) object_ += '\n';
  }

 private:
  void read_between(char c, std::size_t number) {
    if (c == (in_array_ ? ']' : '[')) {
      in_array_ = !in_array_;
      first_line_ = number;
    } else if (std::string_view{" \t\r\n,"}.find(c) == std::string_view::npos) {
      throw std::runtime_error{"line " + std::to_string(number) + ": not a JSON object"};
    }
  }

  std::string object_;
  std::size_t first_line_ = 0;
  int depth_ = 0;
  bool in_array_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace support
