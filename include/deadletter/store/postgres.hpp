#pragma once

// A store in the schema "deadletter" of a PostgreSQL database, for workers on many machines.

#include <deadletter/detail/postgres/borrowed.hpp>
#include <deadletter/detail/postgres/database.hpp>
#include <deadletter/detail/sql/sql_store.hpp>
#include <deadletter/queue.hpp>

#include <libpq-fe.h>

#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace deadletter {

class PostgresStore final : public detail::sql::SqlStore<detail::postgres::Database> {
 public:
  /// Throws StoreError if it cannot connect now. A connection that is lost later is made again.
  explicit PostgresStore(std::string url, PostgresOptions options = {})
      : SqlStore(std::move(url), options) {}
};

/// Enqueues calls inside the transaction that is open on `connection`, so that they exist only if
/// it commits. A PostgresStore must have created the schema. If this throws, the transaction is as
/// it was.
inline std::size_t enqueue_in_transaction(PGconn* connection, std::span<const ToolCall> calls) {
  detail::postgres::Borrowed db{connection};
  detail::sql::Transaction savepoint{db};
  const std::size_t added = detail::sql::insert(db, detail::new_rows(calls));
  savepoint.commit(true);
  return added;
}

inline bool enqueue_in_transaction(PGconn* connection, const ToolCall& call) {
  return enqueue_in_transaction(connection, {&call, 1}) == 1;
}

}  // namespace deadletter
