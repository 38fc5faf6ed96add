#pragma once

// The SQL that adds and changes calls. Each function runs inside its caller's transaction.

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
                shape_in(row.alert), row.history, call.traceparent});
  }
  constexpr std::string_view add_calls =
      "INSERT INTO calls (task_id, tool, digest, idempotency_key, repeat, key_lifetime, arguments, "
      "messages) "
      "SELECT $1, $2, $3, $4, $5, $6, $7, $8 {FROM rows} WHERE true ON CONFLICT DO NOTHING";
  std::size_t added = db.change(add_calls, calls);
  // A call that was in the way may be deleted before its digest is compared, so try once more.
  for (std::size_t more = 1; added < rows.size() && more > 0; added += more) {
    Batch digests;
    for (const store::NewRow& row : rows) {
      digests.add({row.call->task_id, row.digest, row.call->repeat.value});
    }
    const std::vector<bool> differs = db.match(
        "UPDATE calls SET digest = digest {FROM rows} WHERE task_id = $1 AND (digest <> $2 OR "
        "repeat <> $3)",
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
      "INSERT INTO states (id, version, state, line, due, queued_at, deadline, shape, history, "
      "traceparent) SELECT id, now_ms() * 1024, $2, $3, now_ms(), now_ms(), $4, $5, $6, $7 FROM "
      "calls {, rows} "
      "WHERE task_id = $1 {racing AND (SELECT id FROM states WHERE id = calls.id) IS NULL} "
      "ON CONFLICT DO NOTHING",
      states);
  if (rows[0].alert) record_deaths(db, std::array{Death{&*rows[0].alert}});
  return added;
}

inline std::size_t insert_page(Connection& db, std::span<const store::NewRow> rows,
                               std::size_t offset) {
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
    added += insert_chunk(db, rows.subspan(begin, end - begin), offset + begin);
  }
  return added;
}

inline std::size_t insert(Connection& db, std::span<const store::NewRow> rows,
                          const store::MoreRows& more = {}) {
  std::size_t added = 0;
  std::vector<store::NewRow> page;
  for (std::size_t offset = 0; !rows.empty(); rows = page) {
    added += insert_page(db, rows, offset);
    offset += rows.size();
    if (more) page = more();
  }
  return added;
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

  Batch keys;
  Batch arguments;
  Batch erased;
  std::vector<Death> deaths;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const store::Change& change = changes[i];
    if (!written[i]) continue;
    if (!change.key.empty()) keys.add({change.ref.id, change.key});
    if (change.arguments) arguments.add({change.ref.id, *change.arguments});
    if (change.erase) erased.add({change.ref.id});
    if (change.alert) deaths.push_back({&*change.alert, change.quiet});
  }
  db.change("UPDATE calls SET idempotency_key = $2 {FROM rows} WHERE id = $1", keys);
  db.change("UPDATE calls SET arguments = $2 {FROM rows} WHERE id = $1", arguments);
  db.change("DELETE FROM states {USING rows} WHERE id = $1", erased);
  db.change("DELETE FROM calls {USING rows} WHERE id = $1", erased);
  record_deaths(db, deaths);
  return written;
}

}  // namespace deadletter::detail::sql
