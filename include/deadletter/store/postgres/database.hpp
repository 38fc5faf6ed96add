#pragma once

#include <deadletter/decision/timer.hpp>
#include <deadletter/store/postgres/connect.hpp>
#include <deadletter/store/postgres/session.hpp>
#include <deadletter/store/sql/schema.hpp>

#include <libpq-fe.h>
#include <poll.h>
#include <sys/socket.h>

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <utility>

namespace deadletter {

struct PostgresOptions {
  /// If false, a database without our schema is an error.
  bool create = true;
};

namespace detail::postgres {

/// Our own connection: it makes the schema, reconnects, and listens.
class Database final : public Session {
 public:
  Database(std::string url, PostgresOptions options) : url_(std::move(url)) {
    check_url(url_);
    if (!has_schema()) {
      if (!options.create) {
        throw StoreError{"PostgreSQL: this database has no deadletter schema", false};
      }
      create_schema();
    }
    sql::check_version(scalar("SELECT version FROM schema_version"), "PostgreSQL");
  }

  void begin() override {
    script(connection(), "BEGIN ISOLATION LEVEL READ COMMITTED");
    in_transaction_ = true;
  }

  void commit(bool announce) override {
    script(connection(), announce ? std::string{NOTIFY} + "; COMMIT" : "COMMIT");
    in_transaction_ = false;
  }

  void rollback() noexcept override {
    PQclear(PQexec(link_.get(), "ROLLBACK"));
    in_transaction_ = false;
  }

  /// Uses a connection of its own.
  void watch(const std::stop_token& stop, const std::function<void()>& wake) const {
    while (!stop.stop_requested()) {
      try {
        listen(stop, wake);
      } catch (const StoreError&) {
        SteadyTimer::sleep(std::chrono::seconds{1},
                           stop);  // the worker polls, and reports, meanwhile
      }
    }
  }

 private:
  // A queue's size swings faster than statistics follow, so the planner is left only index lookups.
  // The timeouts free the locks of a worker that freezes inside a transaction.
  static constexpr const char* SETTINGS = R"(
SET search_path = deadletter; SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off;
SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off; SET enable_sort = off;
SET lock_timeout = '10s'; SET idle_in_transaction_session_timeout = '10s';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off')";

  /// Reconnects between transactions, never inside one.
  PGconn* connection() {
    // Two reads: a server that shuts down sends a last message before it closes.
    const auto alive = [&] { return link_ && PQconsumeInput(link_.get()) != 0; };
    if (!in_transaction_ && !(alive() && alive())) {  // NOLINT(misc-redundant-expression)
      Link link = connect(url_);
      script(link.get(), SETTINGS);
      link_ = std::move(link);
      prepared_.clear();
    }
    return link_.get();
  }

  Reply execute(const std::string& statement, const Parameters& parameters) override {
    PGconn* const link = connection();
    auto found = prepared_.find(statement);
    if (found == prepared_.end()) {
      const std::string name = "s" + std::to_string(prepared_.size());
      checked(link, PQprepare(link, name.c_str(), statement.c_str(), parameters.count(),
                              parameters.types()));
      found = prepared_.emplace(statement, name).first;
    }
    return checked(link, parameters.with_arrays([&](const char* const* values, const int* lengths,
                                                    const int* formats) {
      return PQexecPrepared(link, found->second.c_str(), parameters.count(), values, lengths,
                            formats, 1);
    }));
  }

  bool has_schema() {
    return scalar(
               "SELECT count(*) FROM pg_tables WHERE schemaname = 'deadletter' AND tablename = "
               "'schema_version'") > 0;
  }

  void create_schema() {
    sql::Transaction transaction{*this};
    script(connection(), "SELECT pg_advisory_xact_lock(hashtext('deadletter schema'))");
    if (!has_schema()) {
      // IF NOT EXISTS would need the right to create schemas even where an administrator has made
      // ours.
      if (scalar("SELECT count(*) FROM pg_namespace WHERE nspname = 'deadletter'") == 0) {
        script(connection(), "CREATE SCHEMA deadletter");
      }
      constexpr std::string_view key = "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY";
      script(connection(), sql::schema({key, key, "bigint", "bytea"}));
      script(connection(), fmt::format(R"(
CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql STABLE
  AS 'SELECT floor(date_part(''epoch'', statement_timestamp()) * 1000)::bigint';
ALTER TABLE states SET (autovacuum_vacuum_scale_factor = 0.02);
CREATE TABLE schema_version AS SELECT {}::bigint AS version)",
                                       sql::SCHEMA_VERSION));
    }
    transaction.commit();
  }

  void listen(const std::stop_token& stop, const std::function<void()>& wake) const {
    const Link link = connect(url_);
    script(link.get(), "LISTEN deadletter");
    wake();  // for anything queued while nobody listened
    for (pollfd socket{PQsocket(link.get()), POLLIN, 0}; !stop.stop_requested();) {
      {
        const std::stop_callback interrupt{stop, [&] { ::shutdown(socket.fd, SHUT_RD); }};
        ::poll(&socket, 1, -1);
      }
      if (PQconsumeInput(link.get()) == 0) return;
      while (PGnotify* news = PQnotifies(link.get())) PQfreemem(news);
      wake();
    }
  }

  std::string url_;
  Link link_{nullptr, &PQfinish};
  bool in_transaction_ = false;
  std::unordered_map<std::string, std::string> prepared_;
};

}  // namespace detail::postgres
}  // namespace deadletter
