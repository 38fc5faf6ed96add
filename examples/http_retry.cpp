// A real HTTP call through libcurl, inside dl::retry.

#include <deadletter/response.hpp>

#include "examples/support/accept_option.hpp"
#include "examples/support/command_line.hpp"
#include "examples/support/http_client.hpp"
#include "examples/support/terminal.hpp"

#include <chrono>
#include <string>

namespace dl = deadletter;

int main(int argc, char** argv) {
  std::string url;
  std::string body = "{}";
  std::string key;
  dl::Milliseconds budget = std::chrono::seconds{30};
  CLI::App app{"POSTs JSON to a URL, and retries for as long as that is useful and safe."};
  app.add_option("url", url, "Where to POST")->required();
  app.add_option("--data", body, "The JSON to send");
  app.add_option("--key", key,
                 "An Idempotency-Key. Without one, a call that may have run is not repeated");
  support::add_duration(app, "--budget", budget, "Give up after this long");
  support::AcceptOption accept;
  accept.add_to(app);

  return support::run(app, argc, argv, [&] {
    support::HttpClient client{url};
    const dl::Repeat repeat = key.empty() ? dl::Repeat::unsafe : dl::Repeat::keyed;
    const auto reply =
        dl::retry({.budget = budget, .repeat = repeat}, [&](const dl::Attempt& attempt) {
          return client.post({.body = body,
                              .idempotency_key = key,
                              .timeout = attempt.time_left,
                              .accept = accept("")});
        });
    if (reply) {
      fmt::print("{}\n", support::printable(*reply));
      return 0;
    }
    for (const dl::FailedAttempt& failure : reply.error().attempts.errors) {
      fmt::print(stderr, "attempt {}: {}\n", failure.n, support::printable(failure.error));
    }
    fmt::print(stderr, "{}\n", reply.error().decision);
    return 1;
  });
}
