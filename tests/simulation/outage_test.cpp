#include "tests/simulation/setups.hpp"

#include <map>

namespace {

simulate::Summary summary_of(const Scenario& scenario, dl::Seed seed) {
  return summarise(simulate::run(by_default(scenario, seed)), scenario.outage);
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
  for (const double limit : {0, 1}) {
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
  setup.options.gate.reset();
  CHECK(with_gate < Time::max());
  CHECK(with_gate <= longest_wait(simulate::run(setup)));
}

TEST_CASE("poison cannot keep a healthy tool shut") {
  const dl::Seed seed = any_seed();
  const auto wait = [](simulate::Setup setup) {
    setup.limit = 4h;  // by when nothing but poison is left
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
    return call.poison && now < 1h ? Reply{dl::HttpError{.status = 429, .wait = 1h}} : Reply{};
  };
  const simulate::Outcome outcome = simulate::run(setup);
  CHECK(longest_wait(outcome) <= 30s);
  CHECK(outcome.failed_requests == 20);
}

TEST_CASE(
    "a key that is revoked for an hour parks only those that start the hold, and those in flight") {
  simulate::Setup setup = by_default({.status = 401}, any_seed());
  setup.calls.assign(5000, Call{});
  const simulate::Outcome outcome = simulate::run(setup);
  CHECK(parked(outcome) <= 20 + 32);
  CHECK(holds_started(outcome) == 1);
}

TEST_CASE("a quiet tool's outage parks nothing") {
  simulate::Setup setup = by_default({.every = 30min, .outage = 10h}, any_seed());
  CHECK(parked(simulate::run(setup)) == 0);
  setup.calls = Scenario{.every = 30min, .outage = 20h}.calls();  // so that successes come first
  setup.service = [](const Call&, Time now) {
    return now > 8h && now < 18h ? Reply{dl::HttpError{503}} : Reply{};
  };
  CHECK(parked(simulate::run(setup)) == 0);
}

TEST_CASE("a fleet that shares a few calls parks none, and raises one alert") {
  simulate::Setup setup = by_default({.outage = 8h}, any_seed());
  setup.calls.resize(40);
  setup.workers = 8;
  const simulate::Outcome outcome = simulate::run(setup);
  CHECK(parked(outcome) == 0);
  CHECK(holds_started(outcome) == 1);
}

TEST_CASE("lucky successes do not end an outage") {
  simulate::Setup setup = by_default({.outage = 12h, .failure_rate = 0.99}, any_seed());
  setup.calls = Scenario{.every = 30s, .outage = 12h}.calls();
  CHECK(parked(simulate::run(setup)) == 0);

  setup.calls.assign(100, Call{});
  setup.service = [lucky = 0](const Call&, Time now) mutable {
    return now >= 10h || (now > 2h && ++lucky == 1) ? Reply{} : Reply{dl::HttpError{503}};
  };
  const simulate::Outcome outcome = simulate::run(setup);
  CHECK(parked(outcome) == 0);
  CHECK(holds_started(outcome) == 1);
}

TEST_CASE("probes spend few unsafe calls, and none if another call can probe") {
  simulate::Setup setup = by_default(
      {.every = 10s, .outage = 8h, .status = 502, .repeat = dl::Repeat::unsafe}, any_seed());
  const bool has_other = GENERATE(false, true);
  if (has_other) setup.calls[1000].repeat = dl::Repeat::keyed;
  const simulate::Summary summary = summarise(simulate::run(setup), 8h);
  CHECK(summary.good_calls_parked <= 50);
  CHECK(summary.catch_up <= (has_other ? 30s : 30min));
}

TEST_CASE("an outage that outlasts the keys spends few keyed calls") {
  const simulate::Summary summary = summary_of({.every = 10s, .outage = 36h, .status = 502}, {1});
  CHECK(summary.good_calls_parked <= 200);
  CHECK(summary.catch_up <= 1min);
}

TEST_CASE("a few calls that all fail raise an alert within five minutes") {
  simulate::Setup setup = by_default({}, any_seed());
  setup.calls.assign(15, Call{});
  CHECK(simulate::run(setup).alerts.at(0).time <= simulate::START + 5min);
}

TEST_CASE("a few seconds of 404 during a hold park at most a probe") {
  simulate::Setup setup = by_default({}, any_seed());
  setup.calls.assign(2000, Call{});
  setup.service = [](const Call&, Time now) {
    return now >= 80s ? Reply{} : Reply{dl::HttpError{now >= 65s ? 404 : 503}};
  };
  CHECK(parked(simulate::run(setup)) <= 3);
}

TEST_CASE(
    "a tool that is dead for good alerts within a minute, and its calls are parked at the limit") {
  simulate::Setup setup = by_default({.outage = 10min, .after = 0s}, {1});
  setup.service = [](const Call&, Time) { return Reply{dl::HttpError{529}}; };
  const simulate::Outcome outcome = simulate::run(setup);
  REQUIRE(holds_started(outcome) == 1);
  CHECK(outcome.alerts[0].time <= simulate::START + 1min);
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
  CHECK(std::ranges::count(outcome.calls, dl::Reason::outcome_unknown, &Call::parked) > 20);
  CHECK(std::ranges::count(outcome.calls, dl::Reason::attempts_and_age, &Call::parked) == 0);
}
