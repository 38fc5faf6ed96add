#pragma once

// Reads characters through the escapes that loggers and transports wrap them in.

#include <deadletter/detail/text.hpp>

#include <cstddef>
#include <string_view>

namespace deadletter::detail {

constexpr bool is_in(char c, std::string_view set) noexcept { return set.find(c) != npos; }
constexpr bool is_name_char(char c) noexcept { return is_alnum(c) || c == '_' || c == '-'; }
constexpr bool is_quote(char c) noexcept { return c == '"' || c == '\'' || c == '`'; }

/// A decoded character, and the bytes that encoded it. Non-ASCII is '\x80', and the end is '\0'.
struct Symbol {
  char c;
  std::size_t size;
};

/// Reads through backslash escapes, percent-encoding and HTML entities, nested up to `depth` deep.
constexpr Symbol first_symbol(std::string_view text, int depth = 4) noexcept {
  if (text.empty()) return {'\0', 0};
  if (depth == 0 || (text[0] != '\\' && text[0] != '%' && text[0] != '&')) return {text[0], 1};
  const Symbol lead = first_symbol(text, depth - 1);
  if (!is_in(lead.c, "\\%&")) return lead;
  std::size_t size = lead.size;
  const auto next = [&] {
    const Symbol symbol = first_symbol(text.substr(size), depth - 1);
    size += symbol.size;
    return symbol.c;
  };
  // This reads `count` digits, or fewer if a semicolon closes an entity.
  const auto number = [&](char c, std::size_t base, int count) {
    std::size_t code = 0;
    for (; lead.c != '&' || c != ';'; c = next()) {
      const std::size_t digit = std::string_view{"0123456789abcdef"}.find(to_lower(c));
      if (digit >= base) return lead;
      code = code * base + digit;
      if (--count == 0) break;
    }
    return Symbol{code < 128 ? static_cast<char>(code) : '\x80', size};
  };
  char c = next();
  if (lead.c == '%') return number(c, 16, 2);
  if (lead.c == '\\') {
    if (c == 'u' || c == 'x') return number(next(), 16, c == 'u' ? 4 : 2);
    if (is_in(c, "nrtbf")) return {"\n\r\t\b\f"[std::string_view{"nrtbf"}.find(c)], size};
    // In \\" the backslash is itself escaped and the quote is not, so they do not belong together.
    return c == '/' || (is_in(c, "\\\"'") && size >= 2 * lead.size) ? Symbol{c, size} : lead;
  }
  if (c == '#') {
    c = next();
    return to_lower(c) == 'x' ? number(next(), 16, 7) : number(c, 10, 7);
  }
  for (const std::string_view entity : {"\"quot;", "'apos;", "&amp;", "<lt;", ">gt;"}) {
    const std::string_view rest = text.substr(size);
    if (c == entity[1] && rest.starts_with(entity.substr(2, entity.size() - 3))) {
      size += entity.size() - 3;
      return next() == ';' ? Symbol{entity[0], size} : lead;
    }
  }
  return lead;
}

/// Removes a start that fits `pattern`, in any encoding. There `"` is any quote, `_` one blank, a
/// space any blanks, `~` any white space, `*` any word, `%` any text up to a quote, and `?` makes
/// the character before it optional.
constexpr bool skip_like(std::string_view& text, std::string_view pattern) noexcept {
  std::string_view rest = text;
  while (!pattern.empty()) {
    const char wanted = pattern[0];
    const auto step = [&] {
      const auto [c, size] = first_symbol(rest);
      bool fits = to_lower(c) == wanted;
      if (wanted == '"' || wanted == '%') fits = is_quote(c) == (wanted == '"');
      if (wanted == '*') fits = is_name_char(c);
      if (wanted == '_' || wanted == ' ') fits = c == ' ' || c == '\t' || c == '+';
      if (wanted == '~') fits = is_space(c) || c == '+';
      if (fits) rest.remove_prefix(size);
      return fits && size > 0;
    };
    pattern.remove_prefix(1);
    const bool repeats = wanted == ' ' || wanted == '~' || wanted == '*' || wanted == '%';
    bool found = step();
    while (repeats && found) found = step();
    if (!skip(pattern, "?") && !repeats && !found) return false;
  }
  text = rest;
  return true;
}

constexpr bool starts_like(std::string_view text, std::string_view pattern) noexcept {
  return skip_like(text, pattern);
}

}  // namespace deadletter::detail
