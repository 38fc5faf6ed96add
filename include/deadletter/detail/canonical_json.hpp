#pragma once

// RFC 8785, except that a number keeps its exact digits and is not rounded to a double.
// Stored idempotency keys depend on every byte of this output: it must never change.

#include <deadletter/detail/json_walk.hpp>
#include <deadletter/detail/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace deadletter::detail {

inline constexpr std::size_t max_json_depth = 256;

/// Lays out a JSON number as ECMAScript would. Returns false if its exponent is absurd.
inline bool append_canonical_number(std::string& out, std::string_view text) {
  const bool negative = skip(text, "-");
  std::string digits{take_while(text, is_digit)};
  auto point = static_cast<std::int64_t>(digits.size());  // how many digits stand before the point
  if (skip(text, ".")) digits += take_while(text, is_digit);
  if (skip(text, "e") || skip(text, "E")) {
    skip(text, "+");
    std::int32_t exponent = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), exponent).ec != std::errc{}) {
      return false;
    }
    point += exponent;
  }
  const std::size_t first = digits.find_first_not_of('0');
  if (first == npos) {
    out += '0';
    return true;
  }
  digits = digits.substr(first, digits.find_last_not_of('0') + 1 - first);
  point -= static_cast<std::int64_t>(first);

  if (negative) out += '-';
  if (point > 21 || point <= -6) {
    if (digits.size() > 1) digits.insert(1, ".");
    digits += fmt::format("e{:+}", point - 1);
  } else if (point <= 0) {
    out.append("0.").append(static_cast<std::size_t>(-point), '0');
  } else if (const auto whole = static_cast<std::size_t>(point); whole < digits.size()) {
    digits.insert(whole, ".");
  } else {
    digits.resize(whole, '0');
  }
  out += digits;
  return true;
}

inline void append_canonical_string(std::string& out, std::string_view text) {
  constexpr std::string_view named = "\"\\\b\f\n\r\t";
  const auto plain = [](char c) {
    return static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
  };
  out += '"';
  for (out += take_run(text, plain); !text.empty(); out += take_run(text, plain)) {
    if (const std::size_t at = named.find(text[0]); at != npos) {
      out.append({'\\', "\"\\bfnrt"[at]});
    } else {
      out += fmt::format("\\u{:04x}", static_cast<int>(text[0]));
    }
    text.remove_prefix(1);
  }
  out += '"';
}

/// Orders UTF-8 as UTF-16 would be: U+E000 to U+FFFF, led by 0xEE and 0xEF, come last.
inline bool utf16_less(std::string_view a, std::string_view b) {
  const auto weight = [](char c) {
    const int byte = static_cast<unsigned char>(c);
    return byte == 0xEE || byte == 0xEF ? byte + 0x100 : byte;
  };
  return std::ranges::lexicographical_compare(a, b, {}, weight, weight);
}

class CanonicalWriter {
 public:
  bool key(std::string_view name) {
    separate();
    members_.push_back({std::string{name}, out_.size()});
    append_canonical_string(out_, name);
    out_ += ':';
    return true;
  }

  bool scalar(JsonType type, std::string_view text) {
    separate();
    if (type == JsonType::number) return append_canonical_number(out_, text);
    if (type == JsonType::string) {
      append_canonical_string(out_, text);
    } else {
      out_ += text;
    }
    return true;
  }

  bool open(JsonType type) {
    separate();
    out_ += type == JsonType::object ? '{' : '[';
    first_members_.push_back(members_.size());
    return first_members_.size() <= max_json_depth;
  }

  bool close(JsonType type) {
    const auto first = members_.begin() + static_cast<std::ptrdiff_t>(first_members_.back());
    if (!std::ranges::is_sorted(first, members_.end(), utf16_less, &Member::name)) reorder(first);
    members_.erase(first, members_.end());
    first_members_.pop_back();
    out_ += type == JsonType::object ? '}' : ']';
    return true;
  }

  [[nodiscard]] std::string text() && { return std::move(out_); }

 private:
  /// Where a member of an open object stands in the output.
  struct Member {
    std::string name;
    std::size_t start;
    std::size_t size = 0;
  };

  void separate() {
    if (!out_.empty() && out_.back() != '{' && out_.back() != '[' && out_.back() != ':') {
      out_ += ',';
    }
  }

  void reorder(std::vector<Member>::iterator first) {
    const std::size_t base = first->start;
    for (auto member = first; member != members_.end(); ++member) {
      const auto next = std::next(member);
      member->size = (next == members_.end() ? out_.size() : next->start - 1) - member->start;
    }
    // Members that share a name keep their order.
    std::sort(first, members_.end(), [](const Member& a, const Member& b) {
      return a.name == b.name ? a.start < b.start : utf16_less(a.name, b.name);
    });
    const std::string written = out_.substr(base);
    out_.resize(base);
    for (auto member = first; member != members_.end(); ++member) {
      separate();
      out_.append(written, member->start - base, member->size);
    }
  }

  std::string out_;
  std::vector<Member> members_;
  std::vector<std::size_t> first_members_;  // one for each open container
};

/// Nothing if the text is not JSON, or nests deeper than max_json_depth.
inline std::optional<std::string> canonical_json(std::string_view text) {
  CanonicalWriter writer;
  if (!walk_json(text, writer)) return std::nullopt;
  return std::move(writer).text();
}

}  // namespace deadletter::detail
