#pragma once

#include <deadletter/detail/postgres/session.hpp>
#include <deadletter/detail/require.hpp>

#include <libpq-fe.h>

#include <string>

namespace deadletter::detail::postgres {

/// A user's connection, inside their transaction. It leaves no setting or prepared statement
/// behind.
class Borrowed final : public Session {
 public:
  explicit Borrowed(PGconn* connection) : connection_(connection) {
    require(PQtransactionStatus(connection) == PQTRANS_INTRANS,
            "enqueue_in_transaction: the connection must be in a transaction");
  }

  void begin() override {
    search_path_ = PQgetvalue(script(connection_, "SHOW search_path").get(), 0, 0);
    script(connection_, "SAVEPOINT deadletter; SET LOCAL search_path = deadletter");
  }

  void commit(bool announce) override {
    if (announce) script(connection_, notify_statement);
    const char* const path = search_path_.c_str();
    checked(connection_, PQexecParams(connection_, "SELECT set_config('search_path', $1, true)", 1,
                                      nullptr, &path, nullptr, nullptr, 0));
    script(connection_, "RELEASE deadletter");
  }

  void rollback() noexcept override {
    PQclear(PQexec(connection_, "ROLLBACK TO deadletter; RELEASE deadletter"));
  }

 private:
  Reply execute(const std::string& statement, const Parameters& parameters) override {
    return checked(connection_, parameters.with_arrays([&](const char* const* values,
                                                           const int* lengths, const int* formats) {
      return PQexecParams(connection_, statement.c_str(), parameters.count(), parameters.types(),
                          values, lengths, formats, 1);
    }));
  }

  PGconn* connection_;
  std::string search_path_;
};

}  // namespace deadletter::detail::postgres
