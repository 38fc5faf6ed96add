#pragma once

// What marks a piece of text as a credential, in whatever encoding it is written.

#include <deadletter/detail/scrub/encodings.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace deadletter::detail {

/// A name is "telling", and marks a secret, if it ends with one of these and with no harmless one.
inline constexpr std::string_view secret_names =
    "apikey accesskey secretkey privatekey subscriptionkey accountkey signingkey encryptionkey"
    " masterkey licensekey authkey appkey sharedkey keybase apikeys token jwt secret secrets"
    " password passwords passwd pwd passphrase passcode passwordconfirmation passwordhash cookie"
    " authorization sessionid signature credential credentials cardnumber cvc cvv";
inline constexpr std::string_view harmless_names =
    "pagetoken nexttoken continuationtoken paginationtoken cursortoken synctoken resumetoken"
    " skiptoken maxtoken totaltoken unexpectedtoken idempotencytoken idempotencykey";

/// Words which show that "password: is too short" is a message, with no secret to mask.
inline constexpr std::string_view complaints =
    "must should cannot can required missing invalid incorrect expired revoked empty blank not too"
    " malformed mismatch failed denied rejected unknown unauthorized expected least needs match"
    " null nil none undefined true false";
inline constexpr std::string_view grammar =
    "is was are has have does doesn did may no a an the this that your for and or in at to of on"
    " with from please ensure field value string length minimum password token signature flag";

/// A long word is secret if it starts with one of these.
inline constexpr std::string_view secret_prefixes[] = {
    "sk-",  "sk_",  "rk_",         "whsec_", "ghp_", "gho_",  "ghs_",
    "ghu_", "hf_",  "github_pat_", "glpat-", "xox",  "xapp-", "AKIA",
    "ASIA", "AIza", "ya29.",       "gsk_",   "xai-", "SG.",   "shpat_"};

/// How a value without quotes is read. A `phrase` may be a message, and `prose` is likely to be
/// one. An `element` and its `data` are XML, and after `never` only a quoted value counts.
enum class Bare : char { word, phrase, prose, line, element, data, never };

/// What joins a name to its value, as patterns for `skip_like`. The first that fits is used.
inline constexpr std::pair<std::string_view, Bare> joins[] = {
    {"\"?]? => ", Bare::phrase},  {"\"? -> ", Bare::phrase},       {"\"?]? :?==? ", Bare::word},
    {": |-?\r?\n~", Bare::line},  {": >-?\r?\n~", Bare::line},     {"\"?]? :~", Bare::phrase},
    {"\"\r?\n\r?\n", Bare::line}, {"\"?>~<![cdata[", Bare::data},  {"\"?>\r?\n~", Bare::element},
    {"\"?>", Bare::element},      {R"("?_*="%">)", Bare::element}, {"\";s:*:", Bare::never},
    {"(", Bare::never},           {"_is:?_", Bare::prose},         {"_was_", Bare::prose},
    {"_", Bare::prose},
};

/// Patterns that lead from a name to its value, as in {"name":"password","value":"x"}.
inline constexpr std::string_view value_fields[] = {"\"?,?~\"?value", R"("_*="%"_value)",
                                                    "</*>~<value", "</key>~<string"};

/// These stand before a quoted value, as in b'x', Some("x"), string(1) "x" and []string{"x"}.
inline constexpr std::string_view wrappers[] = {"\"\"", "~b?u?r?", "*(", "~*(*) ", "[]*{"};

constexpr bool is_scheme(std::string_view word) { return is_one_of(word, {"bearer", "basic"}); }
constexpr std::string_view peek(std::string_view text, auto fits) { return take_while(text, fits); }

/// Whether the letters of `name` end with a word of the list or, if `whole`, are one.
inline bool is_listed(std::string_view name, std::string_view list, bool whole = true) {
  std::string letters;
  for (const char c : name.substr(name.size() > 24 ? name.size() - 24 : 0)) {
    if (is_letter(c)) letters += to_lower(c);
  }
  while (!list.empty()) {
    const std::string_view word = take_until(list, ' ');
    if (whole ? letters == word : letters.ends_with(word)) return true;
  }
  return false;
}

/// The "pass" of "db_pass".
constexpr std::string_view last_part(std::string_view name) noexcept {
  std::size_t start = name.size();
  while (start > 0 && is_alnum(name[start - 1])) --start;
  return name.substr(start);
}

inline bool is_telling(std::string_view name, bool in_query) {
  // A table of how the names end spares most words a search of the list.
  static constexpr auto endings = [] {
    struct {
      bool known[32][32];
    } table{};
    for (std::string_view list = secret_names; !list.empty();) {
      const std::string_view word = take_until(list, ' ');
      table.known[word[word.size() - 2] & 31][word.back() & 31] = true;
    }
    return table;
  }();
  while (!name.empty() && !is_letter(name.back())) name.remove_suffix(1);  // as in "password2"
  const bool may_be_listed =
      name.size() > 2 && endings.known[name[name.size() - 2] & 31][name.back() & 31];
  return (may_be_listed && is_listed(name, secret_names, false)) || name.ends_with("_KEY") ||
         is_one_of(last_part(name), {"pass", "auth", "pw"}) ||
         (in_query && is_one_of(name, {"key", "sig", "appid"}));
}

