#pragma once

// The scratch server that tests/postgres/with-server starts.

#include <deadletter/store/postgres.hpp>

#include "tests/contract/fixture.hpp"

#include <cstdlib>

namespace pg = dl::detail::postgres;

inline std::string from_launcher(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any
  if (value == nullptr) {
    throw std::runtime_error{"run these tests through tests/postgres/with-server"};
  }
  return value;
}

inline std::string url_of(std::string_view database,
                          const std::string& port = from_launcher("SCRATCH_PG_PORT")) {
  return fmt::format("postgresql://test:s3cret-pw@127.0.0.1:{}/{}", port, database);
}

/// The first column of the first row, or 0 if there is none.
inline int number_from(const pg::Link& link, const std::string& statement) {
  const pg::Reply reply = pg::script(link.get(), statement);
  return PQntuples(reply.get()) == 0 ? 0 : std::stoi(PQgetvalue(reply.get(), 0, 0));
}
