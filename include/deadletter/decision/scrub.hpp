#pragma once

#include <deadletter/decision/text.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace deadletter {

namespace detail {

/// A value is secret if its name, in lower case and without '_' or '-', ends with one of these.
inline constexpr std::string_view SECRET_NAMES[] = {
    "apikey",     "accesskey",  "secretkey",     "privatekey", "subscriptionkey",
    "accountkey", "token",      "secret",        "password",   "passwd",
    "pwd",        "passphrase", "authorization", "cookie",     "signature",
    "credential", "credentials"};

/// A long word is secret if it starts with one of these.
inline constexpr std::string_view SECRET_PREFIXES[] = {
    "sk-",         "sk_",    "rk_",  "whsec_", "ghp_", "gho_",  "ghs_", "ghu_",
    "github_pat_", "glpat-", "xox",  "xapp-",  "AKIA", "ASIA",  "AIza", "ya29.",
    "eyJ",         "hf_",    "gsk_", "xai-",   "SG.",  "shpat_"};

constexpr bool is_name_char(char c) noexcept { return is_alnum(c) || c == '_' || c == '-'; }
constexpr bool is_token_char(char c) noexcept { return is_name_char(c) || c == '.'; }
constexpr bool is_quote(char c) noexcept { return c == '"' || c == '\''; }
constexpr bool is_bare_value_char(char c) noexcept {
  return !is_space(c) && !is_quote(c) && std::string_view{"\\&,;<>(){}[]"}.find(c) == npos;
}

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

/// Copies text, masking each credential. It only ever replaces the inside of a value, so JSON stays
/// JSON.
class Scrubber {
 public:
  explicit Scrubber(std::string_view text) : rest_(text) { out_.reserve(text.size()); }

  std::string run() && {
    while (!rest_.empty()) {
      if (rest_.starts_with(MASK)) {
        copy(MASK.size());
      } else if (rest_.starts_with("-----BEGIN ") &&
                 rest_.substr(0, 40).find("PRIVATE KEY") != npos) {
        mask(quoted_size("\\\""));
      } else if (is_alnum(rest_[0])) {
        word();
      } else if (rest_.starts_with("://")) {
        url_password();
      } else {
        copy(rest_.starts_with("\\u") ? 6
             : rest_[0] == '\\'       ? 2
                                      : 1);  // the 'n' of "\n" is not part of the next word
      }
    }
    return std::move(out_);
  }

 private:
  static constexpr std::string_view MASK = "[redacted]";
  static constexpr std::size_t MIN_TOKEN_SIZE = 12;

  [[nodiscard]] std::string_view ahead(std::predicate<char> auto wanted,
                                       std::size_t from = 0) const {
    std::string_view text = rest_.substr(std::min(from, rest_.size()));
    return take_while(text, wanted);
  }

  void copy(std::size_t size) {
    out_ += rest_.substr(0, size);
    rest_.remove_prefix(std::min(size, rest_.size()));
  }

  void mask(std::size_t size) {
    if (size > 0) out_ += MASK;
    rest_.remove_prefix(size);
  }

  void word() {
    const std::string_view name = ahead(is_name_char);
    const bool announced = words_since_cue_ < 4 && name.size() >= 16 &&
                           std::ranges::any_of(name, is_digit) &&
                           std::ranges::count_if(name, is_letter) > 1;
    std::string_view start = rest_.substr(0, MIN_TOKEN_SIZE);
    const auto starts = [&](std::string_view prefix) { return rest_.starts_with(prefix); };
    if (announced || (take_while(start, is_token_char).size() == MIN_TOKEN_SIZE &&
                      std::ranges::any_of(SECRET_PREFIXES, starts))) {
      return mask(ahead(is_token_char).size());
    }
    const bool in_query = out_.ends_with('?') || out_.ends_with('&');
    const bool is_value = out_.ends_with('"') && rest_.substr(name.size()).starts_with('"');
    copy(name.size());
    // Prose such as "Incorrect API key provided: ...".
    words_since_cue_ =
        !is_value && is_one_of(name, {"key", "token", "secret"}) ? 0 : words_since_cue_ + 1;

    if (is_one_of(name, {"password", "passphrase"}) && rest_.starts_with(" is ")) {
      copy(4);
      const std::string_view next = ahead(is_bare_value_char);
      if (!is_plain_word(next)) mask(next.size());
    } else if (has_value() && (is_secret_name(name) || is_one_of(name, {"pass", "auth"}) ||
                               (in_query && is_one_of(name, {"key", "sig", "appid"})))) {
      assigned_value(name);
    } else if (is_one_of(name, {"bearer", "basic"}) && rest_.starts_with(' ')) {
      const std::string_view token = ahead(is_bare_value_char, 1);
      copy(1);
      if (token.size() >= 8 && !is_plain_word(token)) mask(token.size());
    } else if (name.starts_with("bot") && is_digit(name.back()) && rest_.starts_with(':')) {
      copy(1);  // Telegram puts its token in the path: /bot123:TOKEN/
      mask(ahead(is_name_char).size());
    }
  }

