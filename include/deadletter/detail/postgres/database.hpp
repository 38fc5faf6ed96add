#pragma once

#include <deadletter/detail/postgres/connect.hpp>
#include <deadletter/detail/postgres/session.hpp>
#include <deadletter/detail/sql/schema.hpp>
#include <deadletter/loop/timer.hpp>
#include <deadletter/store/options.hpp>

#include <libpq-fe.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <utility>

namespace deadletter::detail::postgres {

/// Our own connection: it makes or upgrades the schema, reconnects, and listens.
class Database final : public Session {
 public:
  Database(std::string url, PostgresOptions options)
      : url_(std::move(url)), timeout_(options.reply_timeout) {
    check_url(url_);
    link_ = open("any");
    const std::int64_t found = stored_version();
    if (found == 0 && !options.create) {
      throw StoreError{"PostgreSQL: this database has no deadletter schema", false};
    }
    if (found < sql::schema_version) make_current();
  }

  void begin() override {
    run(connection(), "BEGIN ISOLATION LEVEL READ COMMITTED");
    in_transaction_ = true;
  }

  void commit(bool announce) override {
    run(connection(), announce ? std::string{notify_statement} + "; COMMIT" : "COMMIT");
    in_transaction_ = false;
  }

  /// Closing rolls back, and also leaves a server that is paused or no longer the primary.
  void rollback() noexcept override {
    link_.reset();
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
  static constexpr Milliseconds count_timeout = std::chrono::minutes{10};
  static constexpr Milliseconds check_interval = std::chrono::seconds{2};

  static constexpr const char* rest_of_version_1 = R"(
CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql STABLE
  AS 'SELECT floor(date_part(''epoch'', statement_timestamp()) * 1000)::bigint';
ALTER TABLE states SET (autovacuum_vacuum_scale_factor = 0.02);
CREATE TABLE schema_version AS SELECT 1::bigint AS version)";

  // The function is immutable, so the planner calls it even when there are no rows.
  static constexpr std::string_view stop_old_workers = R"(
CREATE FUNCTION upgraded() RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RAISE '{}'; END $$;
CREATE VIEW alerts AS SELECT * FROM outbox WHERE upgraded() WITH CHECK OPTION)";

  // Release 0.1.0 could leave a queued state with no call. Nothing claims one, so it comes to the
  // front of its line, and only the start of a line with one at its front is searched.
  static constexpr const char* delete_orphans = R"(
WITH RECURSIVE heads AS (
  (SELECT id, line FROM states WHERE state = 0 ORDER BY line, due, id LIMIT 1)
  UNION ALL SELECT next.* FROM heads, LATERAL (SELECT id, line FROM states
    WHERE state = 0 AND line > heads.line ORDER BY line, due, id LIMIT 1) AS next)
DELETE FROM states WHERE id = ANY (ARRAY(
  SELECT orphans.id FROM (SELECT * FROM heads LIMIT 256) AS head, LATERAL (SELECT id FROM states AS s
    WHERE (SELECT id FROM calls WHERE id = head.id) IS NULL AND state = 0 AND line = head.line
    ORDER BY due, id LIMIT 4096) AS orphans
  WHERE (SELECT id FROM calls WHERE id = orphans.id) IS NULL)))";

  // A queue's size swings faster than statistics follow, so the planner is left only index lookups.
  // The timeouts free the locks of a worker that freezes inside a transaction.
  static constexpr const char* session_settings = R"(
