#pragma once

// The SQL for alerts and shapes. Each function runs inside its caller's transaction.

#include <deadletter/detail/sql/brakes.hpp>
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
            alert.kind == AlertKind::dead_letter ? store::AlertLane::letters
                                                 : store::AlertLane::urgent});
}

inline void insert_alerts(Connection& db, const Batch& rows) {
  db.change(
      "INSERT INTO outbox (kind, time, tool, class, error, task_id, reason, shape, count, lane) "
      "SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10 {FROM rows}",
      rows);
}

struct Death {
  const Alert* alert;
  bool quiet = false;
};

/// Counts each dead letter under its shape, and stores its alert with that count.
inline void record_deaths(Connection& db, std::span<const Death> deaths) {
  struct Tally {
    const Alert* latest = nullptr;
    std::int64_t count = 0;
  };
  std::map<std::string_view, Tally> tallies;  // in order, so that two writers cannot deadlock
  for (const auto& [alert, quiet] : deaths) {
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
  for (const auto& [alert, quiet] : deaths) {
    const std::int64_t count = ++tallies[alert->shape].count;
    if (!quiet) add_alert_row(rows, *alert, count);
  }
  insert_alerts(db, rows);
}

inline std::vector<Alert> claim_alerts(Connection& db, store::AlertLane lane, std::size_t limit,
                                       Milliseconds lease) {
  const bool in_order = lane == store::AlertLane::urgent;
  std::vector<Alert> alerts;
  Batch leased;
  db.select(fmt::format("SELECT id, kind, time, tool, class, error, task_id, reason, shape, count "
                        "FROM outbox AS s WHERE lane = $1 {} ORDER BY due, id LIMIT $2 {}",
                        in_order ? "" : "AND lease_end <= now_ms()", in_order ? "" : "{lock}"),
            {lane, limit}, [&](Fields& row) {
              alerts.push_back({row.number(), static_cast<AlertKind>(row.number()),
                                from_stored(row.number()), row.bytes(), ErrorClass{row.bytes()},
                                row.bytes(), row.bytes(), static_cast<Reason>(row.number()),
                                row.bytes(), row.number()});
              leased.add({alerts.back().id, lease.count()});
            });
  constexpr std::string_view take =
      "UPDATE outbox SET lease_end = now_ms() + $2 {FROM rows} WHERE id = $1 AND lease_end <= "
      "now_ms()";
  // Whoever has the first has the lane, so the rest are not touched unless it is won.
  if (alerts.empty() || db.change(take, {{alerts[0].id, lease.count()}, 2}) == 0) return {};
  db.change(take, leased);
  return alerts;
}

inline void settle_alerts(Connection& db, std::span<const Alert> alerts,
                          std::span<const Receipt> receipts) {
  Batch gone;
  Batch kept;
  for (std::size_t i = 0; i < alerts.size(); ++i) {
    const bool is_letter = alerts[i].kind == AlertKind::dead_letter;
    const Receipt receipt = i < receipts.size() ? receipts[i] : false;
    if (receipt.taken || (receipt.refused_for_good && !is_letter)) {
      gone.add({alerts[i].id});
    } else {
      kept.add({alerts[i].id, is_letter && i < receipts.size(), receipt.refused_for_good});
    }
  }
  db.change("DELETE FROM outbox {USING rows} WHERE id = $1", gone);
  db.change(
      "UPDATE outbox SET lease_end = 0, due = CASE WHEN $2 = 1 THEN now_ms() ELSE due END, "
      "lane = CASE WHEN $3 = 1 THEN 2 ELSE lane END {FROM rows} WHERE id = $1",
      kept);
}

inline std::size_t announce(Connection& db, std::span<const Alert> alerts) {
  Batch rows;
  for (const Alert& alert : alerts) {
    const bool starts = alert.kind == AlertKind::hold_started;
    const bool is_hold = starts || alert.kind == AlertKind::hold_ended;
    if (!is_hold || set_listed(db, "holds", alert.tool, starts)) {
      add_alert_row(rows, alert, alert.count);
    }
  }
  insert_alerts(db, rows);
  return rows.size();
}

}  // namespace deadletter::detail::sql
