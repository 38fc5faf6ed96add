#pragma once

#include "examples/support/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace support {

inline bool is_printable_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

/// Text that is safe on a terminal: control characters and invalid UTF-8 become visible escapes.
inline std::string printable(std::string_view text) {
  if (is_printable_ascii(text)) return std::string{text};
  const std::string debug = fmt::format("{:?}", text);
  std::string plain;
  for (std::size_t i = 1; i + 1 < debug.size(); ++i) {
    if (debug[i] == '\\' && (debug[i + 1] == '"' || debug[i + 1] == '\\')) ++i;
    plain += debug[i];
  }
  return plain;
}

using Json = nlohmann::ordered_json;

/// JSON in pure ASCII, which is safe on a terminal too. Invalid UTF-8 becomes U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

inline bool is_json(std::string_view text) {
  // The parser takes a NUL for the end of the text.
  return text.find('\0') == std::string_view::npos && nlohmann::json::accept(text);
}

/// At most `width` characters, for a message or a table's last column.
inline std::string shortened(std::string_view text, std::size_t width = 80) {
  std::string start = fmt::format("{:.{}}", printable(text), width);
  return start.size() < text.size() ? start + "..." : start;
}

/// A JSON string.
inline std::string quoted(std::string_view text) {
  const bool plain = is_printable_ascii(text) && text.find('"') == std::string_view::npos &&
                     text.find('\\') == std::string_view::npos;
  return plain ? fmt::format("\"{}\"", text) : to_text(text);
}

/// Aligned columns for people.
class Table {
 public:
  explicit Table(const std::vector<std::string>& heading) { add(heading); }

  void add(const std::vector<std::string>& cells) {
    std::vector<std::string>& row = rows_.emplace_back();
    widths_.resize(std::max(widths_.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      row.push_back(printable(cells[i]));
      widths_[i] = std::min(MAX_PADDING, std::max(widths_[i], row[i].size()));
    }
  }

  /// Prints the rows that were added since the last time.
  void print() {
    for (const std::vector<std::string>& row : std::exchange(rows_, {})) {
      for (std::size_t i = 0; i + 1 < row.size(); ++i) fmt::print("{:<{}}  ", row[i], widths_[i]);
      fmt::print("{}\n", row.back());
    }
  }

 private:
  static constexpr std::size_t MAX_PADDING = 64;

  std::vector<std::vector<std::string>> rows_;
  std::vector<std::size_t> widths_;
};

}  // namespace support
