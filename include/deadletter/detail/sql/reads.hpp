#pragma once

// The SQL that only reads.

#include <deadletter/detail/queue/line.hpp>
#include <deadletter/detail/sql/brakes.hpp>
#include <deadletter/queue/history.hpp>
#include <deadletter/queue/store.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter::detail::sql {

inline std::optional<TimePoint> time_if_any(std::int64_t stored) {
  return stored == 0 ? std::nullopt : std::optional{from_stored(stored)};
}

inline constexpr std::string_view row_columns =
    "s.id, version, task_id, tool, repeat, idempotency_key, key_lifetime, deadline, traceparent, "
    "state, line, "
    "due, queued_at, claimed_at, history, shape";

/// Reads row_columns.
inline store::Row read_row(Fields& row) {
  store::Row found{.ref = {row.number(), row.number()},
                   .call = {.task_id = row.bytes(),
                            .tool = row.bytes(),
                            .arguments = {},
                            .repeat = static_cast<Repeat>(row.number()),
                            .idempotency_key = row.bytes(),
                            .key_lifetime = Milliseconds{row.number()},
                            .deadline = time_if_any(row.number()),
                            .traceparent = row.bytes()},
                   .state = static_cast<State>(row.number()),
                   .line = std::string{parts_of(row.bytes()).home},
                   .due = from_stored(row.number()),
                   .queued_at = from_stored(row.number()),
                   .claimed_at = from_stored(row.number()),
                   .history = row.bytes(),
                   .shape = row.bytes()};
  if (found.state == State::dead && found.shape.empty()) found.state = State::discarded;
  return found;
}

inline std::string is_in(State state) {
  if (state < State::dead) return fmt::format("state = {}", static_cast<int>(state));
  return state == State::dead ? "state = 3 AND length(shape) > 0"
                              : "state = 3 AND length(shape) = 0";
}

inline std::vector<store::Row> read(Connection& db, const store::Query& query) {
  std::vector<Value> values{
      std::min<std::size_t>(query.limit, (std::numeric_limits<std::int32_t>::max)())};
  std::string where = query.state ? is_in(*query.state) : "1 = 1";
  const auto also = [&](bool wanted, std::string_view test, Value value,
                        std::string_view end = "") {
    if (!wanted) return;
    values.push_back(value);
    where += fmt::format(" AND {} ${}{}", test, values.size(), end);
  };
  also(query.after_id > 0, "s.id >", query.after_id);
  also(!query.task_id.empty(), "task_id =", query.task_id);
  also(!query.shape.empty(), "shape =", query.shape);
  also(!query.tool.empty(), "tool =", query.tool);
  // Shapes are few, so they spare reading every letter.
  also(!query.tool.empty() && query.state == State::dead,
       "shape IN (SELECT shape FROM shapes WHERE shapes.tool =", query.tool, ")");
  also(!query.error_class.empty(),
       "shape IN (SELECT shape FROM shapes WHERE class =", query.error_class, ")");
  also(query.due_by.has_value(), "due <=", to_stored(query.due_by.value_or(TimePoint{})));
  if (query.lease_lapsed) where += " AND lease_end <= now_ms()";
  // Always the order of the index that serves the query.
  std::string_view order = query.task_id.empty() ? "s.id" : "task_id";
  if (query.due_by && query.state == State::done) order = "due";
  if (query.lease_lapsed) order = "lease_end";
  // The index of queued or done rows would have to be sorted for each page, so it is hidden.
  if (order == "s.id" && (query.state == State::queued || query.state == State::done)) {
    where.insert(0, "0 + ");
  }

  std::vector<store::Row> rows;
  db.query(fmt::format("SELECT {}{} FROM states AS s JOIN calls AS c ON c.id = s.id WHERE {} ORDER "
                       "BY {} LIMIT $1",
                       row_columns, query.with_payload ? ", arguments, messages, result" : "",
                       where, order),
           values, [&](Fields& fields) {
             store::Row& row = rows.emplace_back(read_row(fields));
             if (!query.with_payload) return;
             row.call.arguments = fields.bytes();
             row.call.messages = fields.bytes();
             row.result = fields.bytes();
           });
  return rows;
}

