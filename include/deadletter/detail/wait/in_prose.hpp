#pragma once

#include <deadletter/detail/wait/dates.hpp>

#include <cstddef>
#include <optional>
#include <string_view>

namespace deadletter::detail {

/// Removes the last word. It does not reach back into an earlier clause.
constexpr std::string_view take_last_word(std::string_view& text) noexcept {
  while (!text.empty() && !is_alnum(text.back())) {
    if (text.back() == '.' || text.back() == ',' || text.back() == ';') return text = {};
    text.remove_suffix(1);
  }
  std::size_t start = text.size();
  while (start > 0 && is_alnum(text[start - 1])) --start;
  const std::string_view word = text.substr(start);
  text = text.substr(0, start);
  return word;
}

/// Whether the words before a number announce a wait, not "timed out after 30 s" or "10 per 60 s".
/// Only "retry after" may go without a unit, since it counts seconds as the header does.
constexpr bool announces_wait(std::string_view before, bool has_unit) noexcept {
  std::string_view word = take_last_word(before);
  while (is_one_of(word, {"about", "approximately", "around", "roughly", "another", "least"})) {
    word = take_last_word(before);
  }
  if (is_one_of(word, {"retryafter", "retrydelay"})) return true;
  if (iequals(word, "wait")) return has_unit;
  if (!is_one_of(word, {"in", "after", "for", "at", "until", "of", "delay"})) return false;
  for (int distance = 0; distance < 3; ++distance) {
    const std::string_view verb = take_last_word(before);
    if (is_one_of(verb, {"out", "failed", "timeout"})) break;
    if (distance == 0 && iequals(verb, "retry") && iequals(word, "after")) return true;
    if (is_one_of(verb, {"again", "retry", "wait", "reset", "resets", "replenished", "renews",
                         "refreshes", "available", "back", "backoff", "cooldown"})) {
      return has_unit;
    }
  }
  return false;
}

/// The first wait that a message states, such as "try again in 1m2.5s".
constexpr std::optional<Milliseconds> wait_in_prose(std::string_view text, Date now) noexcept {
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (!is_digit(text[i]) || is_alnum(text[i - 1]) || text[i - 1] == '-') continue;
    if (!announces_wait(text.substr(0, i), true)) continue;

    std::string_view rest = text.substr(i);
    // A time in the past was most likely written in some other zone.
    if (const Date date = take_timestamp(rest).value_or(now); date > now) return date - now;
    rest = text.substr(i);
    if (const std::optional<Milliseconds> span = leading_time_span(rest)) return span;
    if (const std::optional<Milliseconds> duration = take_duration(rest)) return duration;
    const double seconds = take_number(rest).value_or(0);
    take_while(rest, is_space);
    const bool bare =
        rest.empty() || !(is_unit_letter(rest[0]) || rest[0] == ':' || rest[0] == '-');
    if (bare && announces_wait(text.substr(0, i), false)) return rounded_ms(seconds * second_ms);
  }
  return std::nullopt;
}

}  // namespace deadletter::detail
