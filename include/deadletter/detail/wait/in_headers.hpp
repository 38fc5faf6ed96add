#pragma once

#include <deadletter/detail/text.hpp>
#include <deadletter/detail/wait/dates.hpp>
#include <deadletter/detail/wait/durations.hpp>
#include <deadletter/errors/headers.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace deadletter::detail {

/// The server's own clock if it sent one, so that a skewed client still waits the right time.
inline Date server_time(const Headers& headers, Date now) noexcept {
  const std::optional<std::string_view> date = headers.find("date");
  return date ? parse_date(*date, now).value_or(now) : now;
}

/// Keeps the longer wait: of two hints, only that one is never early.
constexpr void extend(std::optional<Milliseconds>& wait,
                      std::optional<Milliseconds> hint) noexcept {
  if (hint && (!wait || *hint > *wait)) wait = hint;
}

/// The wait in Retry-After and its millisecond variants. Malformed values are ignored.
inline std::optional<Milliseconds> retry_after(const Headers& headers, Date now) noexcept {
  std::optional<Milliseconds> precise;
  std::optional<Milliseconds> wait;
  for (const auto& [name, value] : headers) {
    if (is_one_of(name, {"retry-after-ms", "x-ms-retry-after-ms"})) {
      extend(precise, parse_duration(value, 1));
    } else if (is_one_of(name, {"retry-after", "x-retry-after"})) {
      if (const std::optional<Date> date = parse_date(value, now)) {
        extend(wait, time_until(*date, now));
        continue;
      }
      // Some clients join repeated headers with commas.
      for (std::string_view rest = value; !rest.empty();) {
        extend(wait, parse_duration(take_until(rest, ',')));
      }
    }
  }
  // Use the millisecond header, unless it is a second or more short of Retry-After.
  return precise && (!wait || *wait - *precise < Milliseconds{1000}) ? precise : wait;
}

/// Reads a reset time: seconds from now, Unix seconds or milliseconds, "6m0s", or a date.
constexpr std::optional<Milliseconds> parse_reset(std::string_view value, Date now) noexcept {
  constexpr double first_unix_second = 1e9;  // 2001: no relative wait is that long
  if (const double number = parse_number(value).value_or(0); number >= first_unix_second) {
    const double unix_ms = number >= first_unix_second * second_ms ? number : number * second_ms;
    return rounded_ms(unix_ms - static_cast<double>(now.time_since_epoch().count()));
  }
  if (const std::optional<Date> date = parse_date(value, now)) return time_until(*date, now);
  return parse_duration(value);
}

/// The allowances stated in a response's rate-limit headers, which successes carry too.
struct RateLimits {
  struct Allowance {
    double remaining;
    Milliseconds reset;
  };

  /// The allowance with the least left. Of two with nothing left, the one that is renewed later.
  std::optional<Allowance> scarcest{};
  /// A reset with no count beside it: it matters only if the failure is known to be a rate limit.
  std::optional<Milliseconds> bare_reset{};

  [[nodiscard]] std::optional<Milliseconds> spent_reset() const noexcept {
    return scarcest && scarcest->remaining == 0 ? std::optional{scarcest->reset} : std::nullopt;
  }

  void add(std::optional<double> remaining, std::optional<Milliseconds> reset) noexcept {
    if (!remaining || !reset || (scarcest && *remaining > scarcest->remaining)) return;
    if (!scarcest || *remaining < scarcest->remaining || *reset > scarcest->reset) {
      scarcest = {*remaining, *reset};
    }
  }

  /// `RateLimit: "default";r=0;t=30`, or the older `limit=10, remaining=0, reset=30`.
  void read_field(std::string_view list) noexcept {
    std::optional<double> remaining;
    std::optional<Milliseconds> reset;
    while (!list.empty()) {
      std::string_view item = take_until(list, ',');
      if (item.find(';') != npos) {
        remaining.reset();
        reset.reset();
      }
      while (!item.empty()) {
        std::string_view value = take_until(item, ';');
        const std::string_view key = trim(take_until(value, '='));
        if (is_one_of(key, {"r", "remaining"})) remaining = parse_number(value);
        if (is_one_of(key, {"t", "reset"})) reset = parse_duration(value);
      }
      add(remaining, reset);
    }
  }

  /// Reads a `reset` header and the matching `remaining` one. Both may list several windows.
  void read_pair(std::string_view resets, std::optional<std::string_view> counts,
                 Date now) noexcept {
    if (!counts) return extend(bare_reset, parse_reset(resets, now));
    const bool several = counts->find(',') != npos;
    while (!counts->empty()) {
      const std::string_view reset = several ? take_until(resets, ',') : resets;
      add(parse_number(take_until(*counts, ',')), parse_reset(reset, now));
    }
  }
};

inline RateLimits rate_limits(const Headers& headers, Date now) {
  RateLimits limits;
  int twins_sought = 0;
  constexpr int max_twins = 32;  // each search reads every header
  for (const auto& [name, value] : headers) {
    if (iequals(name, "ratelimit")) limits.read_field(value);
    const std::size_t at = ifind(name, "reset");
    if (at == npos || ifind(name, "limit") == npos || ++twins_sought > max_twins) continue;
    // "reset-after" is relative, so it is immune to clock skew and replaces "reset".
    if (headers.find(name + "-after")) continue;
    const std::size_t size = ifind(name, "reset-after") == at ? 11 : 5;
    const std::string twin = std::string{name}.replace(at, size, "remaining");
    limits.read_pair(value, headers.find(twin), now);
  }
  return limits;
}

}  // namespace deadletter::detail
