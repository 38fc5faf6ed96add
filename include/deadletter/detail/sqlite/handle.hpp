#pragma once

#include <deadletter/detail/sql/connection.hpp>
#include <deadletter/queue/store.hpp>

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace deadletter::detail::sqlite {

/// Takes the version of the library that is loaded, which may be older than its header.
inline void check_library(int version) {
  if (version >= 3'035'000) return;  // the first with RETURNING
  throw StoreError{
      fmt::format("SQLite 3.35 or later is needed, and this is 3.{}", version / 1000 % 1000),
      false};
}

/// One open SQLite connection, with its prepared statements.
class Handle {
 public:
  explicit Handle(std::string path) : path_(std::move(path)) {
    sqlite3* db = nullptr;
    const int code =
        sqlite3_open_v2(path_.c_str(), &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    db_.reset(db);
    check(code);
  }

  [[nodiscard]] sqlite3* get() const noexcept { return db_.get(); }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  void check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_DONE) return;
    std::string what = fmt::format("{}: {}", path_, sqlite3_errmsg(get()));
    const int system = sqlite3_system_errno(get());
    if (system != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
      what += " (" + std::generic_category().message(system) + ")";
    }
    throw StoreError{what, code == SQLITE_BUSY || code == SQLITE_LOCKED || code == SQLITE_PROTOCOL};
  }

  void script(const std::string& statements) const {
    check(sqlite3_exec(get(), statements.c_str(), nullptr, nullptr, nullptr));
  }

  sqlite3_stmt* prepared(std::string_view statement) {
    if (const auto found = statements_.find(statement); found != statements_.end()) {
      return found->second.get();
    }
    std::string text = sql::expand_marks(statement, [](std::string_view) { return ""; });
    std::ranges::replace(text, '$', '?');
    sqlite3_stmt* compiled = nullptr;
    check(
        sqlite3_prepare_v3(get(), text.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &compiled, nullptr));
    return statements_.emplace(statement, Statement{compiled, &sqlite3_finalize})
        .first->second.get();
  }

  void run(sqlite3_stmt* statement, std::span<const sql::Value> values = {},
           const sql::RowReader& read = {}) const {
    const Statement reset_at_exit{statement, &sqlite3_reset};
    int index = 0;
    for (const sql::Value& value : values) {
      ++index;
      check(value.is_bytes ? sqlite3_bind_blob64(statement, index, value.bytes.data(),
                                                 value.bytes.size(), nullptr)
                           : sqlite3_bind_int64(statement, index, value.number));
    }
    int code = sqlite3_step(statement);
    for (; code == SQLITE_ROW; code = sqlite3_step(statement)) {
      Columns columns{statement};
      if (read) read(columns);
    }
    check(code);
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  class Columns final : public sql::Fields {
   public:
    explicit Columns(sqlite3_stmt* statement) noexcept : statement_(statement) {}
    std::int64_t number() override { return sqlite3_column_int64(statement_, next_++); }
    std::string bytes() override {
      const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, next_));
      return {data, data + sqlite3_column_bytes(statement_, next_++)};
    }

   private:
    sqlite3_stmt* statement_;
    int next_ = 0;
  };

  std::string path_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> db_{nullptr, &sqlite3_close};
  std::map<std::string, Statement, std::less<>> statements_;
};

}  // namespace deadletter::detail::sqlite
