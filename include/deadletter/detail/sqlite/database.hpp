#pragma once

#include <deadletter/detail/sql/connection.hpp>
#include <deadletter/detail/sql/schema.hpp>
#include <deadletter/detail/sqlite/handle.hpp>
#include <deadletter/queue/history.hpp>
#include <deadletter/store/options.hpp>

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

namespace deadletter::detail::sqlite {

/// Our database in a SQLite file: opening it safely, transactions and checkpoints.
class Database final : public sql::Connection {
 public:
  Database(const std::string& path, SqliteOptions options)
      : options_(std::move(options)), db_(ready_file(path, options_.create)) {
    sqlite3_busy_handler(db_.get(), &on_busy, this);
    db_.check(sqlite3_create_function(db_.get(), "now_ms", 0, SQLITE_UTF8, this, &now_ms, nullptr,
                                      nullptr));
    // Look before writing anything, so that someone else's file is left as it was.
    const Contents found = contents();
    if (found.version == 0 && !options_.create) {
      throw StoreError{path + ": not a deadletter database", false};
    }
    db_.script(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -16384; PRAGMA "
        "journal_size_limit = 67108864");
    use_write_ahead_log();
    if (!found.marked || found.version < sql::schema_version) make_current();
    sqlite3_wal_hook(db_.get(), &on_commit, this);  // which turns automatic checkpoints off
  }

  void query(std::string_view statement, std::span<const sql::Value> values,
             const sql::RowReader& read) override {
    if (sqlite3_get_autocommit(db_.get()) != 0) now_ = options_.clock();
    db_.run(db_.prepared(statement), values, read);
  }

  std::size_t apply(std::string_view statement, const sql::Batch& batch,
                    std::vector<bool>* matched) override {
    sqlite3_stmt* const compiled = db_.prepared(statement);
    std::size_t total = 0;
    for (std::size_t row = 0; row < batch.size(); ++row) {
      db_.run(compiled, std::span{batch.values}.subspan(row * batch.width, batch.width));
      const auto changed = static_cast<std::size_t>(sqlite3_changes(db_.get()));
      if (matched != nullptr) (*matched)[row] = changed > 0;
      total += changed;
    }
    return total;
  }

  void begin() override {
    db_.run(db_.prepared("BEGIN IMMEDIATE"));
    now_ = options_.clock();  // after the wait for the lock
  }

  void commit(bool announce) override {
    db_.run(db_.prepared("COMMIT"));
    if (announce) {
      const std::lock_guard lock{news_mutex_};
      ++news_;
      has_news_.notify_all();
    }
    if (std::exchange(log_pages_, 0) >= checkpoint_pages) checkpoint();
  }

  void rollback() noexcept override {
    sqlite3_exec(db_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }

  /// This store's own commits wake it at once. SQLite tells nobody of another process's, but
  /// looking for one reads only shared memory, so it is done often.
  void watch(const std::stop_token& stop, const std::function<void()>& wake) {
    constexpr Milliseconds interval{12};
    Handle watcher{db_.path()};
    sqlite3_busy_handler(watcher.get(), &on_busy, this);
    std::pair<std::uint64_t, std::int64_t> seen;
    for (auto latest = seen; !stop.stop_requested(); seen = latest) {
      {
        std::unique_lock lock{news_mutex_};
        has_news_.wait_for(lock, stop, interval, [&] { return news_ != seen.first; });
        latest.first = news_;
      }
      watcher.run(watcher.prepared("PRAGMA data_version"), {},
                  [&](sql::Fields& row) { latest.second = row.number(); });
      if (latest != seen) wake();
    }
  }

 private:
  struct Contents {
    /// Zero for an empty file.
    std::int64_t version = 0;
    /// The file's header says that it is ours.
    bool marked = false;
  };

  static constexpr sql::ColumnTypes types{"INTEGER PRIMARY KEY",
                                          "INTEGER PRIMARY KEY AUTOINCREMENT", "INTEGER", "BLOB"};

  static constexpr std::int64_t application_id = 0x444C5131;  // "DLQ1"
  static constexpr int checkpoint_pages = 1000;

  /// Creates the file readable by its owner alone. SQLite gives its side files the same mode.
  static std::string ready_file(const std::string& path, bool create) {
    namespace fs = std::filesystem;
    check_library(sqlite3_libversion_number());
    if (path == ":memory:") return path;
    if (path.empty()) throw StoreError{"the database's path is empty", false};
    std::error_code ignored;
    if (!create && !fs::exists(path, ignored)) throw StoreError{path + ": no such database", false};
    if (create) {
      const int file = ::open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
      if (file < 0 && errno != EEXIST) {
        throw StoreError{path + ": " + std::generic_category().message(errno), false};
      }
      if (file >= 0) ::close(file);
      if (fs::file_size(path, ignored) == 0) {
        fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write, ignored);
      }
    }
    return fs::absolute(path).string();  // which SQLite cannot take for a URI
  }

