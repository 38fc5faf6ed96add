#include <deadletter/queue.hpp>

#include "tests/benchmarks/inputs.hpp"

#include <benchmark/benchmark.h>

namespace dl = deadletter;

namespace {

const dl::RetryDecider decider;
const dl::TimePoint now = std::chrono::system_clock::now();

void status_to_decision(benchmark::State& state) {
  const std::vector<Failure>& failures = shuffled_failures();
  std::size_t i = 0;
  for ([[maybe_unused]] auto _ : state) {
    const Failure failure = failures[i++ % FAILURE_COUNT];
    const dl::Decision decision =
        decider.decide(dl::FailureRecord{.error = dl::HttpError{.status = failure.status},
                                         .attempts = failure.attempts,
                                         .first_seen = now,
                                         .now = now,
                                         .repeat = dl::Repeat::keyed});
    benchmark::DoNotOptimize(decision.action);
    benchmark::DoNotOptimize(decision.delay);
  }
}
BENCHMARK(status_to_decision)->Threads(1)->Threads(2);

void response_to_decision(benchmark::State& state) {
  const dl::Headers headers{{"content-type", "application/json"}};
  std::size_t i = 0;
  for ([[maybe_unused]] auto _ : state) {
    const Response& response = ERROR_RESPONSES[i++ % ERROR_RESPONSES.size()];
    benchmark::DoNotOptimize(decider.decide(
        dl::FailureRecord{.error = *dl::failure_in(response.status, headers, response.body),
                          .attempts = 1,
                          .first_seen = now,
                          .now = now,
                          .repeat = dl::Repeat::keyed}));
  }
}
BENCHMARK(response_to_decision);

/// `head`, then about as many bytes of `item` as the benchmark's argument, then `tail`.
void over_text(benchmark::State& state, std::string text, std::string_view item,
               std::string_view tail, bool (*work)(const std::string&)) {
  while (std::cmp_less(text.size(), state.range())) text += item;
  text += tail;
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(work(text));
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(text.size()));
}

bool check_success(const std::string& body) { return dl::failure_in(200, {}, body).has_value(); }
bool make_key(const std::string& arguments) {
  return dl::idempotency_key({"id", "tool", arguments, dl::Repeat::keyed}).empty();
}
bool scrub(const std::string& text) { return dl::scrub(text).empty(); }

constexpr std::string_view ROW =
    R"({"title":"A line of ordinary text, as a search returns","id":48213,"error":null},)";
constexpr std::string_view PROSE = R"(Liebe Zoë,\n\n\"Ihre Bestellung\" ist unterwegs. 谢谢。)";
constexpr std::string_view EVENT =
    "data: {\"choices\":[{\"delta\":{\"content\":\" word\"},\"finish_reason\":null}]}\n\n";

BENCHMARK_CAPTURE(over_text, success_json, R"({"items":[)", ROW, "0]}", check_success)
    ->Arg(1'000)
    ->Arg(10'000'000);
BENCHMARK_CAPTURE(over_text, success_stream, "", EVENT, "data: [DONE]\n\n", check_success)
    ->Arg(1'000)
    ->Arg(10'000'000);
BENCHMARK_CAPTURE(over_text, idempotency_key, "[", ROW, "0]", make_key)
    ->Arg(1'000)
    ->Arg(10'000'000);
BENCHMARK_CAPTURE(over_text, idempotency_key_of_prose, "\"", PROSE, "\"", make_key)
    ->Arg(1'000)
    ->Arg(10'000'000);
BENCHMARK_CAPTURE(over_text, scrub, "[", ROW, "0]", scrub)->Arg(1'000)->Arg(10'000'000);

}  // namespace
