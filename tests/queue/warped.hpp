#pragma once

#include <deadletter/store/sqlite.hpp>

#include "tests/support/queue.hpp"

/// A store whose clock the test can move.
struct Warped {
  TempDir folder;
  std::atomic<dl::Milliseconds> warp{};
  dl::SqliteStore store{
      folder / "db", {.clock = [this] { return std::chrono::system_clock::now() + warp.load(); }}};
  dl::Queue queue{store};
  dl::Inbox inbox{store};

  [[nodiscard]] dl::CallRecord record(std::string_view task_id) const {
    return queue.find(task_id).value();
  }

  /// Runs a worker, and stops it during its `count`th attempt.
  void attempt(int count, const dl::Handler& handler, dl::WorkerOptions options = {}) {
    std::stop_source stop;
    dl::Worker{store,
               [&](const dl::Delivery& call) {
                 if (--count == 0) stop.request_stop();
                 return handler(call);
               },
               std::move(options)}
        .run_until_idle(stop.get_token());
  }
};
