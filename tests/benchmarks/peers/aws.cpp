// The AWS SDK on the inputs of decision.cpp. It makes no client, and sends nothing.

#include "tests/benchmarks/inputs.hpp"

#include <aws/core/Aws.h>
#include <aws/core/client/AWSError.h>
#include <aws/core/client/AWSErrorMarshaller.h>
#include <aws/core/client/CoreErrors.h>
#include <aws/core/client/RetryStrategy.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <aws/core/http/standard/StandardHttpResponse.h>
#include <benchmark/benchmark.h>

#include <memory>

namespace {

namespace http = Aws::Http;

void aws_status_to_decision(benchmark::State& state) {
  const std::vector<Failure>& failures = shuffled_failures();
  const Aws::Client::StandardRetryStrategy strategy{100};
  std::size_t i = 0;
  for ([[maybe_unused]] auto _ : state) {
    const Failure failure = failures[i++ % FAILURE_COUNT];
    const auto error = Aws::Client::CoreErrorsMapper::GetErrorForHttpResponseCode(
        static_cast<http::HttpResponseCode>(failure.status));
    // Its ShouldRetry spends a retry quota that soon runs dry, so the error is asked directly.
    benchmark::DoNotOptimize(
        error.ShouldRetry() ? strategy.CalculateDelayBeforeNextRetry(error, failure.attempts) : 0);
  }
}
BENCHMARK(aws_status_to_decision);

void aws_response_to_error(benchmark::State& state) {
  Aws::Client::CoreErrorsMapper::InitCoreErrorsMapper();
  const auto request = std::make_shared<http::Standard::StandardHttpRequest>(
      "http://127.0.0.1/", http::HttpMethod::HTTP_POST);
  request->SetResponseStreamFactory(Aws::Utils::Stream::DefaultResponseStreamFactoryMethod);
  std::vector<std::unique_ptr<http::Standard::StandardHttpResponse>> responses;
  for (const auto& [status, body] : ERROR_RESPONSES) {
    auto& response =
        responses.emplace_back(std::make_unique<http::Standard::StandardHttpResponse>(request));
    response->SetResponseCode(static_cast<http::HttpResponseCode>(status));
    response->AddHeader("content-type", "application/json");
    response->GetResponseBody() << body;
  }
  const Aws::Client::JsonErrorMarshaller marshaller;
  std::size_t i = 0;
  for ([[maybe_unused]] auto _ : state) {
    const http::HttpResponse& response = *responses[i++ % responses.size()];
    response.GetResponseBody().clear();
    response.GetResponseBody().seekg(0);
    benchmark::DoNotOptimize(marshaller.Marshall(response));
  }
}
BENCHMARK(aws_response_to_error);

}  // namespace
