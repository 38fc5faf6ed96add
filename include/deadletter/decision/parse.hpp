#pragma once

// Reads the library's values from text that a person wrote, as in a flag or a configuration file.

#include <deadletter/decision/repeat.hpp>
#include <deadletter/detail/wait/dates.hpp>
#include <deadletter/detail/wait/durations.hpp>

#include <optional>
#include <string_view>

namespace deadletter {

/// "250ms", "1.5s" or "1h 30m". A bare number is seconds.
[[nodiscard]] constexpr std::optional<Milliseconds> parse_duration(std::string_view text) noexcept {
  return detail::parse_duration(text);
}

/// An RFC 3339 timestamp or an HTTP date, in UTC if it names no zone. `now` places a short year.
[[nodiscard]] inline std::optional<TimePoint> parse_time(
    std::string_view text, TimePoint now = std::chrono::system_clock::now()) noexcept {
  const std::optional<detail::Date> date = detail::parse_date(text, detail::to_date(now));
  return date ? std::optional{detail::later(TimePoint{}, date->time_since_epoch())} : std::nullopt;
}

/// "safe", "keyed" or "unsafe", in any letter case.
[[nodiscard]] constexpr std::optional<Repeat> parse_repeat(std::string_view text) noexcept {
  for (const Repeat repeat : {Repeat::safe, Repeat::keyed, Repeat::unsafe}) {
    if (detail::iequals(detail::trim(text), to_string(repeat))) return repeat;
  }
  return std::nullopt;
}

}  // namespace deadletter