constexpr bool names_an_id(std::string_view name) noexcept {
  return name.ends_with("Id") || is_one_of(last_part(name), {"id", "request", "trace", "model"});
}

/// Long, with both digits and letters, and no timestamp.
constexpr bool looks_random(std::string_view word) noexcept {
  return word.size() >= 16 && word.find_first_of("0123456789") != npos &&
         word.find_first_not_of("0123456789-_TZ") != npos;
}

/// "incorrect." or "Authentication", as opposed to "hunter2".
constexpr bool is_plain_word(std::string_view word) noexcept {
  if (word.empty() || word.size() > 15 || !is_letter(word[0])) return false;
  word.remove_prefix(1);
  take_while(word, is_lower);
  return word.empty() || word == "." || word == "=";
}

/// Whether a phrase says what is wrong with a value, as "is too short" does.
inline bool is_complaint(std::string_view text) {
  for (int count = 0; count < 8 && text.size() < 256; ++count) {
    const std::string_view word =
        take_while(text, [](char c) { return !is_space(c) && !is_in(c, "'\"\\,;&%+"); });
    const bool plain = is_plain_word(word);
    if (plain && is_listed(word, complaints)) return true;
    if (count == 0 && !(plain && is_listed(word, grammar))) return false;
    if (!skip_like(text, "\"?t?,?_")) return false;
  }
  return false;
}

/// Whether the word `first`, after a name and a colon, starts a message or is itself a name.
inline bool opens_message(std::string_view name, std::string_view first, std::string_view after) {
  if (first.ends_with(':')) return first.size() < 32 && first.find_first_of("0123456789") == npos;
  if (!is_plain_word(first) || is_scheme(first)) return false;
  if (is_listed(first, complaints)) return true;
  const std::string_view second = skip_like(after, "_") ? take_while(after, is_name_char) : "";
  if (second.empty() || is_in(first_symbol(after).c, "=:")) return false;
  // People choose words for passwords, but "token: connection refused" has no token in it.
  bool is_code = is_listed(name, "token key signature credentials auth", false);
  for (const char* word : {"invalid", "missing", "expired", "bad", "wrong", "weak", "incorrect"}) {
    is_code = is_code || ifind(name, word) != npos;
  }
  const bool is_subject = is_lower(first[0]) && is_listed(second, "is was for");
  return is_listed(first, grammar) || (is_code && !is_subject);
}

/// "password hunter2" and "Bearer a1b2" have a secret, and "password reset" has none.
inline bool is_secret_in_prose(std::string_view word) {
  return word.size() >= 4 && !is_plain_word(word) &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-/.:(") != npos;
}

/// A passphrase goes on past its first `size` bytes until grammar or the next name ends it.
inline std::size_t passphrase_size(std::string_view text, std::size_t size) {
  for (auto rest = text.substr(size); skip_like(rest, "_"); size = text.size() - rest.size()) {
    const std::string_view word = take_while(rest, is_alnum);
    if (word.empty() || is_in(first_symbol(rest).c, "=:_-")) break;
    if (is_listed(word, grammar) || is_listed(word, complaints)) break;
  }
  return size;
}

/// The size of the key in a well-known format that starts the text, or 0.
constexpr std::size_t known_key_size(std::string_view text) noexcept {
  const bool is_json = text.starts_with("eyJ");  // a JWT has dots, and a page cursor has none
  bool known = is_json;
  for (const std::string_view prefix : secret_prefixes) {
    known = known || (text[0] == prefix[0] && text.starts_with(prefix));
  }
  if (!known) return 0;
  const auto key = take_while(text, [](char c) { return is_name_char(c) || c == '.'; });
  return key.size() >= 12 && (!is_json || key.find('.') < key.size() - 1) ? key.size() : 0;
}

/// The size of the card number that starts the text, or 0. One long number in ten has a valid Luhn
/// sum, so it must also have a network's prefix and length. Rare lengths need groups or a cue.
inline std::size_t card_size(std::string_view text, std::string_view previous) {
  if (text[0] < '2' || text[0] > '6') return 0;
  bool cue = ifind(previous, "card") != npos || is_one_of(previous, {"pan", "number"});
  std::string digits;
  for (std::string_view rest = text;;) {
    const std::string_view group = take_while(rest, is_digit);
    cue = cue || !digits.empty();
    if (group.size() < 3 || digits.size() + group.size() > 19) return 0;
    digits += group;
    int sum = 0;
    for (std::size_t i = 0; i < digits.size(); ++i) {
      const int term = (digits[i] - '0') * ((digits.size() - i) % 2 == 0 ? 2 : 1);
      sum += term / 10 + term % 10;
    }
    const std::size_t size = digits.size();
    const bool usual = size == 16 || (size == 15 && digits[0] == '3' && is_in(digits[1], "47")) ||
                       (size == 14 && digits[0] == '3' && is_in(digits[1], "0689"));
    const bool issued = digits[0] > '2' || is_in(digits[1], "234567");
    const bool ends = !is_alnum(first_symbol(rest).c);
    if (sum % 10 == 0 && issued && ends && (usual || (cue && size > 12))) {
      return text.size() - rest.size();
    }
    if (group.size() < 4 || group.size() > 6 || !(skip_like(rest, "_") || skip(rest, "-"))) {
      return 0;
    }
  }
}

}  // namespace deadletter::detail