SET search_path = deadletter; SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off;
SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off; SET enable_sort = off;
SET lock_timeout = '10s'; SET idle_in_transaction_session_timeout = '10s';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off')";

  void run(PGconn* link, const std::string& statements) const {
    await_reply(link, PQsendQuery(link, statements.c_str()), timeout_);
  }

  Link open(const char* wanted) const {
    Link link = connect(url_, wanted);
    PQsetnonblocking(link.get(), 1);
    run(link.get(), session_settings);
    return link;
  }

  /// Reconnects between transactions, never inside one, and only to a server that takes writes.
  PGconn* connection() {
    if (in_transaction_) return link_.get();
    // Two reads: a server that shuts down sends a last message before it closes.
    const auto alive = [&] { return PQconsumeInput(link_.get()) != 0; };
    // NOLINTNEXTLINE(misc-redundant-expression)
    if (PQtransactionStatus(link_.get()) != PQTRANS_IDLE || !alive() || !alive()) link_.reset();
    try {
      if (!link_ || is_read_only(link_.get())) {
        link_ = open("read-write");
        prepared_.clear();
      }
    } catch (const StoreError&) {
      if (!link_) throw;  // otherwise the read-only server can still be read
    }
    return link_.get();
  }

  Reply execute(const std::string& statement, const Parameters& parameters) override {
    PGconn* const link = connection();
    auto found = prepared_.find(statement);
    if (found == prepared_.end()) {
      const std::string name = "s" + std::to_string(prepared_.size());
      await_reply(link,
                  PQsendPrepare(link, name.c_str(), statement.c_str(), parameters.count(),
                                parameters.types()),
                  timeout_);
      found = prepared_.emplace(statement, name).first;
    }
    // Counting takes longer as the store grows, so it gets more time from a server that is awake.
    const bool counts = statement.find("count(*)") != npos;
    if (counts) run(link, "SELECT");
    const int sent = parameters.with_arrays(
        [&](const char* const* values, const int* lengths, const int* formats) {
          return PQsendQueryPrepared(link, found->second.c_str(), parameters.count(), values,
                                     lengths, formats, 1);
        });
    return await_reply(link, sent, counts ? (std::max)(timeout_, count_timeout) : timeout_);
  }

  /// Zero if there is no schema. Throws if it is newer than ours.
  std::int64_t stored_version() {
    if (scalar("SELECT 1 FROM pg_tables WHERE schemaname = 'deadletter' AND tablename = "
               "'schema_version'") == 0) {
      return 0;
    }
    const std::int64_t version = scalar("SELECT version FROM schema_version");
    sql::check_version(version, "PostgreSQL");
    return version;
  }

  void make_current() try {
    constexpr std::string_view key = "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY";
    constexpr sql::ColumnTypes types{key, key, "bigint", "bytea"};
    sql::Transaction transaction{*this};
    run(connection(), "SELECT pg_advisory_xact_lock(hashtext('deadletter schema'))");
    const std::int64_t version = stored_version();  // another process may have come first
    // IF NOT EXISTS would need the right to create schemas even where an administrator has made
    // ours.
    if (scalar("SELECT 1 FROM pg_namespace WHERE nspname = 'deadletter'") == 0) {
      run(connection(), "CREATE SCHEMA deadletter");
    }
    if (version == 0) run(connection(), sql::version_1(types) + rest_of_version_1);
    if (version < 2) {
      run(connection(), sql::upgrade_to_2(types) + "UPDATE schema_version SET version = 2");
    }
    if (version == 1) run(connection(), fmt::format(stop_old_workers, sql::news_for_old_workers));
    transaction.commit();
  } catch (const StoreError& error) {
    sql::fail_upgrade(error);
  }

  void listen(const std::stop_token& stop, const std::function<void()>& wake) const {
    const Link link = open("read-write");
    using Clock = std::chrono::steady_clock;
    for (Clock::time_point next_check; !stop.stop_requested();) {
      if (Clock::now() >= next_check) {
        run(link.get(), delete_orphans);
        run(link.get(), "LISTEN deadletter");
        next_check = Clock::now() + check_interval;
      }
      while (PGnotify* news = PQnotifies(link.get())) PQfreemem(news);
      wake();  // the first time, for anything queued while nobody listened
      {
        pollfd socket{PQsocket(link.get()), POLLIN, 0};
        const std::stop_callback interrupt{stop, [&] { ::shutdown(socket.fd, SHUT_RD); }};
        ::poll(&socket, 1, static_cast<int>(check_interval.count()));
      }
      if (PQconsumeInput(link.get()) == 0) return;
    }
  }

  std::string url_;
  Milliseconds timeout_;
  Link link_{nullptr, &PQfinish};
  bool in_transaction_ = false;
  std::unordered_map<std::string, std::string> prepared_;
};

}  // namespace deadletter::detail::postgres
