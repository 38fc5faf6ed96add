// The queue through its headers, with default settings.

#include "tests/benchmarks/scratch.hpp"

namespace {

void enqueue(benchmark::State& state) {
  Scratch scratch;
  std::vector<std::vector<dl::ToolCall>> batches(static_cast<std::size_t>(state.range(1)));
  for (auto& batch : batches) {
    batch = scratch.calls(state.range(0), static_cast<std::size_t>(state.range(2)));
  }
  for ([[maybe_unused]] auto _ : state) {
    for (const auto& batch : batches) scratch.queue.enqueue(batch);
  }
  state.SetItemsProcessed(scratch.made);
}
BENCHMARK(enqueue)
    ->Apply(once)
    ->ArgNames({"batch", "times", "messages"})
    ->Args({1, 5000, 0})
    ->Args({256, 200, 0})
    ->Args({1, 1000, 200'000});

void drain(benchmark::State& state, bool succeed) {
  Scratch scratch;
  scratch.fill(state.range(0), static_cast<std::size_t>(state.range(1)), state.range(2));
  for ([[maybe_unused]] auto _ : state) scratch.drain(succeed);
  state.SetItemsProcessed(scratch.made);
}
void drain_sizes(benchmark::internal::Benchmark* benchmark) {
  once(benchmark->ArgNames({"calls", "messages", "tools"})
           ->Args({20'000, 0, 1})
           ->Args({200'000, 0, 1})
           ->Args({20'000, 0, 1000})
           ->Args({3000, 200'000, 1}));
}
BENCHMARK_CAPTURE(drain, succeeding, true)->Apply(drain_sizes);
BENCHMARK_CAPTURE(drain, parked, false)->Apply(drain_sizes);

/// A worker's round for one call: survey, claim and write.
void claim_with_backlog(benchmark::State& state) {
  Scratch scratch;
  scratch.fill(state.range());
  for ([[maybe_unused]] auto _ : state) {
    const dl::store::Survey survey = scratch.store->survey("", 64);
    const dl::store::Row row = scratch.store->claim(
        std::array{dl::store::Pick{survey.heads[0].line}}, std::chrono::hours{1})[0];
    scratch.store->write(std::array{dl::detail::finished(row, "", survey.now)});
  }
}
BENCHMARK(claim_with_backlog)
    ->Arg(1000)
    ->Arg(1'000'000)
    ->Iterations(900)
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

void drain_beside_held_calls(benchmark::State& state) {
  constexpr long count = 20'000;
  Scratch scratch;
  scratch.fill(state.range());
  scratch.store->announce(
      std::array{dl::Alert{.kind = dl::AlertKind::hold_started, .tool = "tool0"}});
  std::vector<dl::ToolCall> calls = scratch.calls(count);
  for (dl::ToolCall& call : calls) call.tool = "healthy";
  scratch.queue.enqueue(calls);
  std::stop_source stop;
  long done = 0;
  dl::Worker worker{*scratch.store, [&](const dl::Delivery& call) -> dl::Outcome {
                      if (call.tool != "healthy") return dl::HttpError{503};
                      if (++done == count) stop.request_stop();
                      return dl::Outcome::success();
                    }};
  for ([[maybe_unused]] auto _ : state) worker.run(stop.get_token());
  state.SetItemsProcessed(count);
}
BENCHMARK(drain_beside_held_calls)->Apply(once)->Arg(1000)->Arg(1'000'000);

}  // namespace
