#pragma once

#include <deadletter/detail/classify/words.hpp>
#include <deadletter/detail/text.hpp>
#include <deadletter/policy/error_class.hpp>
#include <deadletter/queue/idempotency_key.hpp>

#include <algorithm>
#include <string>
#include <string_view>

namespace deadletter::detail {

/// "42", "req-7f3a", "ann@example.com" and "cus_QxWeRt".
inline bool looks_like_id(std::string_view token) {
  const auto has = [&](bool (*kind)(char)) { return std::ranges::any_of(token, kind); };
  return has(is_digit) || token.find('@') != npos ||
         (token.find('_') != npos && has(is_upper) && has(is_lower));
}

/// A fingerprint that letters with the same fault share: the tool, the class, and the error without
/// its ids, numbers, URLs and quotations. An HTTP status stays.
inline std::string shape_of(std::string_view tool, const ErrorClass& kind, std::string_view error) {
  const auto in_token = [](char c) { return is_alnum(c) || c == '_' || c == '-' || c == '@'; };
  std::string text{skip(error, "HTTP ") ? take_while(error, is_digit) : std::string_view{}};
  while (!error.empty()) {
    if (const std::string_view token = take_while(error, in_token); token.empty()) {
      text += error[0];
      error.remove_prefix(1);
    } else if (!looks_like_id(token)) {
      text += token;
    }
  }
  return digest(tool, kind.name(), Words{text}.text()).substr(0, 12);
}

}  // namespace deadletter::detail
