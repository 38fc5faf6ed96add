#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/detail/text.hpp>
#include <deadletter/detail/wait/durations.hpp>

#include <chrono>
#include <optional>
#include <string_view>

namespace deadletter::detail {

/// Wider in range than TimePoint, which may end in 2262: servers do send the year 9999.
using Date = std::chrono::sys_time<Milliseconds>;

constexpr Date to_date(TimePoint time) noexcept { return std::chrono::floor<Milliseconds>(time); }

/// Consumes and returns a number of at most four digits, or -1 if there is none.
constexpr int take_date_field(std::string_view& text) noexcept {
  const std::string_view digits = take_while(text, is_digit);
  return digits.size() > 4 ? -1 : static_cast<int>(parse_number(digits).value_or(-1));
}

/// Removes "hh:mm[:ss[.fff]]". Second 60 is a leap second.
constexpr std::optional<Milliseconds> take_time_of_day(std::string_view& text) noexcept {
  const int hour = take_date_field(text);
  const int minute = skip(text, ":") ? take_date_field(text) : -1;
  const double second = skip(text, ":") ? take_number(text).value_or(-1) : 0;
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second >= 61) return {};
  return rounded_ms(((hour * 60 + minute) * 60 + second) * second_ms);
}

constexpr std::optional<Date> make_date(int year, int month, int day,
                                        std::optional<Milliseconds> time_of_day) noexcept {
  if (year < 0 || month < 1 || month > 12 || day < 1 || day > 31 || !time_of_day) return {};
  const std::chrono::year_month_day date = std::chrono::year{year} / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days{date} + *time_of_day;
}

/// Removes a leading RFC 3339 timestamp. Without a zone it is UTC.
constexpr std::optional<Date> take_timestamp(std::string_view& text) noexcept {
  const int year = take_date_field(text);
  const int month = skip(text, "-") ? take_date_field(text) : -1;
  const int day = skip(text, "-") ? take_date_field(text) : -1;
  if (year < 1000 || !(skip(text, "T") || skip(text, "t") || skip(text, " "))) return std::nullopt;
  const std::optional<Date> local = make_date(year, month, day, take_time_of_day(text));
  if (!local || skip(text, "Z") || skip(text, "z") || skip(text, " UTC")) return local;

  const bool east = skip(text, "+") || skip(text, " +");
  if (!east && !skip(text, "-") && !skip(text, " -")) return local;
  const bool compact = text.size() > 2 && is_digit(text[2]);  // "+0530"
  const int field = take_date_field(text);
  const int hours = compact ? field / 100 : field;
  const int minutes = skip(text, ":") ? take_date_field(text) : field % (compact ? 100 : 1);
  if (field < 0 || hours > 23 || minutes < 0 || minutes > 59) return std::nullopt;
  return *local - std::chrono::minutes{hours * 60 + minutes} * (east ? 1 : -1);
}

/// RFC 9110: a two-digit year is the latest one that is at most 50 years ahead.
constexpr int full_year(int two_digits, Date now) noexcept {
  const std::chrono::year_month_day today{std::chrono::floor<std::chrono::days>(now)};
  const int latest = static_cast<int>(today.year()) + 50;
  return latest - (latest - two_digits) % 100;
}

/// Any of the three HTTP date forms. They differ only in separators and where the year stands.
constexpr std::optional<Date> parse_http_date(std::string_view text, Date now) noexcept {
  constexpr std::string_view months = "jan feb mar apr may jun jul aug sep oct nov dec";
  int year = -1;
  int month = -1;
  int day = -1;
  std::optional<Milliseconds> time_of_day;
  while (!text.empty()) {
    if (const std::string_view word = take_while(text, is_letter); !word.empty()) {
      const std::size_t at = word.size() < 3 ? npos : ifind(months, word.substr(0, 3));
      if (at != npos) month = static_cast<int>(at / 4) + 1;
    } else if (!is_digit(text[0])) {
      text.remove_prefix(1);
    } else if (text.substr(0, 3).find(':') != npos) {
      time_of_day = take_time_of_day(text);
    } else if (year >= 0) {
      if (take_date_field(text) != 0) return std::nullopt;  // a zone other than "+0000"
    } else {
      (day < 0 ? day : year) = take_date_field(text);
    }
  }
  return make_date(year >= 0 && year < 100 ? full_year(year, now) : year, month, day, time_of_day);
}

/// The whole text as an RFC 3339 timestamp or an HTTP date.
constexpr std::optional<Date> parse_date(std::string_view text, Date now) noexcept {
  std::string_view rest = trim(text);
  const std::optional<Date> timestamp = take_timestamp(rest);
  return timestamp && rest.empty() ? timestamp : parse_http_date(text, now);
}

constexpr Milliseconds time_until(Date date, Date now) noexcept {
  return date > now ? date - now : Milliseconds{0};
}

}  // namespace deadletter::detail
