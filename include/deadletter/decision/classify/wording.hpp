#pragma once

// Finds the rule in WORDING_RULES that best explains an error's codes and message.

#include <deadletter/decision/classify/wording_rules.hpp>
#include <deadletter/decision/classify/words.hpp>
#include <deadletter/decision/text.hpp>
#include <deadletter/decision/wait/durations.hpp>

#include <array>
#include <cstddef>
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

/// The phrases, hashed by their first letters, so that each word tries only a few.
class PhraseIndex {
 public:
  PhraseIndex() {
    for (const WordingRule& rule : WORDING_RULES) {
      for (std::string_view rest = rule.phrases; !rest.empty();) {
        const std::string_view phrase = take_until(rest, '|');
        buckets_[bucket(phrase)].push_back({phrase.substr(0, phrase.find(" *")), phrase, &rule});
      }
    }
  }

  /// The earliest rule in scope that matches anywhere in `words`.
  [[nodiscard]] const WordingRule* best_rule(std::string_view words,
                                             unsigned status) const noexcept {
    const WordingRule* best = nullptr;
    for (; words.size() >= KEY_SIZE; words.remove_prefix(1)) {
      for (const auto& [start, phrase, rule] : buckets_[bucket(words)]) {
        if (best != nullptr && rule >= best) break;
        const bool in_scope = status == scope::no_status || (rule->scope & status) != 0;
        const bool may_match =
            start.size() <= words.size() && words[start.size() - 1] == start.back();
        if (in_scope && may_match && starts_with_phrase(words, phrase)) best = rule;
      }
      take_while(words, [](char c) { return c != ' '; });
    }
    return best;
  }

 private:
  static constexpr std::size_t KEY_SIZE = 4;
  static constexpr std::size_t BUCKETS = 1024;

  struct Entry {
    std::string_view start;  // the phrase up to its gap
    std::string_view phrase;
    const WordingRule* rule;
  };

  static constexpr std::size_t bucket(std::string_view text) noexcept {
    std::size_t hash = 0;
    for (std::size_t i = 0; i < KEY_SIZE; ++i) {
      hash = hash * 31 + static_cast<unsigned char>(text[i]);
    }
    return hash % BUCKETS;
  }

  std::array<std::vector<Entry>, BUCKETS> buckets_;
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
  const std::optional<double> requested = number_after(words, "requested ");
  const double limit = requested ? number_after(words, "limit ").value_or(0) : 0;
  return limit > 0 && requested > limit;
}

/// Weighs an error's texts. Give it the innermost code first and the message last.
class Wording {
 public:
  explicit Wording(unsigned scope) noexcept : scope_(scope) {}

  /// A code is no accident of wording, so what it would say under a 500 it says under any 5xx.
  void read_code(std::string_view code) {
    read(code, scope_ == scope::gateway ? scope_ | scope::server : scope_);
  }
  void read_message(std::string_view message) { read(message, scope_); }

  /// Null if no rule matched.
  [[nodiscard]] const WordingRule* rule() const noexcept { return best_; }
  [[nodiscard]] bool outcome_unknown() const noexcept { return outcome_unknown_; }
  [[nodiscard]] bool is_at_least(Strength strength) const noexcept {
    return best_ != nullptr && best_->strength <= strength;
  }

 private:
  void read(std::string_view text, unsigned status) {
    static const PhraseIndex index;
    static constexpr WordingRule oversized{Strength::decisive, &error_class::invalid_request, 0,
                                           ""};
    if (text.empty()) return;
    const Words words{text};
    const WordingRule* rule = asks_for_more_than_the_limit(words.text())
                                  ? &oversized
                                  : index.best_rule(words.text(), status);
    if (rule != nullptr && (best_ == nullptr || rule->strength < best_->strength)) best_ = rule;
    if (rule != nullptr && rule->effect == Effect::unknown) outcome_unknown_ = true;
  }

  unsigned scope_;
  const WordingRule* best_ = nullptr;
  bool outcome_unknown_ = false;
};

}  // namespace deadletter::detail
