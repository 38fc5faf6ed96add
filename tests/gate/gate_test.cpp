#include "tests/support/catch.hpp"

#include <set>
#include <thread>

namespace {

constexpr dl::SteadyTime S0{1h};

constexpr dl::ErrorClass STOLEN{"card_stolen"};

dl::Decision decided(const dl::ErrorClass& kind) {
  return {.reason = dl::PERMANENT_ERROR_CLASSES.with(STOLEN).contains(kind)
                        ? dl::Reason::permanent_error
                        : dl::Reason::retry,
          .error_class = kind};
}

void fail_calls(dl::OutageGate& gate, int count, dl::ErrorClass kind = cls::transient,
                dl::SteadyTime now = S0) {
  for (int id = 0; id < count; ++id) {
    gate.failed({static_cast<std::uint64_t>(id), 1}, decided(kind), now);
  }
}

}  // namespace

TEST_CASE("one call failing 100 times leaves the gate open, and many different calls shut it") {
  dl::OutageGate gate;
  for (int n = 1; n <= 100; ++n) gate.failed({0, n}, decided(cls::transient), S0);
  fail_calls(gate, 19);
  CHECK(gate.ask({99}, S0) == dl::Admission::pass);
  CHECK_FALSE(gate.take_alert(S0));
  fail_calls(gate, 20);
  CHECK(gate.ask({99}, S0) == dl::Admission::hold);
  CHECK(gate.take_alert(S0) == dl::HoldEvent::started);
  CHECK_FALSE(gate.take_alert(S0));
}

TEST_CASE("a bad key or an empty account is evidence, and a bad request is not") {
  for (const dl::ErrorClass& kind : {cls::credential, cls::quota_exhausted, cls::invalid_request,
                                     cls::permanent_target, STOLEN}) {
    dl::OutageGate gate;
    fail_calls(gate, 50, kind);
    CHECK(gate.outlook(S0).open == (kind != cls::credential && kind != cls::quota_exhausted));
  }
}

TEST_CASE("a probe that hangs, throws or is cancelled is followed by another within 15 s") {
  const auto ending =
      GENERATE(as<std::optional<dl::ErrorClass>>{}, std::nullopt, cls::unknown, cls::refused);
  dl::OutageGate gate;
  fail_calls(gate, 20);
  dl::SteadyTime last = S0;
  int probes = 0;
  for (dl::SteadyTime now = S0; now < S0 + 10min; now += 1s) {
    const dl::GateCall call{
        static_cast<std::uint64_t>(now.time_since_epoch().count())};  // none asks twice
    if (gate.ask(call, now) != dl::Admission::probe) continue;
    CHECK(now - std::exchange(last, now) <= 15s);
    if (ending) gate.failed({call.id, 1}, decided(*ending), now);
    ++probes;
  }
  // A permanent error shows nothing about the tool, so the next probe does not wait.
  CHECK((ending == cls::refused ? probes > 200 : probes >= 40 && probes <= 50));
}

TEST_CASE("probes alternate between the least-tried, newest call and a random one") {
  dl::OutageGate gate{{}, dl::Seed{1}};
  fail_calls(gate, 20);
  std::vector<std::uint64_t> probes;
  for (dl::SteadyTime now = S0; probes.size() < 40; now += 1s) {
    for (std::uint64_t id = 0; id < 50; ++id) {
      if (gate.ask({id, id == 7 || id == 30 ? 0 : 2}, now) == dl::Admission::probe) {
        probes.push_back(id);
      }
    }
  }
  std::set<std::uint64_t> random_ones;
  for (std::size_t i = 0; i < probes.size(); i += 2) {
    CHECK(probes[i] == 30);
    random_ones.insert(probes[i + 1]);
  }
  CHECK(random_ones.size() > 10);
}

TEST_CASE("a release doubles, and the hold ends once passes go spare") {
  dl::OutageGate gate;
  fail_calls(gate, 20);
  REQUIRE(gate.take_alert(S0) == dl::HoldEvent::started);
  int flowing = 1;
  for (const int expected : {2, 4, 8, 16}) {
    for (int i = 0; i < flowing; ++i) gate.succeeded(S0);
    for (flowing = 0; gate.ask({1}, S0) == dl::Admission::pass;) ++flowing;
    CHECK(flowing == expected);
  }
  gate.succeeded(S0);
  CHECK_FALSE(gate.take_alert(S0 + 9s));
  CHECK(gate.take_alert(S0 + 10s) == dl::HoldEvent::ended);
  fail_calls(gate, 20, cls::transient, S0 + 1min);
  CHECK(gate.take_alert(S0 + 1min) == dl::HoldEvent::started);
}

TEST_CASE("a gate that was wrong to shut needs twice the evidence, until the hold ends") {
  dl::OutageGate gate;
  fail_calls(gate, 20);
  gate.succeeded(S0);
  fail_calls(gate, 39);
  CHECK(gate.outlook(S0).passes > 0);
  CHECK(gate.outlook(S0 + 10s).open);
  fail_calls(gate, 1, cls::transient, S0 + 11s);
  CHECK(gate.outlook(S0 + 11s).passes == 0);
}

TEST_CASE("a resumed hold probes at once, raises no new alert, and keeps its age") {
  dl::OutageGate gate;
  gate.resume_hold(71h, S0);
  CHECK_FALSE(gate.take_alert(S0));
  CHECK(gate.ask({1}, S0) == dl::Admission::probe);
  CHECK(gate.ask({2}, S0) == dl::Admission::hold);
  gate.failed({1, 1}, decided(cls::transient), S0 + 59min);
  CHECK_FALSE(gate.outlook(S0 + 2h).past_limit);  // not until a probe has failed past it
  gate.failed({2, 1}, decided(cls::transient), S0 + 2h);
  CHECK(gate.outlook(S0 + 2h).past_limit);
  CHECK(
      contains(complaint_of([] { dl::OutageGate{{.failures_to_hold = 1}}; }), "failures_to_hold"));
}

TEST_CASE("threads share a gate, and only one of them gets the probe", "[threads]") {
  dl::OutageGate gate;
  fail_calls(gate, 20);
  std::atomic<int> probes = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&] {
        for (std::uint64_t id = 0; id < 2000; ++id) {
          probes += gate.ask({id}, S0 + 5s) == dl::Admission::probe ? 1 : 0;
          gate.failed({id, 1}, decided(cls::transient), S0 + 5s);
        }
      }};
    }
  }
  CHECK(probes == 1);
}
