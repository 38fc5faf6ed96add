#pragma once

// A store in one SQLite file, which any number of processes on one machine may share.

#include <deadletter/detail/sql/sql_store.hpp>
#include <deadletter/detail/sqlite/database.hpp>
#include <deadletter/queue.hpp>

#include <filesystem>
#include <utility>

namespace deadletter {

class SqliteStore final : public detail::sql::SqlStore<detail::sqlite::Database> {
 public:
  /// Throws StoreError if the file cannot be opened, is not ours, or has a newer schema.
  explicit SqliteStore(const std::filesystem::path& file, SqliteOptions options = {})
      : SqlStore(file.string(), std::move(options)) {}
};

}  // namespace deadletter
