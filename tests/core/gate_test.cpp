#include "tests/support/catch.hpp"

#include <thread>

namespace {

/// Calls that share a gate, on a fake clock.
struct Gated {
  dl::OutageGate gate;
  dl::TimePoint now = T0;

  dl::Call<> call(dl::Repeat repeat = dl::Repeat::safe) {
    return dl::Call{{.repeat = repeat, .gate = &gate}};
  }
  bool sends(dl::Call<>& life) const {
    const dl::Step step = life.next(now);
    return !step.park && !step.wait;
  }
  /// Up to `count` new calls, each of which fails. Returns how many were sent.
  int fail(int count, const dl::HttpError& error = {502}, dl::Repeat repeat = dl::Repeat::safe) {
    int sent = 0;
    for (int i = 0; i < count; ++i) {
      if (dl::Call life = call(repeat); sends(life)) life.failed(error, now), ++sent;
    }
    return sent;
  }
  bool succeed(const dl::Headers& headers = {}) {
    dl::Call life = call();
    return sends(life) && (life.succeeded(headers, now), true);
  }
};

}  // namespace

TEST_CASE("a call says when to send, wait and park, and refuses to be driven out of turn") {
  dl::Call call{{.repeat = dl::Repeat::keyed, .deadline = T0 + 10s}};
  CHECK(contains(complaint_of([&] { return call.failed(dl::HttpError{500}); }), "next()"));
  CHECK(call.next(T0).time_left == 10s);
  CHECK(contains(complaint_of([&] { return call.next(T0); }), "succeeded() or failed()"));
  const dl::Milliseconds delay = call.failed(dl::HttpError{500}, T0).delay;
  CHECK(call.next(T0).wait == delay);
  CHECK(call.next(T0 + 11s).park->reason == dl::Reason::deadline);
  CHECK(call.next(T0).park->outcome_unknown);
}

TEST_CASE_METHOD(Gated, "one call that keeps failing starts no hold, and ages as usual") {
  dl::Call life = call();
  for (dl::Step step; !(step = life.next(now)).park;) {
    step.wait ? void(now += *step.wait) : void(life.failed(dl::HttpError{500}, now));
  }
  CHECK((now >= T0 + 6h && now < T0 + 6h + 16min));
  CHECK_FALSE(gate.take_alert(now));
}

TEST_CASE_METHOD(Gated, "many different calls start a hold, and fewer if each is lost") {
  const bool unsafe = GENERATE(false, true);
  CHECK(fail(100, {502}, unsafe ? dl::Repeat::unsafe : dl::Repeat::keyed) == (unsafe ? 5 : 20));
  CHECK(gate.take_alert(now) == dl::HoldEvent::started);
  CHECK_FALSE(gate.take_alert(now));
  CHECK(gate.take_alert(now + 1min) == dl::HoldEvent::ended);  // no call is waiting
}

TEST_CASE("a bad key or an empty account is evidence, and a bad request or a rate limit is not") {
  for (const int status : {401, 402, 400, 404, 429}) {
    Gated calls;
    for (int i = 0; i < 50; ++i, calls.now += 1s) calls.fail(1, {status});
    CHECK(calls.gate.take_alert(calls.now).has_value() == (status == 401 || status == 402));
  }
}

TEST_CASE_METHOD(Gated, "a probe that hangs, is dropped or meets a 404 is followed by another") {
  fail(20);
  const bool answered = GENERATE(false, true);
  int probes = 0;
  for (; now < T0 + 10min; now += 1s) {
    if (dl::Call life = call(); sends(life) && ++probes > 0 && answered) {
      life.failed(dl::HttpError{404}, now);
    }
  }
  CHECK((probes >= 40 && probes <= 50));
}

