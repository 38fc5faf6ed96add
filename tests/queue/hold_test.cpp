#include "tests/queue/warped.hpp"

TEST_CASE_METHOD(Warped, "a hold spares other tools, and outlives its worker") {
  queue.enqueue(calls_named("held", 500, dl::Repeat::keyed, "down"));
  std::atomic<int> failures = 0;
  const auto partly_down = [&](const dl::Delivery& call) -> dl::Outcome {
    if (call.tool != "down") return succeed(call);
    return ++failures, dl::HttpError{503};
  };
  {
    dl::Worker worker{store, partly_down};
    const std::jthread running = in_background(worker);
    REQUIRE(eventually([&] { return !queue.stats().holds.empty(); }));
    queue.enqueue(calls_named("free", 100));
    CHECK(eventually([&] { return queue.stats().done == 100; }));
  }
  CHECK(failures < 30);
  failures = 0;
  attempt(2, partly_down);  // a restart: only probes go
  CHECK(failures == 2);
  CHECK(record("held499").history.attempts.count > 0);
  CHECK(record("held499").history.attempts.age_slowed);

  dl::Worker{store, succeed}.run_until_idle();
  const std::vector<dl::Alert> alerts = take_alerts(store);
  REQUIRE(alerts.size() == 2);
  CHECK((alerts[0].kind == dl::AlertKind::hold_started && alerts[0].error == "HTTP 503"));
  CHECK(alerts[1].kind == dl::AlertKind::hold_ended);
  CHECK(queue.stats().done == 600);
}

TEST_CASE_METHOD(Warped, "calls held past the limit are parked as outage, and newer ones are not") {
  queue.enqueue(calls_named("old", 600));
  store.announce(std::array{dl::Alert{.kind = dl::AlertKind::hold_started, .tool = "tool"}});
  warp = 73h;
  queue.enqueue(call_named("new"));
  dl::Worker worker{store, fail_with(dl::HttpError{503})};
  const std::jthread running = in_background(worker);
  CHECK(eventually([&] { return queue.stats().dead == 600; }));
  CHECK(record("old599").history.reason == dl::Reason::outage);
  CHECK(record("new").state != dl::State::dead);
}

TEST_CASE_METHOD(Warped, "an old hold parks nothing if its tool has come back") {
  queue.enqueue(calls_named("c", 100));
  store.announce(std::array{dl::Alert{.kind = dl::AlertKind::hold_started, .tool = "tool"}});
  warp = 73h;
  dl::Worker{store, succeed}.run_until_idle();
  CHECK(queue.stats().done == 100);
}

TEST_CASE_METHOD(Warped, "calls that expired during a hold use up no probe or pass") {
  std::vector<dl::ToolCall> calls = calls_named("c", 300);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (i % 30 != 15) calls[i].deadline = store.now() - 1s;
  }
  queue.enqueue(calls);
  store.announce(std::array{dl::Alert{.kind = dl::AlertKind::hold_started, .tool = "tool"}});
  dl::Worker worker{store, succeed};
  const std::jthread running = in_background(worker);
  CHECK(eventually([&] { return queue.stats().done == 10 && queue.stats().dead == 290; }));
}
