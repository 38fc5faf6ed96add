#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/detail/text.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace deadletter::detail {

/// Removes a leading unsigned decimal such as "12" or "0.5". Too many digits give infinity.
constexpr std::optional<double> take_number(std::string_view& text) noexcept {
  const std::string_view whole = take_while(text, is_digit);
  if (whole.empty()) return std::nullopt;
  double value = 0;
  for (const char digit : whole) value = value * 10 + (digit - '0');
  if (text.size() > 1 && text[0] == '.' && is_digit(text[1])) {
    text.remove_prefix(1);
    double place = 1;
    for (const char digit : take_while(text, is_digit)) value += (digit - '0') * (place /= 10);
  }
  return value;
}

/// The whole text as an unsigned decimal.
constexpr std::optional<double> parse_number(std::string_view text) noexcept {
  text = trim(text);
  const std::optional<double> number = take_number(text);
  return text.empty() ? number : std::nullopt;
}

inline constexpr double second_ms = 1000;

/// Rounds to the nearest millisecond, saturating.
constexpr Milliseconds rounded_ms(double milliseconds) noexcept {
  if (!(milliseconds > 0)) return Milliseconds{0};
  if (milliseconds >= 9e18) return (Milliseconds::max)();
  return Milliseconds{(static_cast<std::uint64_t>(milliseconds * 2) + 1) / 2};
}

constexpr bool is_unit_letter(char c) noexcept {
  return is_letter(c) || c == '\xC2' || c == '\xB5' || c == '\xCE' || c == '\xBC';  // either mu
}

constexpr std::optional<double> unit_in_ms(std::string_view unit) noexcept {
  if (is_one_of(unit, {"s", "sec", "secs", "second", "seconds"})) return second_ms;
  if (is_one_of(unit, {"ms", "msec", "millis", "millisecond", "milliseconds"})) return 1;
  if (is_one_of(unit, {"us", "\xC2\xB5s", "\xCE\xBCs", "microseconds"})) return 1e-3;
  if (is_one_of(unit, {"m", "min", "mins", "minute", "minutes"})) return 60 * second_ms;
  if (is_one_of(unit, {"h", "hr", "hrs", "hour", "hours"})) return 3600 * second_ms;
  if (is_one_of(unit, {"d", "day", "days"})) return 86400 * second_ms;
  return std::nullopt;
}

/// Reads a leading "[days.]hh:mm:ss", as .NET prints a time span.
constexpr std::optional<Milliseconds> leading_time_span(std::string_view text) noexcept {
  std::optional<double> days = 0;
  std::optional<double> hours = parse_number(take_while(text, is_digit));
  if (skip(text, ".")) {
    days = hours;
    hours = parse_number(take_while(text, is_digit));
  }
  const std::optional<double> minutes = skip(text, ":") ? take_number(text) : std::nullopt;
  const std::optional<double> seconds = skip(text, ":") ? take_number(text) : std::nullopt;
  if (!days || !hours || !minutes || !seconds) return std::nullopt;
  return rounded_ms((((*days * 24 + *hours) * 60 + *minutes) * 60 + *seconds) * second_ms);
}

/// Removes a leading duration with units: "1m2.5s", "20 seconds", "1 hour and 5 minutes".
constexpr std::optional<Milliseconds> take_duration(std::string_view& text) noexcept {
  std::optional<double> total;
  for (std::string_view rest = text; const std::optional<double> count = take_number(rest);) {
    take_while(rest, is_space);
    const std::optional<double> unit = unit_in_ms(take_while(rest, is_unit_letter));
    if (!unit) break;
    total = total.value_or(0) + *count * *unit;
    text = rest;
    for (const std::string_view joint : {",", " ", "and "}) skip(rest, joint);
  }
  return total ? std::optional{rounded_ms(*total)} : std::nullopt;
}

/// The whole text as a duration. A bare number counts in units of `bare_unit_ms`.
constexpr std::optional<Milliseconds> parse_duration(std::string_view text,
                                                     double bare_unit_ms = second_ms) noexcept {
  text = trim(text);
  if (const std::optional<double> bare = parse_number(text)) {
    return rounded_ms(*bare * bare_unit_ms);
  }
  const std::optional<Milliseconds> duration = take_duration(text);
  return text.empty() ? duration : std::nullopt;
}

}  // namespace deadletter::detail
