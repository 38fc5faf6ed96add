#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

namespace support {

/// Refuses bad input with a message for the user.
inline void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::invalid_argument{complaint};
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// Without the byte order mark and the white space that editors put around text.
inline std::string_view tidy(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  constexpr std::string_view space = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

}  // namespace support
