// google-cloud-cpp on the error responses of decision.cpp. It makes no client, and sends nothing.

#include "tests/benchmarks/inputs.hpp"

#include <benchmark/benchmark.h>
#include <google/cloud/internal/rest_response.h>

namespace {

namespace rest = google::cloud::rest_internal;

void google_response_to_status(benchmark::State& state) {
  std::size_t i = 0;
  for ([[maybe_unused]] auto _ : state) {
    const auto& [status, body] = ERROR_RESPONSES[i++ % ERROR_RESPONSES.size()];
    benchmark::DoNotOptimize(rest::AsStatus(static_cast<rest::HttpStatusCode>(status), body));
  }
}
BENCHMARK(google_response_to_status);

}  // namespace
