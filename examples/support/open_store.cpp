#include "examples/support/open_store.hpp"

#include <deadletter/store/sqlite.hpp>
#ifdef WITH_POSTGRES
#include <deadletter/store/postgres.hpp>
#endif

#include <stdexcept>

namespace dl = deadletter;

std::unique_ptr<dl::Store> support::open_store(const std::string& where, bool create) {
  if (where.starts_with("postgresql://") || where.starts_with("postgres://")) {
#ifdef WITH_POSTGRES
    return std::make_unique<dl::PostgresStore>(where, dl::PostgresOptions{.create = create});
#else
    throw std::invalid_argument{"this program was built without libpq"};
#endif
  }
  // A mistyped URL is not echoed, because it may hold a password.
  if (where.find("://") != std::string::npos ||
      (where.starts_with("postgres") && where.find('@') != std::string::npos)) {
    throw std::invalid_argument{
        "--db must be a file's path, or a URL that starts with postgresql://"};
  }
  return std::make_unique<dl::SqliteStore>(where, dl::SqliteOptions{.create = create});
}
