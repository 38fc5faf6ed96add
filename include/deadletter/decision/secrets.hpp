#pragma once

// What marks a piece of text as a credential. To catch a new kind, add a name or a prefix.

#include <deadletter/decision/text.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace deadletter::detail {

/// A value is secret if its name, in lower case and without '_' or '-', ends with one of these.
inline constexpr std::string_view SECRET_NAMES[] = {
    "apikey",          "accesskey",     "secretkey", "privatekey",
    "subscriptionkey", "accountkey",    "token",     "secret",
    "password",        "passwd",        "pwd",       "passphrase",
    "authorization",   "cookie",        "signature", "credential",
    "credentials",     "apikeys",       "secrets",   "passwords",
    "signingkey",      "encryptionkey", "masterkey", "licensekey",
    "cardnumber",      "cvc",           "cvv"};

/// A long word is secret if it starts with one of these.
inline constexpr std::string_view SECRET_PREFIXES[] = {
    "sk-",         "sk_",    "rk_",  "whsec_", "ghp_", "gho_",  "ghs_", "ghu_",
    "github_pat_", "glpat-", "xox",  "xapp-",  "AKIA", "ASIA",  "AIza", "ya29.",
    "eyJ",         "hf_",    "gsk_", "xai-",   "SG.",  "shpat_"};

/// "incorrect." or "Authentication", as opposed to "hunter2".
inline bool is_plain_word(std::string_view word) {
  if (word.ends_with('.')) word.remove_suffix(1);
  return word.empty() || (is_letter(word[0]) && std::ranges::all_of(word.substr(1), is_lower));
}

inline bool is_secret_name(std::string_view name) {
  std::string folded;
  for (const char c : name.substr(name.size() > 20 ? name.size() - 20 : 0)) {
    if (is_alnum(c)) folded += to_lower(c);
  }
  return std::ranges::any_of(SECRET_NAMES,
                             [&](std::string_view end) { return folded.ends_with(end); });
}

/// Fifteen or sixteen digits with a card network's first digit and a valid Luhn sum.
constexpr bool is_card_number(std::string_view word) noexcept {
  if (word.size() < 15 || word.size() > 16 || word[0] < '3' || word[0] > '6') return false;
  int sum = 0;
  for (std::size_t i = 0; i < word.size(); ++i) {
    if (!is_digit(word[i])) return false;
    const int term = (word[i] - '0') * ((word.size() - i) % 2 == 0 ? 2 : 1);
    sum += term / 10 + term % 10;
  }
  return sum % 10 == 0;
}

/// Long, and with both digits and letters.
inline bool looks_random(std::string_view word) {
  return word.size() >= 16 && std::ranges::any_of(word, is_digit) &&
         std::ranges::count_if(word, is_letter) > 1;
}

inline bool has_secret_prefix(std::string_view text) {
  return std::ranges::any_of(SECRET_PREFIXES,
                             [&](std::string_view prefix) { return text.starts_with(prefix); });
}

}  // namespace deadletter::detail
