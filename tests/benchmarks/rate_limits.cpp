// tool_worker, dl::retry and boto3 under a token bucket on loopback. They run side by side, each
// against a bucket of its own, with 32 threads and 50 ms a call.
// Usage: rate_limit_benchmark [PYTHON_WITH_BOTO3]

#include "examples/support/http_client.hpp"
#include "examples/support/loopback_server.hpp"
#include "examples/tools/simulate/scenario.hpp"
#include "tests/support/process.hpp"

#include <atomic>
#include <cmath>
#include <future>

namespace dl = deadletter;
using namespace std::chrono_literals;

namespace {

constexpr int threads = 32;

struct Limit {
  double rate;
  double burst;
  int calls;
  bool headers;
};

using Client = std::function<void(const std::string& url, int calls)>;

void tool_worker(const std::string& url, int calls) {
  const TempDir folder;
  dl::SqliteStore store{folder / "db"};
  for (int i = 0; i < calls; ++i) {
    dl::Queue{store}.enqueue({std::to_string(i), "t", "{}", dl::Repeat::safe});
  }
  Process worker{{"tool_worker", "--db", folder / "db", "--url", url, "--until-idle", "--threads",
                  std::to_string(threads)}};
  while (!worker.has_ended()) std::this_thread::sleep_for(100ms);
}

void retry_on_one_gate(const std::string& url, int calls) {
  dl::OutageGate gate;
  std::atomic<int> left = calls;
  std::vector<std::jthread> all(threads);
  for (std::jthread& thread : all) {
    thread = std::jthread{[&] {
      for (support::HttpClient client{url}; left-- > 0;) {
        (void)dl::retry({.budget = 1h, .repeat = dl::Repeat::safe, .gate = &gate},
                        [&](const dl::Attempt& attempt) {
                          return client.post({.body = "{}", .reply_headers = attempt.reported});
                        });
      }
    }};
  }
}

std::string measure(const Limit& limit, const char* name, const Client& client) {
  using Clock = std::chrono::steady_clock;
  std::mutex mutex;
  simulate::TokenBucket bucket{limit.rate, limit.burst};
  std::optional<Clock::time_point> start;
  Clock::time_point end;
  int rejected = 0;
  int rejected_later = 0;  // after the first second, in which no client knows of the limit
  const support::LoopbackServer server{
      [&](const httplib::Request&, httplib::Response& response) {
        std::unique_lock lock{mutex};
        end = Clock::now();
        start = start.value_or(end);
        const bool fits = bucket.take(std::chrono::floor<dl::Milliseconds>(end - *start));
        rejected += fits ? 0 : 1;
        rejected_later += fits || end - *start < 1s ? 0 : 1;
        if (limit.headers) {
          response.set_header("x-ratelimit-remaining", fmt::to_string(std::floor(bucket.tokens)));
          response.set_header("x-ratelimit-reset",
                              fmt::format("{:.3f}", (limit.burst - bucket.tokens) / limit.rate));
        }
        if (!fits) {
          response.set_header("Retry-After",
                              fmt::to_string(std::ceil((1 - bucket.tokens) / limit.rate)));
        }
        lock.unlock();
        response.status = fits ? 200 : 429;
        response.set_content(fits ? "{}" : R"({"__type":"ThrottlingException"})",
                             "application/json");
        if (fits) std::this_thread::sleep_for(50ms);
      },
      std::size_t{2} * threads};
  client(server.url(), limit.calls);
  const double took = std::chrono::duration<double>{end - start.value()}.count();
  return fmt::format(
      "{:5.2f}/s, {:4} calls{:9} {:12} {:4} rejected ({} later), {:.0f}% of the ideal time",
      limit.rate, limit.calls, limit.headers ? ", headers" : "", name, rejected, rejected_later,
      100 * took * limit.rate / (limit.calls - limit.burst));
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::pair<const char*, Client>> clients{{"tool_worker", tool_worker},
                                                      {"dl::retry", retry_on_one_gate}};
  if (argc > 1) {
    clients.emplace_back("boto3", [&](const std::string& url, int calls) {
      Process peer{{argv[1], "tests/benchmarks/peers/boto.py", url, std::to_string(calls),
                    std::to_string(threads)}};
      while (!peer.has_ended()) std::this_thread::sleep_for(100ms);
    });
  }
  std::vector<std::future<std::string>> results;
  for (const Limit limit : {Limit{50, 10, 3000, false},
                            {50, 10, 3000, true},
                            {10, 10, 600, false},
                            {1.0 / 6, 2, 32, false}}) {
    for (const auto& [name, client] : clients) {
      results.push_back(std::async(std::launch::async, measure, limit, name, client));
    }
  }
  for (std::future<std::string>& result : results) fmt::print("{}\n", result.get());
}
