#pragma once

#include <deadletter/decision/time.hpp>

#include <functional>

namespace deadletter {

struct SqliteOptions {
  /// If false, a missing file is an error.
  bool create = true;
  /// How long to wait for another process's write before reporting that the file is locked.
  Milliseconds busy_timeout = std::chrono::seconds{10};
  /// The store's clock, for tests to replace.
  std::function<TimePoint()> clock = std::chrono::system_clock::now;
};

struct PostgresOptions {
  /// If false, a database without our schema is an error.
  bool create = true;
  /// A server that is silent for this long during a statement is a temporary error.
  Milliseconds reply_timeout = std::chrono::seconds{20};
};

}  // namespace deadletter