  /// Throws if the file holds another program's data, or a newer schema. A dump loses the marks in
  /// the header, so a table repeats the version. Version 1 has no such table, and is known by
  /// having every statement of its schema, word for word, and no other.
  Contents contents() {
    const std::string first = sql::version_1(types);
    std::array<std::int64_t, 5> facts{};
    select(R"(
SELECT (SELECT * FROM pragma_application_id), (SELECT * FROM pragma_user_version), count(*),
  sum(instr(CAST($1 AS TEXT), sql || ';') > 0), sum(name = 'deadletter_version')
FROM sqlite_master WHERE name NOT GLOB 'sqlite_*')",
           {first},
           [&](sql::Fields& row) { std::ranges::generate(facts, [&] { return row.number(); }); });
    auto [id, version, objects, known, has_version_table] = facts;
    if (id == 0 && version == 0) {
      if (objects == 0) return {};
      if (known == objects && known == std::ranges::count(first, ';')) version = 1;
      if (has_version_table != 0) version = scalar("SELECT version FROM deadletter_version");
    } else if (id != application_id) {
      version = 0;
    }
    if (version == 0) throw StoreError{db_.path() + ": not a deadletter database", false};
    sql::check_version(version, db_.path());
    return {version, id == application_id};
  }

  /// A copy of the file may have lost this mode. One that we cannot write to is read as it is.
  void use_write_ahead_log() {
    // Changing the journal mode does not wait for a lock by itself.
    int code = SQLITE_OK;
    for (int tries = 0; (code = sqlite3_exec(db_.get(), "PRAGMA journal_mode = WAL", nullptr,
                                             nullptr, nullptr)) == SQLITE_BUSY;) {
      if (on_busy(this, tries++) == 0) break;
    }
    if (code != SQLITE_READONLY) db_.check(code);
  }

  void make_current() try {
    sql::Transaction transaction{*this};
    const std::int64_t version = contents().version;  // another process may have come first
    if (version == 0) db_.script(sql::version_1(types));
    if (version < 2) {
      db_.script(sql::upgrade_to_2(types) +
                 "CREATE TABLE deadletter_version AS SELECT 2 AS version");
    }
    if (version == 1) {
      db_.script(
          fmt::format("CREATE VIEW alerts AS SELECT * FROM [{}]", sql::news_for_old_workers));
    }
    db_.script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id,
                           sql::schema_version));
    transaction.commit();
  } catch (const StoreError& error) {
    sql::fail_upgrade(error);
  }

  /// Before SQLite 3.51.3, a checkpoint that starts while another connection restarts the log can
  /// corrupt the file. A second connection holds the write lock throughout, so none can.
  void checkpoint() noexcept try {
    if (!guard_) sqlite3_busy_handler(guard_.emplace(db_.path()).get(), &on_busy, this);
    guard_->script("BEGIN IMMEDIATE");
    sqlite3_wal_checkpoint_v2(db_.get(), nullptr, SQLITE_CHECKPOINT_PASSIVE, nullptr, nullptr);
    guard_->script("ROLLBACK");
  } catch (const StoreError&) {
    guard_.reset();  // the commit is safe in the log, and the next one will try again
  }

  static int on_commit(void* self, sqlite3* /*db*/, const char* /*name*/, int log_pages) {
    static_cast<Database*>(self)->log_pages_ = log_pages;
    return SQLITE_OK;
  }

  /// SQLite's own handler backs off to 100 ms, and starves beside a busy worker.
  static int on_busy(void* self, int tries) {
    std::this_thread::sleep_for(Milliseconds{1});
    return tries < static_cast<Database*>(self)->options_.busy_timeout.count() ? 1 : 0;
  }

  static void now_ms(sqlite3_context* context, int /*count*/, sqlite3_value** /*values*/) {
    sqlite3_result_int64(context,
                         to_stored(static_cast<Database*>(sqlite3_user_data(context))->now_));
  }

  SqliteOptions options_;
  Handle db_;
  std::optional<Handle> guard_;
  TimePoint now_;
  int log_pages_ = 0;

  std::mutex news_mutex_;
  std::condition_variable_any has_news_;
  std::uint64_t news_ = 0;
};

}  // namespace deadletter::detail::sqlite
