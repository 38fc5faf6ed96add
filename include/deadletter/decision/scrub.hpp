#pragma once

#include <deadletter/decision/secrets.hpp>
#include <deadletter/decision/text.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

namespace deadletter {

namespace detail {

/// What stands in place of a credential.
inline constexpr std::string_view MASK = "[redacted]";

constexpr bool is_name_char(char c) noexcept { return is_alnum(c) || c == '_' || c == '-'; }
constexpr bool is_token_char(char c) noexcept { return is_name_char(c) || c == '.'; }
constexpr bool is_quote(char c) noexcept { return c == '"' || c == '\''; }
constexpr bool is_bare_value_char(char c) noexcept {
  return !is_space(c) && !is_quote(c) && std::string_view{"\\&,;<>(){}[]"}.find(c) == npos;
}

constexpr bool looks_like_json(std::string_view text) noexcept {
  skip(text, BYTE_ORDER_MARK);
  text = trim(text);
  return text.substr(0, 1).find_first_of("{[\"") == 0 ||
         text.find_first_not_of("0123456789+-.eE") == npos;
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
        copy_character();
      }
    }
    return std::move(out_);
  }

 private:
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

  /// An escape goes whole: the 'n' of "\n" is not part of the next word.
  void copy_character() { copy(rest_.starts_with("\\u") ? 6 : rest_[0] == '\\' ? 2 : 1); }

  void mask(std::size_t size) {
    if (size > 0) out_ += MASK;
    rest_.remove_prefix(size);
  }

  void word() {
    const std::string_view name = ahead(is_name_char);
    std::string_view start = rest_.substr(0, MIN_TOKEN_SIZE);
    if ((cue_reach_ > 0 && looks_random(name)) ||
        (take_while(start, is_token_char).size() == MIN_TOKEN_SIZE && has_secret_prefix(rest_))) {
      return mask(ahead(is_token_char).size());
    }
    if (is_card_number(name) && (!is_json_ || in_json_string())) return mask(name.size());

    const std::size_t before = out_.size();
    copy(name.size());
    // Prose such as "Incorrect API key provided: ...". As a JSON name, it reaches only its own
    // value.
    cue_reach_ = is_one_of(name, {"key", "token", "secret"})
                     ? (rest_.starts_with('"') ? 1 : 10)
                     : cue_reach_ - (cue_reach_ > 0 ? 1 : 0);
    after_word(name, std::string_view{out_}.substr(0, before));
  }

  /// Masks what follows a word that announces a secret. `before` is valid until something is
  /// copied.
  void after_word(std::string_view name, std::string_view before) {
    const bool in_query = before.ends_with('?') || before.ends_with('&');
    const bool is_flag = before.ends_with("--") || (before.ends_with(" -") && name == "u");
    if (const std::size_t separator = separator_size(before); separator > 0) {
      if (is_secret_name(name) || is_one_of(name, {"pass", "auth"}) ||
          (in_query && is_one_of(name, {"key", "sig", "appid"}))) {
        assigned_value(name, separator);
      } else if (name.starts_with("bot") && is_digit(name.back()) && rest_.starts_with(':')) {
        copy(1);  // Telegram puts its token in the path: /bot123:TOKEN/
        mask(ahead(is_name_char).size());
      }
    } else if ((name == "hooks" && skip_over(".slack.com/services/")) ||
               (is_flag && (name == "u" || is_secret_name(name)) && skip_over(" "))) {
      mask(ahead(is_bare_value_char).size());
    } else if ((is_one_of(name, {"password", "passphrase"}) && skip_over(" is ")) ||
               (is_one_of(name, {"bearer", "basic"}) && skip_over(" "))) {
      const std::string_view next = ahead(is_bare_value_char);
      if (next.size() >= 4 && !is_plain_word(next)) mask(next.size());
    }
  }

  bool skip_over(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    copy(text.size());
    return true;
  }

  /// A quote with the backslashes that escape it, or nothing.
  [[nodiscard]] std::string_view next_quote() const {
    const std::size_t end = ahead([](char c) { return c == '\\'; }).size();
    const bool quoted =
        end < rest_.size() && is_quote(rest_[end]) && (end == 0 || end % 2 == 1) && end < 16;
    return rest_.substr(0, quoted ? end + 1 : 0);
  }

  /// Whether the text is JSON, and the output so far ends inside one of its strings.
  bool in_json_string() {
    for (; examined_ < out_.size(); examined_ += out_[examined_] == '\\' ? 2U : 1U) {
      if (out_[examined_] == '"') in_string_ = !in_string_;
    }
    return is_json_ && in_string_;
  }

  /// The size of what joins a name to its value, or 0: `=`, `": `, `%3D`, the comma of
  /// ("name", "value"), or the middle of {"name": "x", "value": "y"}.
  [[nodiscard]] std::size_t separator_size(std::string_view before) const {
    const std::string_view quote = next_quote();
    std::string_view text = rest_.substr(quote.size());
    take_while(text, is_space);
    bool joined = skip(text, ":") || skip(text, "=") || skip(text, "%3D");
    if (!joined && !quote.empty() && before.ends_with(quote) && skip(text, ",")) {
      take_while(text, is_space);
      before.remove_suffix(quote.size());
      joined = before.ends_with('(') || before.ends_with("[[") || before.ends_with("],[") ||
               (skip(text, quote) && skip(text, "value") && skip(text, quote) && skip(text, ":"));
    }
    return joined ? rest_.size() - text.size() : 0;
  }

  /// The value may be quoted, and escaped to any depth.
  void assigned_value(std::string_view name, std::size_t separator) {
    const std::string_view name_quote = next_quote();
    const bool prose = rest_.starts_with(':') && iequals(name, "token");
    copy(separator);
    copy(ahead(is_space).size());
    if (rest_.starts_with(MASK)) return;
    if (!name_quote.empty() && (rest_.starts_with('{') || rest_.starts_with('['))) {
      return container(name_quote);
    }
    skip_over("[");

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

  /// Masks every string value in an object or a list.
  void container(std::string_view quote) {
    for (int depth = 0; !rest_.empty();) {
      if (skip_over(quote)) {
        const std::size_t size = quoted_size(quote);
        std::string_view after = rest_.substr(size);
        const bool is_name =
            skip(after, quote) && (take_while(after, is_space), after.starts_with(':'));
        is_name ? copy(size) : mask(size);
        if (!skip_over(quote)) return;
        continue;
      }
      const char c = rest_[0];
      if (c == '"') return;  // the end of the string that holds the container
      copy_character();
      if (c == '{' || c == '[') ++depth;
      if ((c == '}' || c == ']') && --depth == 0) return;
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
    constexpr std::size_t max_size = 2048;
    std::string_view start = rest_.substr(0, max_size);
    const auto in_url = [](char c) { return !is_space(c) && c != '"' && c != '\\'; };
    const std::string_view url = take_while(start, in_url);
    const std::size_t slash = url.find('/');
    const std::size_t colon = url.find(':');
    // A password may hold a '/' that nobody escaped, but what follows a port is a path.
    const bool has_password =
        colon < slash && !std::ranges::all_of(url.substr(colon + 1, slash - colon - 1), is_digit);
    const std::size_t at =
        url.substr(0, has_password ? url.find('/', url.find('@')) : slash).rfind('@');
    if (at == npos) return;
    const std::size_t user = colon < at ? colon + 1 : 0;
    copy(user);
    mask(at - user);
  }

  std::string_view rest_;
  std::string out_;
  int cue_reach_ = 0;  // how many more words may be the secret that prose has announced
  bool is_json_ = looks_like_json(rest_);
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
