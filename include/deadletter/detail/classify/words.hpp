#pragma once

#include <deadletter/detail/text.hpp>

#include <array>
#include <cstddef>
#include <string_view>

namespace deadletter::detail {

/// Only this much of a code or a message is evidence.
inline constexpr std::size_t max_evidence_size = 2048;

/// A code or a message reduced to its evidence: lower-case words, each followed by one space.
/// "NoSuchBucket", "no_such_bucket" and "No such bucket: 'x'" all become "no such bucket ".
/// URLs and quoted text are dropped, because they are where a service echoes its input.
class Words {
 public:
  explicit Words(std::string_view text) noexcept {
    text = text.substr(0, max_evidence_size);
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      if (is_lower(c) || is_digit(c)) {
        std::size_t size = size_;  // a local, which no write to the buffer can alias
        for (; is_lower(at(text, i + 1)); ++i) buffer_[size++] = text[i];
        buffer_[size] = text[i];
        size_ = size + 1;
      } else if (c == ' ') {
        end_word();
      } else if (is_upper(c)) {
        if (starts_camel_hump(text, i)) end_word();
        buffer_[size_++] = to_lower(c);
      } else if (starts_ideograph(text, i)) {
        end_word();
        size_ += text.copy(&buffer_[size_], 3, i);
        end_word();
        i += 2;
      } else if (is_inside_word(text, i)) {
        if (c == '.') buffer_[size_++] = c;
      } else {
        end_word();
        i = end_of_echo(text, i);
      }
    }
    end_word();
  }

  [[nodiscard]] std::string_view text() const noexcept { return {buffer_.data(), size_}; }

 private:
  static constexpr char at(std::string_view text, std::size_t i) noexcept {
    return i < text.size() ? text[i] : ' ';
  }

  static constexpr bool starts_camel_hump(std::string_view text, std::size_t i) noexcept {
    const char before = at(text, i - 1);
    return is_lower(before) || (is_alnum(before) && is_lower(at(text, i + 1)));
  }

  /// Chinese has no spaces, so each of its three-byte characters counts as a word.
  static constexpr bool starts_ideograph(std::string_view text, std::size_t i) noexcept {
    const auto lead = static_cast<unsigned char>(text[i]);
    return lead >= 0xE4 && lead <= 0xE9;
  }

  /// The punctuation in "don't", "0.5" and "30,000".
  static constexpr bool is_inside_word(std::string_view text, std::size_t i) noexcept {
    if (text[i] == '\'') return is_letter(at(text, i - 1)) && is_letter(at(text, i + 1));
    return (text[i] == '.' || text[i] == ',') && is_digit(at(text, i - 1)) &&
           is_digit(at(text, i + 1));
  }

  /// Proxies relay the upstream error as text: `... {"code": "insufficient_quota"}`.
  static constexpr bool ends_with_error_key(std::string_view before) noexcept {
    const std::size_t colon = before.find_last_not_of(" \\");
    if (colon == npos || colon == 0 || before[colon] != ':') return false;
    const std::size_t last = before.find_last_not_of("\"'\\", colon - 1);
    if (last == npos || last + 1 == colon) return false;
    const std::size_t first = before.find_last_of("\"'", last) + 1;
    return is_one_of(before.substr(first, last + 1 - first),
                     {"message", "code", "type", "error", "status", "reason", "detail"});
  }

  /// The last position of the URL or quotation that starts at `i`, or `i` if none does.
  static constexpr std::size_t end_of_echo(std::string_view text, std::size_t i) noexcept {
    const char c = text[i];
    if (c == ':' && at(text, i + 1) == '/' && at(text, i + 2) == '/') {
      const std::size_t end = text.find_first_of(" \n\"')", i);
      return end == npos ? text.size() : end;
    }
    if (c != '"' && c != '\'' && c != '`') return i;
    const char before = at(text, i - (at(text, i - 1) == '\\' ? 2 : 1));
    if (std::string_view{" \n([{:,="}.find(before) == npos) return i;
    if (ends_with_error_key(text.substr(0, i))) return i;
    // Google quotes the name of the limit, which says how soon it renews.
    if (text.substr(0, i).ends_with(" limit ") && text.rfind("uota ", i) != npos) return i;
    std::size_t end = text.find(c, i + 1);
    while (end != npos && is_inside_word(text, end)) end = text.find(c, end + 1);
    if (end != npos) return end;
    return text.size() == max_evidence_size ? text.size() : i;  // the closing quote was cut off
  }

  void end_word() noexcept {
    if (size_ > 0 && buffer_[size_ - 1] != ' ') buffer_[size_++] = ' ';
  }

  std::size_t size_ = 0;
  std::array<char, 2 * max_evidence_size + 2> buffer_;  // room for added spaces; unset for speed
};

}  // namespace deadletter::detail
