#pragma once

// The SQL that leases calls. Each function runs inside its caller's transaction.

#include <deadletter/detail/sql/reads.hpp>

#include <fmt/format.h>

#include <array>
#include <deque>
#include <span>
#include <string>
#include <vector>

namespace deadletter::detail::sql {

inline const std::string& claim_statement(store::Order order) {
  // Large arguments are read afterwards, one by one, so that a batch of them cannot fill memory.
  const auto select = [](std::string_view where) {
    return fmt::format(
        "SELECT {}, coalesce((SELECT gate FROM pauses WHERE gate = $5), "
        "(SELECT gate FROM pauses WHERE gate = tool)), CAST(length(arguments) AS bigint), "
        "CASE WHEN length(arguments) <= 32768 THEN arguments END "
        "FROM states AS s CROSS JOIN calls AS c WHERE c.id = s.id AND {} LIMIT $4 {{lock}}",
        row_columns, where);
  };
  constexpr std::string_view waiting = "state = 0 AND line = $1 AND due <= $2 AND queued_at <= $3";
  static const std::array statements{
      select(fmt::format("{} ORDER BY due, s.id", waiting)),
      select(fmt::format("{} ORDER BY due DESC, s.id DESC", waiting)),
      // Only the front of the line, so that the cost is bounded.
      select(
          fmt::format("state + 0 = 0 AND s.id IN (SELECT id FROM (SELECT id FROM states WHERE {} "
                      "ORDER BY due, id LIMIT 4096) AS front "
                      "ORDER BY (id % 65537 * 40503 + $6 % 65537 * 25717) % 65537 LIMIT $4)",
                      waiting))};
  return statements[static_cast<std::size_t>(order)];
}

inline std::vector<store::Row> claim(Connection& db, std::span<const store::Pick> picks,
                                     Milliseconds lease) {
  std::vector<store::Row> rows;
  std::vector<std::size_t> large;
  std::int64_t bytes_left = std::int64_t{16} << 20U;
  Batch leased;
  Batch moved;
  std::deque<std::string> lines;  // which `moved` borrows
  for (const store::Pick& pick : picks) {
    const std::string_view home = parts_of(pick.line).home;
    const std::array<Value, 6> values{pick.line,  to_stored(pick.due_by), to_stored(pick.queued_by),
                                      pick.limit, gate_of(home),          pick.shuffle};
    const std::size_t used = pick.order == store::Order::shuffled ? 6 : 5;
    db.query(claim_statement(pick.order), std::span{values}.first(used), [&](Fields& fields) {
      if (bytes_left <= 0) return;
      store::Row found = read_row(fields);
      if (const std::string paused = fields.bytes(); !paused.empty() || home != pick.line) {
        const std::string& line =
            lines.emplace_back(paused.empty() ? std::string{home} : aside_line(paused, home));
        if (line != pick.line) moved.add({found.ref.id, line});
        return;
      }
      store::Row& row = rows.emplace_back(std::move(found));
      const std::int64_t size = fields.number();
      row.call.arguments = fields.bytes();
      if (size > std::ssize(row.call.arguments)) large.push_back(rows.size() - 1);
      bytes_left -= size;
      row.state = State::running;
      leased.add({row.ref.id, ++row.ref.version, lease.count()});
    });
  }
  for (const std::size_t i : large) {
    db.select("SELECT arguments FROM calls WHERE id = $1", {rows[i].ref.id},
              [&](Fields& fields) { rows[i].call.arguments = fields.bytes(); });
  }
  db.change(
      "UPDATE states SET state = 1, version = $2, claimed_at = now_ms(), lease_end = now_ms() + $3 "
      "{FROM rows} WHERE id = $1",
      leased);
  // The version stays, so that a cancel which has already read the row still takes.
  db.change("UPDATE states SET line = $2 {FROM rows} WHERE id = $1", moved);
  return rows;
}

inline std::vector<bool> renew(Connection& db, std::span<const store::Ref> refs,
                               Milliseconds lease) {
  Batch rows;
  for (const store::Ref& ref : refs) rows.add({ref.id, ref.version, lease.count()});
  return db.match(
      "UPDATE states SET lease_end = now_ms() + $3 {FROM rows} WHERE id = $1 AND version = $2 AND "
      "state = 1",
      rows);
}

}  // namespace deadletter::detail::sql
