#pragma once

// The SQL that changes calls. Each function runs inside its caller's transaction.

#include <deadletter/detail/sql/alerts.hpp>
#include <deadletter/detail/sql/connection.hpp>
#include <deadletter/detail/sql/reads.hpp>
#include <deadletter/queue/history.hpp>
#include <deadletter/queue/store.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter::detail::sql {

inline std::string_view shape_in(const std::optional<Alert>& alert) {
  return alert ? alert->shape : std::string_view{};
}

/// `offset` is the chunk's position among all the rows, to report a conflict by.
inline std::size_t insert_chunk(Connection& db, std::span<const store::NewRow> rows,
                                std::size_t offset) {
  Batch calls;
  Batch states;
  for (const store::NewRow& row : rows) {
    const ToolCall& call = *row.call;
    calls.add({call.task_id, call.tool, row.digest,
               call.idempotency_key.empty() ? row.digest : call.idempotency_key, call.repeat.value,
               call.key_lifetime.count(), call.arguments, call.messages});
    states.add({call.task_id, row.alert ? State::dead : State::queued, row.line,
                call.deadline ? std::max<std::int64_t>(to_stored(*call.deadline), 1) : 0,
                shape_in(row.alert), row.history});
  }
  constexpr std::string_view add_calls =
      "INSERT INTO calls (task_id, tool, digest, idempotency_key, repeat, key_lifetime, arguments, "
      "messages) "
      "SELECT $1, $2, $3, $4, $5, $6, $7, $8 {FROM rows} WHERE true ON CONFLICT DO NOTHING";
  std::size_t added = db.change(add_calls, calls);
  // A call that was in the way may be deleted before its digest is compared, so try once more.
  for (std::size_t more = 1; added < rows.size() && more > 0; added += more) {
    Batch digests;
    for (const store::NewRow& row : rows) digests.add({row.call->task_id, row.digest});
    const std::vector<bool> differs =
        db.match("UPDATE calls SET digest = digest {FROM rows} WHERE task_id = $1 AND digest <> $2",
                 digests);
    const auto index =
        static_cast<std::size_t>(std::find(differs.begin(), differs.end(), true) - differs.begin());
    if (index < rows.size()) throw TaskConflict{offset + index, rows[index].call->task_id};
    more = db.change(add_calls, calls);
  }
  if (added == 0) return 0;
  // Versions start from the time, so a reference to a deleted row cannot match one that reuses its
  // id. ON CONFLICT alone would wait for a discard, and then give the deleted call a new state.
  db.change(
      "INSERT INTO states (id, version, state, line, due, queued_at, deadline, shape, history) "
      "SELECT id, now_ms() * 1024, $2, $3, now_ms(), now_ms(), $4, $5, $6 FROM calls {, rows} "
      "WHERE task_id = $1 {racing AND (SELECT id FROM states WHERE id = calls.id) IS NULL} "
      "ON CONFLICT DO NOTHING",
      states);
  if (rows[0].alert) record_deaths(db, std::array{&*rows[0].alert});
  return added;
}

inline std::size_t insert(Connection& db, std::span<const store::NewRow> rows) {
  constexpr std::size_t max_chunk_rows = 1024;
  constexpr std::size_t max_chunk_bytes = std::size_t{8} << 20U;
  std::size_t added = 0;
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    // A dead row is a chunk of its own, so that its alert is stored only if it is new.
    std::size_t bytes = 0;
    do {
      bytes += rows[end].call->arguments.size() + rows[end].call->messages.size();
      ++end;
    } while (end < rows.size() && end - begin < max_chunk_rows && bytes < max_chunk_bytes &&
             !rows[begin].alert && !rows[end].alert);
    added += insert_chunk(db, rows.subspan(begin, end - begin), begin);
  }
  return added;
}

inline const std::string& claim_statement(store::Order order) {
  // Large arguments are read afterwards, one by one, so that a batch of them cannot fill memory.
  const auto select = [](std::string_view where) {
    return fmt::format(
        "SELECT {}, CAST(length(arguments) AS bigint), CASE WHEN length(arguments) <= 32768 THEN "
        "arguments END "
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
                      "ORDER BY (id % 65537 * 40503 + $5 % 65537 * 25717) % 65537 LIMIT $4)",
                      waiting))};
  return statements[static_cast<std::size_t>(order)];
}

inline std::vector<store::Row> claim(Connection& db, std::span<const store::Pick> picks,
                                     Milliseconds lease) {
  std::vector<store::Row> rows;
  std::vector<std::size_t> large;
  std::int64_t bytes_left = std::int64_t{16} << 20U;
  Batch leased;
  for (const store::Pick& pick : picks) {
    const std::array<Value, 5> values{pick.line, to_stored(pick.due_by), to_stored(pick.queued_by),
                                      pick.limit, pick.shuffle};
    const std::size_t used = pick.order == store::Order::shuffled ? 5 : 4;
    db.query(claim_statement(pick.order), std::span{values}.first(used), [&](Fields& fields) {
      if (bytes_left <= 0) return;
      store::Row& row = rows.emplace_back(read_row(fields));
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

inline std::vector<bool> write(Connection& db, std::span<const store::Change> changes) {
  Batch states;
  for (const store::Change& c : changes) {
    states.add({c.ref.id, c.ref.version, c.fence, (std::min)(c.state, State::dead), c.line,
                to_stored(c.due), c.history, c.result, shape_in(c.alert), c.afresh,
                c.drop_deadline});
  }
  std::vector<bool> written = db.match(R"(
UPDATE states SET version = version + CASE WHEN $3 = 0 THEN 1 ELSE 0 END,
 state = $4, line = $5, due = $6, result = $8, shape = $9,
  history = CASE WHEN length($7) > 0 THEN $7 ELSE history END,
  queued_at = CASE WHEN $10 = 1 THEN $6 ELSE queued_at END,
  deadline = CASE WHEN $11 = 1 THEN 0 ELSE deadline END
{FROM rows} WHERE id = $1 AND version = $2 AND ($3 = 0 OR (state = 1 AND ($3 = 1 OR lease_end <= now_ms()))))",
                                       states);

  Batch rewritten;
  std::vector<const Alert*> alerts;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const store::Change& change = changes[i];
    if (written[i] && !change.key.empty()) {
      rewritten.add({change.ref.id, change.key, change.arguments});
    }
    if (written[i] && change.alert) alerts.push_back(&*change.alert);
  }
  db.change("UPDATE calls SET idempotency_key = $2, arguments = $3 {FROM rows} WHERE id = $1",
            rewritten);
  record_deaths(db, alerts);
  return written;
}

inline std::vector<bool> erase(Connection& db, std::span<const store::Ref> refs) {
  Batch rows;
  for (const store::Ref& ref : refs) rows.add({ref.id, ref.version});
  std::vector<bool> erased =
      db.match("DELETE FROM states {USING rows} WHERE id = $1 AND version = $2", rows);
  Batch gone;
  for (std::size_t i = 0; i < refs.size(); ++i) {
    if (erased[i]) gone.add({refs[i].id});
  }
  db.change("DELETE FROM calls {USING rows} WHERE id = $1", gone);
  return erased;
}

}  // namespace deadletter::detail::sql
