#pragma once

// Walks through text, and masks each credential that it finds.

#include <deadletter/detail/scrub/secrets.hpp>
#include <deadletter/detail/text.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace deadletter::detail {

/// What stands in place of a credential.
inline constexpr std::string_view redacted = "[redacted]";

/// No rule needs more than this much of what follows a secret's start to recognise it.
inline constexpr std::size_t scrub_reach = 4096;

/// All JSON passes this test, and little else does.
constexpr bool may_be_json(std::string_view text) noexcept {
  constexpr std::string_view syntax = ":,{}[] 0123456789+-.Etruefalsn\n\r\t\xEF\xBB\xBF";
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '\\' ? 2U : 1U) {
    if (text[i] == '"') in_string = !in_string;
    if (!in_string && text[i] != '"' && !is_in(text[i], syntax)) return false;
  }
  return true;
}

/// The letter of the flag that gives this command its password, or zero.
constexpr char password_flag_of(std::string_view previous, std::string_view command) noexcept {
  if (command == "redis-cli") return 'a';
  const bool logs_in = command == "login" && is_one_of(previous, {"docker", "podman"});
  return logs_in || is_one_of(command, {"mysql", "mysqldump", "mariadb", "mongosh", "sshpass"})
             ? 'p'
             : '\0';
}

/// One pass over a text. It only ever replaces the inside of a value, so JSON stays JSON.
class Scrubber {
 public:
  explicit Scrubber(std::string_view text) : text_(text) {}

  std::string run() && {
    while (!rest_.empty()) {
      if (skip(rest_, redacted)) continue;
      const auto [c, size] = first_symbol(rest_);
      if (is_alnum(rest_[0])) {
        word();
      } else if (rest_.starts_with("-----BEGIN") && rest_.substr(0, 40).find("PRIVATE") != npos) {
        mask(size_until([](Symbol s, auto) { return s.c == '"'; }));
      } else if (c == ':' && skip_like(rest_, "://")) {
        url_password(size);
      } else if (c == ':' && starts_like(rest_, ":*@tcp(")) {  // Go's MySQL address has no scheme
        rest_.remove_prefix(size);
        mask_until("@");
      } else {
        if (c == '\n') password_flag_ = '\0';
        if (!is_space(c) && c != '+') gap_ += is_quote(c) ? '"' : c;
        rest_.remove_prefix(size);
      }
    }
    out_ += text_.substr(copied_);
    return std::move(out_);
  }

 private:
  std::size_t position() const { return text_.size() - rest_.size(); }

  /// Replaces the next `size` bytes, unless they are already a mask, which would grow each pass.
  void mask(std::size_t size, std::string_view quote = "") {
    if (size == 0 || (size <= redacted.size() && rest_.starts_with(redacted))) return;
    out_.append(text_.substr(copied_, position() - copied_)).append(quote).append(redacted) +=
        quote;
    rest_.remove_prefix(size);
    copied_ = position();
  }

  bool outside_json_string() {
    for (; is_json_ && examined_ < position(); examined_ += text_[examined_] == '\\' ? 2U : 1U) {
      if (text_[examined_] == '"') in_string_ = !in_string_;
    }
    return is_json_ && !in_string_;
  }

  /// The distance to the first symbol for which `ends(symbol, rest)` holds, or to a JSON quote.
  std::size_t size_until(auto ends) const {
    std::string_view text = rest_;
    while (!text.empty() && !(is_json_ && text[0] == '"')) {
      const Symbol symbol = first_symbol(text);
      if (ends(symbol, text.substr(symbol.size))) break;
      text.remove_prefix(symbol.size);
    }
    return rest_.size() - text.size();
  }

  /// The size of an unquoted value. It runs past punctuation, unless no word or a new name follows.
  /// It also runs past anything percent-encoded more deeply than its '=' or ':', of `join` bytes.
  std::size_t word_size(std::size_t join = 1) const {
    return size_until([join](Symbol s, std::string_view after) {
      if (s.size > join && *(after.data() - s.size) == '%') return false;
      if (!is_in(s.c, "&,;<>)]}")) return is_space(s.c) || is_quote(s.c);
      return take_while(after, is_name_char).empty() || is_in(first_symbol(after).c, "=:>[");
    });
  }

