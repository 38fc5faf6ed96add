#pragma once

// Reads an error's codes and message: which of wording_rules best explains them, and which of the
// signs in sign_wording they show.

#include <deadletter/detail/classify/wording_rules.hpp>
#include <deadletter/detail/classify/words.hpp>
#include <deadletter/detail/wait/durations.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace deadletter::detail {

/// Whether `words` starts with `phrase`.
constexpr bool starts_with_phrase(std::string_view words, std::string_view phrase) noexcept {
  constexpr std::size_t max_gap = 48;
  const std::size_t gap = phrase.find(" *");
  if (!skip(words, phrase.substr(0, gap))) return false;
  return gap == npos || words.find(phrase.substr(gap + 2)) <= max_gap;
}

struct Matches {
  /// The earliest rule in scope, if any.
  const WordingRule* rule = nullptr;
  unsigned signs = sign::none;
  Remedy remedy = Remedy::none;
};

/// The phrases, hashed by their first letters, so that each word tries only a few.
class PhraseIndex {
 public:
  PhraseIndex() {
    for (const SignWording& wording : sign_wording) add(wording.phrases, {.signs = wording.sign});
    for (const WordingRule& rule : wording_rules) add(rule.phrases, {.rule = &rule});
  }

  [[nodiscard]] Matches match(std::string_view words, unsigned status) const noexcept {
    Matches found;
    for (bool at_start = true; words.size() >= key_size; words.remove_prefix(1), at_start = false) {
      for (const auto& [start, phrase, anchored, meaning] : buckets_[bucket(words)]) {
        if (start.size() > words.size() || words[start.size() - 1] != start.back()) continue;
        if (words[start.size() / 2] != start[start.size() / 2]) continue;
        if ((anchored && !at_start) || !words.starts_with(start)) continue;
        if (start.size() < phrase.size() && !starts_with_phrase(words, phrase)) continue;
        found.signs |= meaning.signs;
        const WordingRule* const rule = meaning.rule;
        if (rule == nullptr || !scope::covers(rule->scope, status)) continue;
        if (found.rule == nullptr || rule < found.rule) found.rule = rule;
        if (found.remedy == Remedy::none) found.remedy = rule->remedy;
      }
      take_while(words, [](char c) { return c != ' '; });
    }
    return found;
  }

 private:
  static constexpr std::size_t key_size = 4;
  static constexpr std::size_t bucket_count = 2048;

  struct Entry {
    std::string_view start;  // the phrase up to its gap
    std::string_view phrase;
    bool anchored;
    Matches meaning;
  };

  void add(std::string_view phrases, Matches meaning) {
    while (!phrases.empty()) {
      std::string_view phrase = take_until(phrases, '|');
      const bool anchored = skip(phrase, "^");
      buckets_[bucket(phrase)].push_back(
          {phrase.substr(0, phrase.find(" *")), phrase, anchored, meaning});
    }
  }

  static std::size_t bucket(std::string_view text) noexcept {
    std::uint32_t key = 0;
    std::memcpy(&key, text.data(), key_size);
    return (key * 2654435761U >> 16U) % bucket_count;
  }

  std::array<std::vector<Entry>, bucket_count> buckets_;
};

/// The number that follows the word `label`.
constexpr std::optional<double> number_after(std::string_view words,
                                             std::string_view label) noexcept {
  for (std::size_t at = words.find(label); at != npos; at = words.find(label, at + 1)) {
    std::string_view rest = words.substr(at + label.size());
    if (const std::optional<double> number = take_number(rest)) return number;
  }
  return std::nullopt;
}

/// "Limit 7000, Requested 7895": one request is larger than the whole allowance.
constexpr bool asks_for_more_than_the_limit(std::string_view words) noexcept {
  const auto requested = number_after(words, "quested ");  // a rare letter is found fast
  const double limit = requested ? number_after(words, "limit ").value_or(0) : 0;
  return limit > 0 && requested > limit;
}

/// The status that a message quotes, as in "failed with status code 429", or 0.
inline int quoted_status(std::string_view message) {
  const Words words{message};
  for (const std::string_view label : {"status code ", "status ", "http ", "error ", "code "}) {
    const double number = number_after(words.text(), label).value_or(0);
    if (number < 1000 && is_error_status(static_cast<int>(number))) return static_cast<int>(number);
  }
  return 0;
}

/// Searches the raw text, since here even a mention in a quotation or a URL counts.
constexpr bool mentions_idempotency(std::string_view text) noexcept {
  return text.find("dempoten") != npos || text.find("DEMPOTEN") != npos;
}

inline Matches match_phrases(std::string_view text, unsigned status = scope::no_status) {
  if (text.empty()) return {};
  static const PhraseIndex index;
  static constexpr WordingRule oversized{Strength::decisive, &error_class::invalid_request, 0, ""};
  const Words words{text};
  Matches found = index.match(words.text(), status);
  if (asks_for_more_than_the_limit(words.text())) found.rule = &oversized;
  if (mentions_idempotency(text)) found.signs |= sign::key_used;
  return found;
}

/// Weighs an error's texts. Give it the innermost code first and the message last.
class Wording {
 public:
  explicit Wording(unsigned scope) noexcept : scope_(scope) {}

  /// A code is chosen on purpose, so the rules for a 500 apply to it under the other 5xx too.
  void read_code(std::string_view code) {
    code_signs_ |= read(code, scope_ == scope::gateway ? scope_ | scope::server : scope_);
  }
  void read_message(std::string_view message) { read(message, scope_); }

  /// Lets the words overrule the class that a number gave.
  void apply(Classification& result) const {
    if (best_ == nullptr) return;
    result.error_class = *best_->error_class;
    // A quota that says when it renews is a rate limit.
    if (result.error_class == error_class::quota_exhausted && result.wait &&
        !is_at_least(Strength::decisive)) {
      result.error_class = error_class::rate_limited;
    }
    const bool futile = remedy_ == Remedy::refresh_token && shows(sign::bad_grant);
    if (!futile && PERMANENT_ERROR_CLASSES.contains(result.error_class)) result.remedy = remedy_;
  }

  [[nodiscard]] bool is_at_least(Strength strength) const noexcept {
    return best_ != nullptr && best_->strength <= strength;
  }
  [[nodiscard]] bool shows(unsigned any_of) const noexcept { return (signs_ & any_of) != 0; }
  [[nodiscard]] unsigned code_signs() const noexcept { return code_signs_; }
  [[nodiscard]] unsigned signs() const noexcept { return signs_; }

 private:
  unsigned read(std::string_view text, unsigned status) {
    const auto [rule, signs, remedy] = match_phrases(text, status);
    if (remedy_ == Remedy::none) remedy_ = remedy;
    if (rule != nullptr && (best_ == nullptr || rule->strength < best_->strength)) best_ = rule;
    signs_ |= signs;
    return signs;
  }

  unsigned scope_;
  const WordingRule* best_ = nullptr;
  Remedy remedy_ = Remedy::none;
  unsigned code_signs_ = sign::none;
  unsigned signs_ = sign::none;
};

}  // namespace deadletter::detail
