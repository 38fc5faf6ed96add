#include "examples/tools/support/open_store.hpp"

#include <deadletter/store/sqlite.hpp>
#ifdef WITH_POSTGRES
#include <deadletter/store/postgres.hpp>
#endif

#include <filesystem>
#include <stdexcept>

namespace dl = deadletter;

std::unique_ptr<dl::Store> support::open_store(const std::string& where, bool create,
                                               const Note& note) {
  if (where.starts_with("postgresql://") || where.starts_with("postgres://")) {
#ifdef WITH_POSTGRES
    return std::make_unique<dl::PostgresStore>(where, dl::PostgresOptions{.create = create});
#else
    throw std::invalid_argument{"this program was built without libpq"};
#endif
  }
  // A mistyped URL, or libpq's "host=... password=..." form, is not echoed: it may hold a password.
  const auto has = [&](const char* part) { return where.find(part) != std::string::npos; };
  if (has("://") || has("password=") || has("host=") || has("dbname=") ||
      (where.starts_with("postgres") && has("@"))) {
    throw std::invalid_argument{
        "--db must be a file's path, or a URL that starts with postgresql://"};
  }
  std::error_code ignored;
  const bool is_new = !std::filesystem::exists(where, ignored);
  auto store = std::make_unique<dl::SqliteStore>(where, dl::SqliteOptions{.create = create});
  if (is_new) note(fmt::format("Created a new database, {:?}", where));
  return store;
}