  /// Masks the next word if it is a secret, or else any value that the word introduces.
  void word() {
    const bool is_flag = text_.substr(0, position()).ends_with('-');
    const std::string_view name = peek(rest_, is_name_char);
    const std::string_view previous = std::exchange(previous_, name);
    const bool is_id = names_an_id(previous) || name.starts_with("req_");
    cue_ = is_id || cue_ == 0 ? 0 : cue_ - 1;
    if (is_flag && !gap_.ends_with("--") && name[0] == password_flag_) {
      password_flag_ = '\0';
      rest_.remove_prefix(1);
      skip_like(rest_, " \"?");
      return mask(rest_.starts_with('-') || outside_json_string() ? 0 : word_size());
    }
    if (const char flag = password_flag_of(previous, name)) password_flag_ = flag;
    if (const std::size_t size = known_key_size(rest_)) return mask(size);
    if (cue_ > 0 && looks_random(name)) return mask(name.size());
    const bool is_fraction = gap_ == "." && !previous.empty() && is_digit(previous.back());
    if (const std::size_t size = is_id || is_fraction ? 0 : card_size(rest_, previous)) {
      if (size > peek(rest_, is_digit).size() || !outside_json_string()) return mask(size);
    }
    rest_.remove_prefix(name.size());
    if (name.size() > 1 || is_flag) after_word(name, previous, is_flag);
    if (name != "b") gap_.clear();  // Python puts this letter before a quote
  }

  /// Masks what follows a word that announces a secret.
  void after_word(std::string_view name, std::string_view previous, bool is_flag) {
    if (is_scheme(name) && skip_like(rest_, "_")) return value(name, Bare::prose, "");
    if ((name == "hooks" && skip_like(rest_, ".slack.com/services/")) ||
        (name.starts_with("discord") && skip_like(rest_, ".com/api/webhooks/*/")) ||
        (is_flag && name == "u" && skip_like(rest_, "_")) ||
        (is_flag && name == "user" && !starts_like(rest_, "\"") && skip_like(rest_, "=? \"?*:"))) {
      return value("", Bare::word, "");
    }
    if (name.starts_with("bot") && is_digit(name.back()) && skip_like(rest_, ":")) {
      return mask(peek(rest_, is_name_char).size());  // Telegram puts its token in the path
    }
    // In prose a name has two words, and its secret may come later: "API key provided: ...".
    const bool is_noun = is_one_of(name, {"key", "token", "secret"});
    if (is_noun && gap_.empty() && !previous.empty()) {
      name = text_.substr(0, position())
                 .substr(static_cast<std::size_t>(previous.data() - text_.data()));
    }
    const bool in_query = gap_.ends_with('?') || gap_.ends_with('&');
    const bool telling = is_telling(name, in_query);
    if ((!telling && !is_noun) || is_listed(name, harmless_names, false)) return;
    if (is_noun) cue_ = starts_like(rest_, "\"") ? 2 : 11;
    if (telling) join(name, is_flag);
  }

  /// Steps over what joins a telling name to its value, and masks the value.
  void join(std::string_view name, bool is_flag) {
    for (const std::string_view field : value_fields) {
      std::string_view after = rest_;
      if (skip_like(after, field) && is_in(first_symbol(after).c, "\"':=>")) rest_ = after;
    }
    const std::string_view start = rest_;
    const bool is_pair = gap_.ends_with("(\"") || gap_.ends_with("[[\"") || gap_.ends_with("],[\"");
    if ((is_pair || is_flag) && skip_like(rest_, "\",")) return value(name, Bare::never, start);
    if (is_flag && starts_like(rest_, "_--")) return;
    if (is_flag && skip_like(rest_, "_ ")) return value("", Bare::phrase, start);
    for (const auto& [pattern, bare] : joins) {
      if (bare == Bare::element && gap_.ends_with("</")) continue;
      if (skip_like(rest_, pattern)) return value(name, bare, start);
    }
  }

