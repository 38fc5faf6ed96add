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
/// It reads only a little past `size`, so a text that is mostly secrets may come out shorter.
[[nodiscard]] inline std::string scrubbed_clip(std::string_view text, std::size_t size) {
  if (text.size() <= size || text.size() - size <= 4 * scrub_reach) {
    return std::string{clip(scrub(text), size)};
  }
  const std::size_t limit = clip(text, size + 2 * scrub_reach).size();
  const std::string start = Scrubber{text.substr(0, limit + 2 * scrub_reach)}.run(limit);
  return std::string{clip(scrub(start), size)};
}

}  // namespace detail

}  // namespace deadletter
