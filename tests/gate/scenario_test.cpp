#include "examples/tools/simulate/scenario.hpp"
#include "tests/support/catch.hpp"

#include <map>

namespace {

using simulate::Call;
using simulate::Scenario;
using simulate::Time;

dl::Seed any_seed() { return {GENERATE(1U, 2U, 3U)}; }

simulate::Setup by_default(const Scenario& scenario, dl::Seed seed) {
  return {.calls = scenario.calls(),
          .service = scenario.service(seed),
          .rule = simulate::rule_of(dl::RetryDecider{seed}),
          .seed = seed};
}

simulate::Summary summary_of(const Scenario& scenario, dl::Seed seed) {
  return summarise(simulate::run(by_default(scenario, seed)), scenario.outage);
}

/// The longest time from arrival to success. A good call that was parked waits for ever.
Time longest_wait(const simulate::Outcome& outcome) {
  Time longest{};
  for (const Call& call : outcome.calls) {
    if (!call.poison) {
      longest = std::max(longest, call.parked ? Time::max() : call.ended.value() - call.arrives);
    }
  }
  return longest;
}

/// A healthy service, and calls made of streams: how many, how far apart, from when, and whether
/// poison.
simulate::Setup streams(std::initializer_list<std::tuple<int, Time, Time, bool>> all,
                        dl::Seed seed) {
  simulate::Setup setup = by_default({.outage = 0s, .after = 0s}, seed);
  for (const auto& [count, gap, start, poison] : all) {
    for (int i = 0; i < count; ++i) setup.calls.push_back({start + gap * i, poison});
  }
  std::ranges::sort(setup.calls, {},
                    [](const Call& call) { return std::pair{call.arrives, !call.poison}; });
  return setup;
}

}  // namespace

TEST_CASE("an hour's outage costs no call, few requests and half a minute") {
  const simulate::Summary summary = summary_of({}, any_seed());
  CHECK(summary.good_calls_parked == 0);
  CHECK(summary.failed_calls <= 500);
  CHECK(summary.catch_up <= 30s);
}

TEST_CASE("an outage longer than the age parks nothing, even if the service comes back slow") {
  const dl::Seed seed = any_seed();
  for (const int limit : {0, 1}) {
    CHECK(summary_of({.every = 10s, .outage = 8h, .after = 2h, .rate_limit = limit}, seed)
              .good_calls_parked == 0);
  }
}

TEST_CASE("a long outage parks nothing when only a few calls take turns to probe") {
  simulate::Setup setup = by_default({.outage = 20h}, any_seed());
  setup.calls.resize(20);
  const simulate::Summary summary = summarise(simulate::run(setup), 20h);
  CHECK(summary.good_calls_parked == 0);
  CHECK(summary.catch_up <= 30s);
}

TEST_CASE("poison is parked soon after six hours, and delays nothing") {
  const simulate::Outcome outcome =
      simulate::run(by_default({.outage = 0s, .after = 8h, .poison_one_in = 100}, any_seed()));
  for (const Call& call : outcome.calls) {
    if (!call.poison) continue;
    CHECK(call.parked == dl::Reason::attempts_and_age);
    CHECK((call.ended.value() - call.arrives >= 6h &&
           call.ended.value() - call.arrives <= 6h + 16min));
    CHECK(call.sends <= 50);
  }
  CHECK(longest_wait(outcome) == 100ms);
  CHECK(outcome.alerts.empty());
}

TEST_CASE("random failures are no outage") {
  simulate::Setup setup = by_default({.failure_rate = 0.3}, any_seed());
  const Time with_gate = longest_wait(simulate::run(setup));
  setup.gate.reset();
  CHECK(with_gate < Time::max());
  CHECK(with_gate <= longest_wait(simulate::run(setup)));
}

TEST_CASE("poison cannot keep a healthy tool shut") {
  const dl::Seed seed = any_seed();
  const auto wait = [](simulate::Setup setup) {
    setup.gate->hold_limit = 5h;  // only to end the run sooner, once nothing but poison is left
    return longest_wait(simulate::run(std::move(setup)));
  };
  CHECK(wait(streams({{720, 5s, 0s, true}, {200, 0s, 0s, false}}, seed)) <= 2min);
  simulate::Setup held = streams({{720, 5s, 0s, true}, {200, 0s, 0s, false}}, seed);
  held.service = Scenario{.outage = 1min}.service(seed);  // so that the gate is shut to begin with
  CHECK(wait(held) - 1min <= 2min);
  CHECK(wait(streams({{720, 5s, 0s, true}, {200, 0s, 10min, false}}, seed)) <= 2min);
  CHECK(wait(streams({{1000, 0s, 0s, true}, {200, 0s, 0s, false}}, seed)) <= 15min);
  CHECK(wait(streams({{2400, 5s, 0s, true}, {200, 1min, 1s, false}}, seed)) <= 2min);
  CHECK(wait(streams({{1000, 0s, 0s, true}, {200, 1min, 1s, false}}, seed)) <= 15min);
}

TEST_CASE("a server's wait delays only its own call") {
  const dl::Seed seed = any_seed();
  simulate::Setup setup = streams({{20, 0s, 0s, true}, {3000, 100ms, 500ms, false}}, seed);
  setup.service = [](const Call& call, Time now) {
    return call.poison && now < 1h ? std::optional{dl::HttpError{.status = 429, .wait = 1h}}
                                   : std::nullopt;
  };
  const simulate::Outcome outcome = simulate::run(setup);
  CHECK(longest_wait(outcome) <= 30s);
  CHECK(outcome.failed_requests == 20);
}

TEST_CASE("a revoked key does not burn the backlog") {
  simulate::Setup setup = by_default({.outage = 10min, .status = 401}, any_seed());
  setup.calls.assign(5000, Call{});
  const simulate::Outcome outcome = simulate::run(setup);
  CHECK(summarise(outcome, 10min).good_calls_parked <= 100);
  CHECK(std::ranges::count(outcome.alerts, dl::HoldEvent::started,
                           [](const auto& alert) { return alert.second; }) == 1);
}

TEST_CASE(
    "a tool that is dead for good alerts within a minute, and its calls are parked at the limit") {
  simulate::Setup setup = by_default({.outage = 10min, .after = 0s}, {1});
  setup.service = [](const Call&, Time) { return dl::HttpError{529}; };
  const simulate::Outcome outcome = simulate::run(setup);
  REQUIRE(outcome.alerts.size() == 1);
  CHECK(outcome.alerts[0].first <= 1min);
  for (const Call& call : outcome.calls) {
    CHECK(call.parked == dl::Reason::outage);
    CHECK((call.ended.value() - call.arrives >= 72h &&
           call.ended.value() - call.arrives <= 72h + 1min));
  }
}

TEST_CASE("no call of unknown outcome is sent again once its key has expired") {
  const Scenario scenario{.every = 1min, .outage = 30h, .status = 504};
  simulate::Setup setup = by_default(scenario, any_seed());
  int late_sends = 0;
  setup.service = [&, service = setup.service, first_sent = std::map<Time, Time>{}](
                      const Call& call, Time now) mutable {
    late_sends += now - first_sent.try_emplace(call.arrives, now).first->second >= 24h ? 1 : 0;
    return service(call, now);
  };
  const simulate::Outcome outcome = simulate::run(setup);
  CHECK(late_sends == 0);
  CHECK(std::ranges::count(outcome.calls, dl::Reason::outcome_unknown, &Call::parked) > 100);
  CHECK(std::ranges::count(outcome.calls, dl::Reason::attempts_and_age, &Call::parked) == 0);
}
