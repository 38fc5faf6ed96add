#pragma once

#include <deadletter/store/postgres.hpp>

#include "examples/tools/support/open_store.hpp"
#include "tests/benchmarks/inputs.hpp"
#include "tests/support/process.hpp"

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <string>
#include <vector>

namespace dl = deadletter;

/// An empty store: a SQLite file, or the scratch cluster when run through
/// tests/postgres/with-server.
struct Scratch {
  TempDir folder;
  std::string where = locate();
  std::unique_ptr<dl::Store> store = support::open_store(where, true);
  dl::Queue queue{*store};
  long made = 0;

  /// With 1 KB of arguments.
  std::vector<dl::ToolCall> calls(long count, std::size_t message_size = 0, long tools = 1) {
    std::vector<dl::ToolCall> all;
    for (const long end = made + count; made < end; ++made) {
      all.push_back({fmt::format("call-{}", made), fmt::format("tool{}", made % tools),
                     fmt::format(R"({{"call":{},"body":"{}"}})", made, filler(920)),
                     dl::Repeat::keyed, filler(message_size)});
    }
    return all;
  }

  void fill(long count, std::size_t message_size = 0, long tools = 1) {
    for (long left = count; left > 0; left -= 1000) {
      queue.enqueue(calls(std::min(left, 1000L), message_size, tools));
    }
  }

  void drain(bool succeed) const {
    dl::Worker{*store,
               [&](const dl::Delivery& call) -> dl::Outcome {
                 if (succeed) return dl::Outcome::success();
                 return dl::HttpError{400, "invalid_amount",
                                      "The amount of " + call.task_id + " is not positive"};
               }}
        .run_until_idle();
  }

 private:
  [[nodiscard]] std::string locate() const {
    const char* port =
        std::getenv("SCRATCH_PG_PORT");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    if (port == nullptr) return folder / "queue.db";
    std::string url = fmt::format("postgresql://test:s3cret-pw@127.0.0.1:{}/postgres", port);
    namespace pg = dl::detail::postgres;
    pg::script(pg::connect(url).get(), "DROP SCHEMA IF EXISTS deadletter CASCADE; CHECKPOINT");
    return url;
  }
};

/// For work that is too long, or uses up too much, to repeat.
inline void once(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(1)->UseRealTime()->Unit(benchmark::kMillisecond);
}