inline store::Survey survey(Connection& db, std::string_view after, std::size_t lines) {
  // One statement, so one snapshot: a call that moves between states meanwhile is seen in one of
  // them. The recursion hops from line to line along the index.
  constexpr std::string_view statement = R"(
WITH RECURSIVE heads (n, id) AS (
  SELECT 1, (SELECT id FROM states WHERE state = 0 AND line > $1 ORDER BY line, due, id LIMIT 1)
  UNION ALL
  SELECT n + 1, (SELECT id FROM states WHERE state = 0 AND line > s.line ORDER BY line, due, id LIMIT 1)
  FROM heads CROSS JOIN states AS s WHERE s.id = heads.id AND n < $2)
SELECT 0, due, line FROM heads CROSS JOIN states AS s WHERE s.id = heads.id
UNION ALL SELECT 2, (SELECT lease_end FROM states WHERE state = 1 ORDER BY lease_end LIMIT 1), NULL
UNION ALL SELECT 3, (SELECT id FROM outbox WHERE lane < 2 ORDER BY lane, due, id LIMIT 1), NULL
UNION ALL SELECT 4, now_ms(), NULL)";
  store::Survey found;
  db.select(statement, {after, lines}, [&](Fields& row) {
    const std::int64_t part = row.number();
    const std::int64_t number = row.number();
    switch (part) {
      case 0: found.heads.push_back({row.bytes(), from_stored(number)}); break;
      case 2: found.first_lease_end = time_if_any(number); break;
      case 3: found.has_alerts = number != 0; break;
      default: found.now = from_stored(number);
    }
  });
  std::ranges::sort(found.heads, {}, &store::Survey::Head::line);
  return found;
}

inline Stats stats(Connection& db) {
  constexpr std::string_view statement = R"(
SELECT now_ms(), waiting.n, (SELECT count(*) FROM states WHERE state = 1),
  (SELECT count(*) FROM states WHERE state = 2), letters.n, (SELECT count(*) FROM outbox),
  waiting.oldest, letters.oldest
FROM (SELECT count(*) AS n, min(queued_at) AS oldest FROM states WHERE state = 0) AS waiting,
  (SELECT count(*) AS n, min(due) AS oldest FROM states WHERE state = 3 AND length(shape) > 0) AS letters)";
  Stats found;
  db.select(statement, {}, [&](Fields& row) {
    found = {{},
             from_stored(row.number()),
             row.number(),
             row.number(),
             row.number(),
             row.number(),
             row.number(),
             time_if_any(row.number()),
             time_if_any(row.number())};
  });
  static_cast<Brakes&>(found) = brakes(db);
  return found;
}

inline std::vector<ToolCount> tools(Connection& db) {
  std::vector<ToolCount> found;
  for (const State state : {State::queued, State::running, State::dead}) {
    db.select(fmt::format("SELECT tool, count(*), min({}) FROM states AS s CROSS JOIN calls AS c "
                          "WHERE c.id = s.id AND {} GROUP BY tool",
                          state == State::dead ? "due" : "queued_at", is_in(state)),
              {}, [&](Fields& row) {
                found.push_back({row.bytes(), state, row.number(), from_stored(row.number())});
              });
  }
  return found;
}

inline std::vector<ShapeCount> shapes(Connection& db) {
  std::vector<ShapeCount> found;
  db.select(
      "SELECT shape, tool, class, error, count, first_time, last_time FROM shapes ORDER BY count "
      "DESC, shape",
      {}, [&](Fields& row) {
        found.push_back({row.bytes(), row.bytes(), ErrorClass{row.bytes()}, row.bytes(),
                         row.number(), from_stored(row.number()), from_stored(row.number())});
      });
  return found;
}

}  // namespace deadletter::detail::sql
