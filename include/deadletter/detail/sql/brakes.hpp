#pragma once

// The SQL for holds, pauses and paces.

#include <deadletter/detail/sql/connection.hpp>
#include <deadletter/queue/history.hpp>
#include <deadletter/queue/stats.hpp>

#include <fmt/format.h>

#include <cmath>
#include <span>
#include <string_view>

namespace deadletter::detail::sql {

/// A pace is stored as a whole number of calls in this many seconds.
inline constexpr double pace_period = 1e6;

/// Puts a key in the table of holds or pauses, or takes it out. Returns whether that is a change.
inline bool set_listed(Connection& db, std::string_view table, std::string_view key, bool listed) {
  return db.scalar(
             listed ? fmt::format(
                          "INSERT INTO {} VALUES ($1, now_ms()) ON CONFLICT DO NOTHING RETURNING 1",
                          table)
                    : fmt::format("DELETE FROM {} WHERE gate = $1 RETURNING 1", table),
             {key}) != 0;
}

inline void report_paces(Connection& db, std::int64_t worker, std::span<const Pace> paces,
                         Milliseconds lifetime) {
  Batch rows;
  for (const Pace& pace : paces) {
    rows.add({pace.gate, worker, std::llround(pace.per_second * pace_period), lifetime.count()});
  }
  db.scalar("DELETE FROM paces WHERE worker = $1 OR expires <= now_ms()", {worker});
  db.change("INSERT INTO paces SELECT $1, $2, $3, now_ms() + $4 {FROM rows}", rows);
}

inline Brakes brakes(Connection& db) {
  constexpr std::string_view statement = R"(
SELECT 0, gate, since FROM holds UNION ALL SELECT 1, gate, since FROM pauses
UNION ALL SELECT 2, gate, CAST(sum(pace) AS bigint) FROM paces WHERE expires > now_ms() GROUP BY gate)";
  Brakes found;
  db.select(statement, {}, [&](Fields& row) {
    if (const std::int64_t kind = row.number(); kind == 2) {
      found.paces.push_back({row.bytes(), static_cast<double>(row.number()) / pace_period});
    } else {
      (kind == 0 ? found.holds : found.pauses).push_back({row.bytes(), from_stored(row.number())});
    }
  });
  return found;
}

}  // namespace deadletter::detail::sql
