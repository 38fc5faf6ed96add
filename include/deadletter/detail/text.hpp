#pragma once

// ASCII helpers for protocol text. Unlike <cctype> they ignore the locale.

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string_view>

namespace deadletter::detail {

inline constexpr std::size_t npos = std::string_view::npos;

constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) noexcept { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) noexcept { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) noexcept { return is_lower(c) || is_upper(c); }
constexpr bool is_alnum(char c) noexcept { return is_letter(c) || is_digit(c); }
constexpr bool is_space(char c) noexcept { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char to_lower(char c) noexcept { return is_upper(c) ? static_cast<char>(c + 32) : c; }

constexpr bool iequals(std::string_view a, std::string_view b) noexcept {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

constexpr bool is_one_of(std::string_view word,
                         std::initializer_list<std::string_view> words) noexcept {
  for (const std::string_view candidate : words) {
    if (iequals(word, candidate)) return true;
  }
  return false;
}

constexpr std::size_t ifind(std::string_view text, std::string_view part) noexcept {
  for (std::size_t i = 0; i + part.size() <= text.size(); ++i) {
    if (iequals(text.substr(i, part.size()), part)) return i;
  }
  return npos;
}

/// Removes the leading characters that `wanted` accepts, and returns them.
constexpr std::string_view take_while(std::string_view& text,
                                      std::predicate<char> auto wanted) noexcept {
  std::size_t size = 0;
  while (size < text.size() && wanted(text[size])) ++size;
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(size);
  return taken;
}

/// Removes everything through the next `separator`, and returns what stood before it.
constexpr std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(taken.size() == text.size() ? taken.size() : taken.size() + 1);
  return taken;
}

/// Removes `prefix` if the text starts with it.
constexpr bool skip(std::string_view& text, std::string_view prefix) noexcept {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

constexpr std::string_view trim(std::string_view text) noexcept {
  take_while(text, is_space);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

constexpr bool is_utf8_continuation(char c) noexcept {
  return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U;
}

/// At most `size` bytes, never ending inside a UTF-8 character.
constexpr std::string_view clip(std::string_view text, std::size_t size) noexcept {
  if (text.size() <= size) return text;
  for (int step = 0; step < 3 && size > 0 && is_utf8_continuation(text[size]); ++step) --size;
  return text.substr(0, size);
}

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace deadletter::detail