  /// A quote with the backslashes that escape it, or nothing.
  [[nodiscard]] std::string_view next_quote() const {
    const std::size_t end = ahead([](char c) { return c == '\\'; }).size();
    const bool quoted = end < rest_.size() && is_quote(rest_[end]) && (end == 0 || end % 2 == 1);
    return rest_.substr(0, quoted ? end + 1 : 0);
  }

  /// Whether the text is JSON, and the output so far ends inside one of its strings.
  bool in_json_string() {
    for (; examined_ < out_.size(); examined_ += out_[examined_] == '\\' ? 2U : 1U) {
      if (out_[examined_] == '"') in_string_ = !in_string_;
    }
    return is_json_ && in_string_;
  }

  [[nodiscard]] std::size_t sign_position() const {
    const std::size_t quote = next_quote().size();
    return quote + ahead(is_space, quote).size();
  }

  [[nodiscard]] bool has_value() const {
    const std::size_t sign = sign_position();
    return sign < rest_.size() && (rest_[sign] == ':' || rest_[sign] == '=');
  }

  /// `name=value`, `Name: value` or `"name": "value"`, escaped to any depth.
  void assigned_value(std::string_view name) {
    const std::string_view name_quote = next_quote();
    const std::size_t sign = sign_position();
    const bool prose = name_quote.empty() && rest_[sign] == ':' && iequals(name, "token");
    copy(sign + 1);
    copy(ahead(is_space).size());
    if (rest_.starts_with(MASK)) return;
    copy(ahead([](char c) { return is_space(c) || c == '['; }).size());

    if (const std::string_view quote = next_quote(); !quote.empty()) {
      if (quote == "\"" && in_json_string()) return;  // it ends the string that holds the name
      copy(quote.size());
      return mask(quoted_size(quote));
    }
    if (!name_quote.empty()) {
      if (rest_.empty() || !is_digit(rest_[0])) return;
      out_ += name_quote;
      mask(ahead(is_bare_value_char).size());
      out_ += name_quote;
    } else if (ifind(name, "authorization") != npos || ifind(name, "cookie") != npos) {
      mask(
          ahead([](char c) { return c != '\n' && c != '\r' && c != '\\' && !is_quote(c); }).size());
    } else if (const std::size_t size = ahead(is_bare_value_char).size();
               !prose || size >= MIN_TOKEN_SIZE) {
      mask(size);  // but "Unexpected token: <" is no secret
    }
  }

  /// How far it is to the closing `quote`, or to the end of the string that holds it.
  [[nodiscard]] std::size_t quoted_size(std::string_view quote) const {
    std::size_t size = 0;
    while (size < rest_.size() && rest_[size] != '"' && !rest_.substr(size).starts_with(quote)) {
      size += rest_[size] == '\\' ? 2U : 1U;
    }
    return std::min(size, rest_.size());
  }

  /// scheme://user:password@host
  void url_password() {
    copy(3);
    const std::string_view authority =
        ahead([](char c) { return !is_space(c) && c != '/' && c != '"' && c != '\\'; });
    const std::size_t at = authority.rfind('@');
    if (at == npos) return;
    const std::size_t user = authority.find(':') < at ? authority.find(':') + 1 : 0;
    copy(user);
    mask(at - user);
  }

  std::string_view rest_;
  std::string out_;
  std::size_t words_since_cue_ = 4;
  bool is_json_ = trim(rest_).substr(0, 1).find_first_of("{[\"") != npos;
  std::size_t examined_ = 0;
  bool in_string_ = false;
};

}  // namespace detail

/// The text with its credentials masked: values under telling names, passwords in URLs, bearer
/// tokens, private keys and well-known key formats. A secret with none of these marks is not found.
[[nodiscard]] inline std::string scrub(std::string_view text) {
  return detail::Scrubber{text}.run();
}

}  // namespace deadletter