TEST_CASE_METHOD(Gated, "a release doubles, and the hold ends once passes go spare") {
  fail(20);
  REQUIRE(gate.take_alert(now));
  now += 1s;
  REQUIRE(succeed());
  for (const std::size_t expected : {2U, 4U, 8U}) {
    std::vector<dl::Call<>> flying;
    while (sends(flying.emplace_back(call()))) continue;
    flying.pop_back();
    CHECK(flying.size() == expected);
    for (dl::Call<>& life : flying) life.succeeded(now);
  }
  CHECK_FALSE(gate.take_alert(now + 9s));
  CHECK(gate.take_alert(now + 10s) == dl::HoldEvent::ended);
}

TEST_CASE_METHOD(Gated, "a health check stands for the probes that would cost a call") {
  fail(5, {502}, dl::Repeat::unsafe);
  for (; now < T0 + 1h; now += 10s) {
    gate.report_health(false, now);
    REQUIRE(fail(1, {502}, dl::Repeat::unsafe) == 0);
  }
  gate.report_health(true, now);
  CHECK(fail(9, {502}, dl::Repeat::unsafe) == 1);
}

TEST_CASE_METHOD(Gated, "a clock that steps back does not stretch a hold") {
  fail(20);
  now -= 24h;
  CHECK_FALSE(succeed());
  now += 1s;
  CHECK(succeed());
}

TEST_CASE_METHOD(Gated, "a success's headers say how many more may go") {
  REQUIRE(
      succeed({{"x-ratelimit-remaining-requests", "2"}, {"x-ratelimit-reset-requests", "20s"}}));
  CHECK((succeed() && succeed() && !succeed()));
  now += 20s;
  CHECK(succeed());
}

TEST_CASE_METHOD(Gated, "retry gives up at once when the gate's wait is past its budget") {
  now = std::chrono::system_clock::now();
  fail(1, {.status = 429, .wait = 90s});
  const auto result = dl::retry({.budget = 60s, .repeat = dl::Repeat::safe, .gate = &gate},
                                [](const dl::Attempt&) -> dl::Result<int> { return 1; });
  CHECK(fmt::to_string(result.error().decision) == "dead_letter (rate_limited, deadline)");
  CHECK(result.error().decision.wait > 60s);
}

TEST_CASE("a stated limit is kept, and a call that is dropped frees its place") {
  Gated paced{dl::OutageGate{{.max_rate = 2}}};
  CHECK(paced.succeed());
  CHECK(paced.call().next(T0).wait > 490ms);

  Gated capped{dl::OutageGate{{.max_concurrency = 1}}};
  {
    dl::Call first = capped.call();
    CHECK((capped.sends(first) && !capped.succeed()));
  }
  CHECK(capped.succeed());
  CHECK(contains(complaint_of([] { dl::OutageGate{{.max_rate = -1}}; }), "max_rate"));
  CHECK(
      contains(complaint_of([] { dl::OutageGate{{.failures_to_hold = 1}}; }), "failures_to_hold"));
}

TEST_CASE_METHOD(Gated, "threads share a gate, and only one of them gets the probe", "[threads]") {
  fail(20);
  now += 5s;
  std::atomic<int> probes = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) thread = std::jthread{[&] { probes += fail(500); }};
  }
  CHECK(probes == 1);
}

TEST_CASE("a call that is given up in flight is in doubt, and one that succeeded is over") {
  dl::Call call{{.repeat = dl::Repeat::unsafe}};
  REQUIRE_FALSE(call.next(T0).wait);
  CHECK(call.give_up(dl::Reason::cancelled).park->outcome_unknown);

  dl::Call other{{.repeat = dl::Repeat::unsafe}};
  REQUIRE_FALSE(other.next(T0).wait);
  other.succeeded(T0);
  CHECK_THROWS_AS(other.next(T0), std::invalid_argument);
}

TEST_CASE("a probe that meets a bad key keeps to its cap on attempts") {
  dl::OutageGate gate;
  for (int i = 0; i < 25; ++i) {
    const dl::TimePoint now = T0 + i * 15s;
    dl::Call call{{.repeat = dl::Repeat::safe, .gate = &gate, .max_attempts = 1}};
    REQUIRE_FALSE(call.next(now).wait);
    CHECK(call.failed(dl::HttpError{401}, now).action == dl::Action::dead_letter);
  }
}
