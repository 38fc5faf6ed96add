#pragma once

// The SQL for alerts, shapes and holds. Each function runs inside its caller's transaction.

#include <deadletter/detail/sql/connection.hpp>
#include <deadletter/queue/history.hpp>
#include <deadletter/queue/store.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace deadletter::detail::sql {

inline void add_alert_row(Batch& rows, const Alert& alert, std::int64_t count) {
  rows.add({alert.kind, to_stored(alert.time), alert.tool, alert.error_class.name(), alert.error,
            alert.task_id, alert.reason, alert.shape, count});
}

inline void insert_alerts(Connection& db, const Batch& rows) {
  db.change(
      "INSERT INTO alerts (kind, time, tool, class, error, task_id, reason, shape, count) "
      "SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9 {FROM rows}",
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

inline std::vector<Alert> claim_alerts(Connection& db, std::size_t limit, Milliseconds lease) {
  std::vector<Alert> alerts;
  db.select(
      "SELECT id, kind, time, tool, class, error, task_id, reason, shape, count FROM alerts AS s "
      "WHERE due <= now_ms() ORDER BY due, id LIMIT $1 {lock}",
      {limit}, [&](Fields& row) {
        alerts.push_back({row.number(), static_cast<AlertKind>(row.number()),
                          from_stored(row.number()), row.bytes(), ErrorClass{row.bytes()},
                          row.bytes(), row.bytes(), static_cast<Reason>(row.number()), row.bytes(),
                          row.number()});
      });
  Batch leased;
  for (const Alert& alert : alerts) leased.add({alert.id, lease.count()});
  db.change("UPDATE alerts SET due = now_ms() + $2 {FROM rows} WHERE id = $1", leased);
  return alerts;
}

inline void settle_alerts(Connection& db, std::span<const Alert> alerts, std::size_t delivered) {
  Batch gone;
  Batch returned;
  for (std::size_t i = 0; i < alerts.size(); ++i) {
    if (i < delivered) {
      gone.add({alerts[i].id});
    } else {
      // The one that was refused goes behind the others, so that it cannot block them.
      returned.add({alerts[i].id, i > delivered ? 1 : 0});
    }
  }
  db.change("DELETE FROM alerts {USING rows} WHERE id = $1", gone);
  db.change("UPDATE alerts SET due = now_ms() - $2 {FROM rows} WHERE id = $1", returned);
}

inline void mark_hold(Connection& db, const Alert& alert) {
  const std::int64_t changed =
      alert.kind == AlertKind::hold_started
          ? db.scalar("INSERT INTO holds VALUES ($1, now_ms()) ON CONFLICT DO NOTHING RETURNING 1",
                      {alert.tool})
          : db.scalar("DELETE FROM holds WHERE gate = $1 RETURNING 1", {alert.tool});
  Batch rows;
  if (changed != 0) add_alert_row(rows, alert, 0);
  insert_alerts(db, rows);
}

}  // namespace deadletter::detail::sql
