#pragma once

#include <deadletter/detail/scrub/scrubber.hpp>

namespace deadletter {

/// The text with its credentials masked: values under telling names, passwords in URLs, bearer
/// tokens, private keys, card numbers and well-known key formats. It finds no other secrets.
[[nodiscard]] inline std::string scrub(std::string_view text) {
  // A mask can change how its neighbours read, so passes repeat until one changes nothing. Text
  // that is built to keep changing goes whole, which keeps the time linear.
  std::string last;
  for (int pass = 0; pass < 6; ++pass, text = last) {
    std::string next = detail::Scrubber{text}.run();
    if (next == text) return next;
    last = std::move(next);
  }
  return std::string{'"'}.append(detail::redacted) + '"';
}

namespace detail {

/// The text scrubbed and then cut to `size` bytes, so that no cut hides a secret from the rules.
/// Both ends are kept, since a long error often states its cause last.
[[nodiscard]] inline std::string scrubbed_clip(std::string_view text, std::size_t size) {
  constexpr std::string_view gap = " [...] ";
  const std::string whole = scrub(text);
  if (whole.size() <= size || size < gap.size()) return std::string{clip(whole, size)};
  const std::size_t half = (size - gap.size()) / 2;
  std::string_view tail = std::string_view{whole}.substr(whole.size() - half);
  take_while(tail, is_utf8_continuation);
  return std::string{clip(whole, half)}.append(gap).append(tail);
}

}  // namespace detail

}  // namespace deadletter
