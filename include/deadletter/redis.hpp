#pragma once

// Calls in a Redis stream. Pure functions, with no Redis dependency. Needs nlohmann/json.

#include <deadletter/broker/arrival.hpp>
#include <deadletter/deadletter.hpp>
#include <deadletter/errors/headers.hpp>

#include <charconv>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace deadletter::detail {

/// The number that `text` starts with, or zero.
inline std::int64_t leading_number(std::string_view text) noexcept {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number < 0 ? 0 : number;
}

}  // namespace deadletter::detail

namespace deadletter::redis {

/// The field of an entry that holds the call.
inline constexpr std::string_view CALL_FIELD = "call";

/// What XREADGROUP or XCLAIM says about an entry.
struct Entry {
  /// As Redis made it: it starts with the time at which the entry was added.
  std::string id{};
  /// Its field `broker::NOTE_NAME`, if it has one.
  std::string note{};
  /// It was claimed from the pending list, and not read as new.
  bool redelivered = false;
};

/// Whether a restart keeps every write, given the server's `appendonly` and `appendfsync`.
[[nodiscard]] inline bool is_durable(const Headers& config) noexcept {
  return config.find("appendonly") == "yes" && config.find("appendfsync") == "always";
}

/// The time before which a server may have forgotten a delivery, given its reply to INFO. A replica
/// that was promoted does not say when, so keep the first answer for each `run_id`.
[[nodiscard]] inline TimePoint remembers_since(const Headers& info, bool durable) {
  const auto number = [&](std::string_view name) {
    return detail::leading_number(info.find(name).value_or(""));
  };
  const std::int64_t now = number("server_time_usec") / 1000;
  detail::require(now > 0, "INFO has no server_time_usec: Redis 6.2 or later is needed");
  const std::int64_t uptime = detail::lesser(number("uptime_in_seconds"), now / 1000);
  // The start is given in whole seconds. If a snapshot was loaded, that second is in doubt too.
  const std::int64_t second =
      now / 1000 - uptime + (number("rdb_last_load_keys_loaded") > 0 ? 1 : 0);
  const std::int64_t started = detail::lesser(second * 1000, now);
  const bool promoted = number("second_repl_offset") > 0;
  return detail::later(TimePoint{}, Milliseconds{promoted ? now : durable ? 0 : started});
}

/// A call from before the server's `memory` begins is in doubt, even if its entry looks new.
[[nodiscard]] inline broker::Arrival arrival(const Entry& entry, TimePoint memory,
                                             TimePoint now = std::chrono::system_clock::now()) {
  const Milliseconds stamp{detail::greater(detail::leading_number(entry.id), 1)};
  const TimePoint added = detail::lesser(detail::later(TimePoint{}, stamp), now);
  broker::Arrival found =
      broker::arrival(broker::read_note(entry.note), entry.redelivered, added, now);
  const CallProgress& progress = found.note.progress;
  if (progress.arrived.value_or(added) < memory && !progress.attempts.outcome_unknown) {
    found.note.doubt("Redis restarted or failed over, and may have forgotten a delivery", added,
                     now);
  }
  return found;
}

}  // namespace deadletter::redis
