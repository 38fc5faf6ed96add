#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace support {

/// Text that is safe on a terminal: control characters and invalid UTF-8 become visible escapes.
inline std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string{text};
  const std::string quoted = fmt::format("{:?}", text);
  std::string plain;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '"' || quoted[i + 1] == '\\')) ++i;
    plain += quoted[i];
  }
  return plain;
}

using Json = nlohmann::ordered_json;

/// JSON in pure ASCII, which is safe on a terminal too. Invalid UTF-8 becomes U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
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

  void print() const {
    for (const std::vector<std::string>& row : rows_) {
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
