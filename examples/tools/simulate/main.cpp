// Shows what an outage would do under your settings, before it happens.

#include "examples/support/command_line.hpp"
#include "examples/support/terminal.hpp"
#include "examples/tools/simulate/chart.hpp"
#include "examples/tools/simulate/models.hpp"
#include "examples/tools/support/retry_settings.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace dl = deadletter;
using namespace std::chrono_literals;
using simulate::Contender;

namespace {

struct Request {
  simulate::Scenario scenario;
  simulate::Setup setup;
  dl::GateOptions gate;
  support::RetrySettings retry;
  bool json = false;
  std::string svg;
};

void describe(CLI::App& app, Request& request) {
  using support::add_duration;
  simulate::Scenario& scenario = request.scenario;
  app.option_defaults()->always_capture_default()->group("The outage");
  add_duration(app, "--every", scenario.every, "The time between new calls");
  add_duration(app, "--outage", scenario.outage, "How long the service is down");
  add_duration(app, "--after", scenario.after, "How long calls keep coming afterwards");
  app.add_option("--status", scenario.status, "What the service answers while down")
      ->check(CLI::Range(400, 599));
  app.add_option("--failure-rate", scenario.failure_rate,
                 "The share of requests that fail while down")
      ->check(CLI::Range(0.0, 1.0));
  app.add_option("--poison-one-in", scenario.poison_one_in, "One call in N always fails with 500")
      ->check(CLI::Range(0, 1'000'000));
  app.add_option("--rate-limit", scenario.rate_limit,
                 "Requests a second that it takes when it is up")
      ->check(CLI::Range(0.0, 1e6));
  app.add_option("--burst", scenario.burst, "Requests that it takes at once, under that limit")
      ->check(CLI::Range(1.0, 1e6));
  add_duration(app, "--latency", scenario.latency, "How long a request takes");

  app.option_defaults()->group("Your settings");
  app.add_option("--threads", request.setup.options.threads,
                 "How many calls each worker runs at once")
      ->check(CLI::Range(1, 4096));
  app.add_option("--workers", request.setup.workers, "How many workers share the queue")
      ->check(CLI::Range(1, 64));
  request.retry.add_to(app);
  const auto set_repeat = [&](const std::string& name) {
    request.scenario.repeat = dl::parse_repeat(name).value();
  };
  app.add_option_function<std::string>("--repeat", set_repeat, "Whether a call may be sent twice")
      ->transform(CLI::IsMember({"safe", "keyed", "unsafe"}, CLI::ignore_case))
      ->default_str("keyed");
  app.add_option("--failures-to-hold", request.gate.failures_to_hold,
                 "Different calls that must fail in a row");
  add_duration(app, "--probe-interval", request.gate.probe_interval, "The time between probes");
  add_duration(app, "--hold-limit", request.gate.hold_limit, "Park calls that are held this long");
  app.add_option("--max-rate", request.gate.max_rate,
                 "Calls a second for each worker, if you know the limit");

  app.option_defaults()->group("Output");
  app.add_option("--seed", request.setup.seed.value, "The same seed gives the same run");
  app.add_flag("--json", request.json, "Print a JSON line for each rule");
  app.add_option("--svg", request.svg, "Also write a chart to this file");
}

void check(const Request& request) {
  using support::require;
  const simulate::Scenario& scenario = request.scenario;
  for (const dl::Milliseconds span :
       {scenario.every, scenario.outage, scenario.after, request.retry.min_age,
        request.gate.hold_limit, scenario.latency}) {
    require(span <= std::chrono::days{30}, "no duration may be over 30 days");
  }
  require(request.retry.max_attempts <= 1000, "--max-attempts must be at most 1000");
  require(scenario.every > 0ms && scenario.latency > 0ms, "--every and --latency must be positive");
  require(request.retry.backoff > 0ms && request.retry.backoff <= 15min,
          "--backoff must be from 1 ms to 15 min");
  require((scenario.outage + scenario.after) / scenario.every <= 1'000'000,
          "that is over the limit of a million calls: raise --every");
}

std::vector<Contender> compare(const Request& request) {
  const dl::Seed seed = request.setup.seed;
  const simulate::Scenario& scenario = request.scenario;
  simulate::Setup setup = request.setup;
  setup.calls = scenario.calls();
  setup.service = scenario.service(seed);
  setup.decider = request.retry.decider(seed);
  setup.options.gate = request.gate;
  const auto apart = [&](const auto& decider) {
    return summarise(simulate::run_apart(setup.calls, scenario.service(seed), decider),
                     scenario.outage);
  };
  return {{"deadletter", summarise(simulate::run(setup), scenario.outage)},
          {"deadletter, no gate", apart(setup.decider)},
          {"SQS (model)", apart(simulate::sqs_model())},
          {"PraisonAI (model)", apart(simulate::praison_model(seed))},
          {"Sidekiq (model)", apart(simulate::sidekiq_model())}};
}

void report(const Request& request, const std::vector<Contender>& contenders) {
  const std::string title = fmt::format("One call every {}, through an outage of {}",
                                        dl::format_duration(request.scenario.every),
                                        dl::format_duration(request.scenario.outage));
  if (!request.svg.empty() &&
      !(std::ofstream{request.svg} << simulate::svg_chart(title, contenders) << std::flush)) {
    throw std::runtime_error{"cannot write " + request.svg};
  }
  support::Table table{{"RULE", "GOOD CALLS PARKED", "FAILED CALLS", "CAUGHT UP IN"}};
  for (const auto& [name, summary] : contenders) {
    std::vector<std::string> row{name};
    for (const simulate::Measure& measure : simulate::MEASURES) {
      row.push_back(measure.label(measure.value(summary)));
    }
    table.add(row);
    if (!request.json) continue;
    fmt::print("{}\n", support::to_text({{"rule", name},
                                         {"good_calls_parked", summary.good_calls_parked},
                                         {"failed_calls", summary.failed_calls},
                                         {"catch_up_ms", summary.catch_up.count()}}));
  }
  if (request.json) return;
  fmt::print("{}\n\n", title);
  table.print();
}

}  // namespace

int main(int argc, char** argv) {
  Request request;
  CLI::App app{
      "Runs the real worker through an outage on a virtual clock, beside models "
      "of other systems' defaults."};
  describe(app, request);
  return support::run(app, argc, argv, [&] {
    check(request);
    report(request, compare(request));
    return 0;
  });
}
