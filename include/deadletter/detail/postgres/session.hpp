#pragma once

#include <deadletter/detail/postgres/wire.hpp>
#include <deadletter/detail/sql/connection.hpp>
#include <deadletter/detail/text.hpp>
#include <deadletter/queue/store.hpp>

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter::detail::postgres {

using Reply = std::unique_ptr<PGresult, decltype(&PQclear)>;

inline constexpr const char* notify_statement = "NOTIFY deadletter";

/// A lost connection, a conflict, a shortage of connections or memory, a lock timeout, a shutdown,
/// or a standby that has yet to be promoted.
constexpr bool is_temporary(std::string_view sql_state) noexcept {
  for (const std::string_view start :
       {"08", "40", "53200", "53300", "55P03", "57", "25P03", "25006"}) {
    if (sql_state.starts_with(start)) return true;
  }
  return sql_state.empty();
}

inline Reply checked(PGconn* connection, PGresult* result) {
  Reply reply{result, &PQclear};
  const ExecStatusType status = PQresultStatus(result);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return reply;
  // Only the primary message: the detail can quote a row.
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  std::string_view text = message != nullptr ? message : PQerrorMessage(connection);
  throw StoreError{fmt::format("PostgreSQL: {}", take_until(text, '\n')),
                   is_temporary(state != nullptr ? state : "")};
}

inline Reply script(PGconn* connection, const std::string& statements) {
  return checked(connection, PQexec(connection, statements.c_str()));
}

/// Finishes what a PQsend function began on a non-blocking connection; `sent` is what it returned.
/// libpq would wait for ever on a paused backend, because its kernel still answers keepalives.
inline Reply await_reply(PGconn* link, int sent, Milliseconds timeout) {
  using Clock = std::chrono::steady_clock;
  if (sent == 0) return checked(link, nullptr);
  Reply last{nullptr, &PQclear};
  for (Clock::time_point heard = Clock::now();;) {
    const bool sending = PQflush(link) == 1;
    if (!sending && PQisBusy(link) == 0) {
      PGresult* const next = PQgetResult(link);
      if (next == nullptr) return last;
      last = checked(link, next);
      continue;
    }
    pollfd socket{PQsocket(link), static_cast<short>(sending ? POLLIN | POLLOUT : POLLIN), 0};
    if (::poll(&socket, 1, 100) > 0) {
      if (PQconsumeInput(link) == 0) return checked(link, nullptr);
      heard = Clock::now();
    } else if (to_ms(Clock::now() - heard) > timeout) {
      throw StoreError{"PostgreSQL: the server has stopped answering", true};
    }
  }
}

/// The shared SQL in PostgreSQL's terms. A batch goes as one statement, with an array for each
/// column.
class Session : public sql::Connection {
 public:
  void query(std::string_view statement, std::span<const sql::Value> values,
             const sql::RowReader& read) final {
    const auto locks = [](std::string_view) { return "FOR UPDATE OF s SKIP LOCKED"; };
    read_rows(execute(sql::expand_marks(statement, locks), Parameters{values}), read);
  }

  std::size_t apply(std::string_view statement, const sql::Batch& batch,
                    std::vector<bool>* matched) final {
    const Reply reply =
        execute(for_batch(statement, batch.width) + (matched != nullptr ? " RETURNING b.n" : ""),
                Parameters{batch});
    read_rows(reply, [&](sql::Fields& row) {
      matched->at(static_cast<std::size_t>(row.number() - 1)) = true;
    });
    return std::stoul(PQcmdTuples(reply.get()));
  }

 private:
  virtual Reply execute(const std::string& statement, const Parameters& parameters) = 0;

  static void read_rows(const Reply& reply, const sql::RowReader& read) {
    for (int row = 0; row < PQntuples(reply.get()); ++row) {
      Columns columns{reply.get(), row};
      read(columns);
    }
  }

  /// $1 becomes the column b.c1 of a table that is made from the arrays.
  static std::string for_batch(std::string_view statement, std::size_t width) {
    std::string arrays = "$1";
    std::string columns = "c1";
    for (std::size_t i = 2; i <= width; ++i) {
      arrays += fmt::format(", ${}", i);
      columns += fmt::format(", c{}", i);
    }
    std::string text{take_until(statement, '$')};
    while (!statement.empty()) text.append("b.c").append(take_until(statement, '$'));
    return sql::expand_marks(text, [&](std::string_view mark) {
      if (skip(mark, "racing ")) return std::string{mark};  // only where writers can overlap
      return fmt::format("{} unnest({}) WITH ORDINALITY AS b ({}, n)", take_until(mark, ' '),
                         arrays, columns);
    });
  }
};

}  // namespace deadletter::detail::postgres
