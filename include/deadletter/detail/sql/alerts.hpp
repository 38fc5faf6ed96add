#pragma once

// The SQL for alerts, shapes and holds. Each function runs inside its caller's transaction.
//
// An alert's `due` is the end of its lease. An urgent alert's is negated, which keeps those apart,
// and puts any that are leased at their front.

#include <deadletter/detail/sql/connection.hpp>
#include <deadletter/queue/history.hpp>
#include <deadletter/queue/store.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace deadletter::detail::sql {

inline void add_alert_row(Batch& rows, const Alert& alert, std::int64_t count) {
  rows.add({alert.kind, to_stored(alert.time), alert.tool, alert.error_class.name(), alert.error,
            alert.task_id, alert.reason, alert.shape, count,
            alert.kind == AlertKind::dead_letter ? 0 : -1});
}

inline void insert_alerts(Connection& db, const Batch& rows) {
  db.change(
      "INSERT INTO alerts (kind, time, tool, class, error, task_id, reason, shape, count, due) "
      "SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10 {FROM rows}",
      rows);
}

/// Counts each dead letter under its shape, and stores its alert with that count.
inline void record_deaths(Connection& db, std::span<const Alert* const> alerts) {
  struct Tally {
    const Alert* latest = nullptr;
    std::int64_t count = 0;
  };
  std::map<std::string_view, Tally> tallies;  // in order, so that two writers cannot deadlock
  for (const Alert* alert : alerts) {
    tallies[alert->shape] = {alert, tallies[alert->shape].count + 1};
  }
  for (auto& [shape, tally] : tallies) {
    const Alert& alert = *tally.latest;
    const std::int64_t total = db.scalar(
        "INSERT INTO shapes VALUES ($1, $2, $3, $4, $5, $6, $6) ON CONFLICT (shape) DO UPDATE "
        "SET count = shapes.count + $5, error = $4, last_time = $6 RETURNING count",
        {shape, alert.tool, alert.error_class.name(), alert.error, tally.count,
         to_stored(alert.time)});
    tally.count = total - tally.count;
  }
  Batch rows;
  for (const Alert* alert : alerts) add_alert_row(rows, *alert, ++tallies[alert->shape].count);
  insert_alerts(db, rows);
}

inline std::vector<Alert> claim_alerts(Connection& db, bool urgent, std::size_t limit,
                                       Milliseconds lease) {
  std::vector<Alert> alerts;
  Batch leased;
  bool is_free = true;
  db.select(
      fmt::format(
          "SELECT due, now_ms(), id, kind, time, tool, class, error, task_id, reason, shape, count "
          "FROM alerts AS s WHERE {} ORDER BY due, id LIMIT $1 {}",
          urgent ? "due < 0" : "due >= 0 AND due <= now_ms()", urgent ? "" : "{lock}"),
      {limit}, [&](Fields& row) {
        const auto [due, now] = std::array{row.number(), row.number()};
        is_free = is_free && -due <= now;
        if (!is_free) return;
        alerts.push_back({row.number(), static_cast<AlertKind>(row.number()),
                          from_stored(row.number()), row.bytes(), ErrorClass{row.bytes()},
                          row.bytes(), row.bytes(), static_cast<Reason>(row.number()), row.bytes(),
                          row.number()});
        leased.add({alerts.back().id, due, (now + lease.count()) * (urgent ? -1 : 1)});
      });
  const std::vector<bool> won =
      db.match("UPDATE alerts SET due = $3 {FROM rows} WHERE id = $1 AND due = $2", leased);
  alerts.resize(static_cast<std::size_t>(std::find(won.begin(), won.end(), false) - won.begin()));
  return alerts;
}

inline void settle_alerts(Connection& db, std::span<const Alert> alerts, std::size_t delivered) {
  Batch gone;
  Batch returned;
  for (std::size_t i = 0; i < alerts.size(); ++i) {
    // A letter's alert that was refused goes behind the others, so that it cannot block them.
    i < delivered ? gone.add({alerts[i].id}) : returned.add({alerts[i].id, i > delivered ? 1 : 0});
  }
  db.change("DELETE FROM alerts {USING rows} WHERE id = $1", gone);
  db.change(
      "UPDATE alerts SET due = CASE WHEN due < 0 THEN -1 ELSE now_ms() - $2 END {FROM rows} WHERE "
      "id = $1",
      returned);
}

inline void announce(Connection& db, std::span<const Alert> alerts) {
  Batch rows;
  for (const Alert& alert : alerts) {
    const std::string_view record =
        alert.kind == AlertKind::hold_started
            ? "INSERT INTO holds VALUES ($1, now_ms()) ON CONFLICT DO NOTHING RETURNING 1"
            : "DELETE FROM holds WHERE gate = $1 RETURNING 1";
    if (alert.kind == AlertKind::stalled || db.scalar(record, {alert.tool}) != 0) {
      add_alert_row(rows, alert, 0);
    }
  }
  insert_alerts(db, rows);
}

}  // namespace deadletter::detail::sql