  /// Masks the value that comes next. `joined` is the text from the end of its name, and
  /// the name of a command-line flag is passed as empty.
  void value(std::string_view name, Bare bare, std::string_view joined) {
    const Symbol joint = first_symbol(joined);
    const std::string_view quote = joined.substr(0, is_quote(joint.c) ? joint.size : 0);
    const char lead = first_symbol(rest_).c;
    if (bare == Bare::line) return mask_until("\r\n");
    // The placeholder in "send <token> first" is no element.
    if (bare == Bare::element) return is_in(lead, " \"'`.,)") ? void() : mask_until("<");
    if (bare == Bare::data) return mask_until("]");
    for (const std::string_view wrapper : wrappers) {
      std::string_view after = rest_;
      if (!skip_like(after, wrapper) || !starts_like(after, "\"")) continue;
      rest_ = after;
      skip_like(after, "\"");
      // In "Password:", the quote closes the string that holds the name.
      if (!quote.empty() || !is_in(first_symbol(after).c, ",:}]) \n")) quoted(false);
      return;
    }
    if (bare == Bare::never || rest_.starts_with(redacted)) return;
    if (bare != Bare::prose && is_in(lead, "[{")) {
      if (!quote.empty() || starts_like(rest_, "[?{?~\"")) return container();
      rest_.remove_prefix(first_symbol(rest_).size);
      return mask_until("]}\n");
    }
    if (bare == Bare::phrase && lead == ':') return;  // as in Token::parse
    if (bare == Bare::prose && !is_listed(name, "password passphrase bearer basic")) return;
    if (quote.empty() && outside_json_string()) return;
    const std::string_view first = rest_.substr(0, word_size(joint.size));
    const bool is_number = first.find_first_not_of("0123456789+-.eE") == npos;
    if (is_number && !quote.empty()) return mask(first.size(), quote);
    if (outside_json_string() || is_one_of(first, {"null", "nil", "none", "true", "false"})) return;
    if (bare == Bare::prose) return mask(is_secret_in_prose(first) ? first.size() : 0);
    if (bare == Bare::phrase && opens_message(name, first, rest_.substr(first.size()))) return;
    if (!is_scheme(first) && !is_listed(name, "authorization cookie", false)) {
      const bool goes_on = !name.empty() && is_plain_word(first);
      return mask(goes_on ? passphrase_size(rest_, first.size()) : first.size());
    }
    bool inner = false;  // a header runs to the end of its line, past quoted parts such as a="b"
    const std::size_t size = size_until([&](Symbol s, std::string_view next) {
      if (s.c == '=' && skip_like(next, "\"") && is_alnum(first_symbol(next).c)) inner = true;
      if (!is_quote(s.c)) return s.c == '\r' || s.c == '\n';
      return !std::exchange(inner, is_alnum(first_symbol(next).c));
    });
    mask(size > first.size() ? size : first.size());
  }

  void mask_until(std::string_view ends) {
    if (outside_json_string()) return;
    const std::size_t size = size_until([ends](Symbol s, auto) { return is_in(s.c, ends); });
    if (!is_complaint(rest_.substr(0, size))) mask(size);
  }

  /// Masks the string that comes next, unless it is a message or, in a container, a name. Returns
  /// whether a container goes on after it.
  bool quoted(bool in_container) {
    const Symbol open = first_symbol(rest_);
    rest_.remove_prefix(open.size);
    if (outside_json_string()) return false;
    // A quote with a longer spelling is escaped, so it is part of the string.
    const auto size =
        size_until([&](Symbol s, auto) { return s.c == open.c && s.size <= open.size; });
    const std::string_view after = rest_.substr(size);
    const bool is_name =
        in_container && (starts_like(after, "\" :") || starts_like(after, "\" =>"));
    if (!is_name && !is_complaint(rest_.substr(0, size))) mask(size);
    if (in_container) rest_ = after;
    return in_container && first_symbol(rest_).size == open.size && skip_like(rest_, "\"");
  }

  /// Masks every string value in an object or a list.
  void container() {
    for (int depth = 0; !rest_.empty();) {
      const auto [c, size] = first_symbol(rest_);
      if (is_quote(c) && !quoted(true)) return;
      if (!is_quote(c)) rest_.remove_prefix(size);
      if (c == '{' || c == '[') ++depth;
      if ((c == '}' || c == ']') && --depth == 0) return;
    }
  }

  /// Masks the password in scheme://user:password@host. The first colon was `join` bytes long.
  void url_password(std::size_t join) {
    std::size_t start = 0;
    std::size_t at = 0;
    bool is_port = true;
    size_until([&](Symbol s, std::string_view after) {
      const std::size_t end = rest_.size() - after.size();
      if (s.size > join && rest_[end - s.size] == '%') s.c = 'x';
      // A password may hold a '/' that nobody escaped, but what follows a port is a path.
      if (s.c == '/' && (is_port || at > start)) return true;
      if (start > 0 && !is_digit(s.c)) is_port = false;
      if (s.c == ':' && start == 0) start = end;
      if (s.c == '@') at = end - s.size;
      return end > scrub_reach || is_space(s.c) || s.c == '"' ||
             (s.c == ':' && starts_like(after, "//"));
    });
    if (start > at) start = 0;
    rest_.remove_prefix(start);
    mask(at - start);
  }

  std::string_view text_;
  std::string_view rest_ = text_;
  std::string out_;
  std::size_t copied_ = 0;     // how much of `text_` has been written to `out_`
  std::string_view previous_;  // the last word
  std::string gap_;            // the punctuation since that word, decoded
  int cue_ = 0;                // how many more words may be the secret that prose has announced
  bool is_json_ = may_be_json(text_);
  std::size_t examined_ = 0;
  bool in_string_ = false;
  char password_flag_ = '\0';  // of the command on this line
};

}  // namespace deadletter::detail
