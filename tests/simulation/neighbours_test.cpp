// One call, or one tool, must not harm the others.

#include "tests/simulation/setups.hpp"
#include "tests/support/faulty_store.hpp"
#include "tests/support/queue.hpp"

#include <map>

namespace {

/// A worker of four threads. A tool's name says how long it takes.
struct Neighbours : simulate::Fleet {
  std::map<std::string, int> sent;
  dl::Queue queue{store};

  Neighbours() : Fleet{2, {1}} {
    options.threads = 4;
    service = [this](const dl::Delivery& call, std::size_t) -> Reply {
      ++sent[call.tool];
      if (call.tool == "hangs") return {dl::TransportError{dl::Transport::timed_out}, 30s};
      if (call.tool == "down") return {dl::HttpError{529}, 50ms};
      if (call.tool == "never") return {.latency = 1000h};
      return {.latency = call.tool == "slow" ? 2s : call.tool == "instant" ? 1ms : 50ms};
    };
  }

  void add(const std::string& tool, int count, dl::Repeat repeat = dl::Repeat::keyed) {
    queue.enqueue(calls_named(fmt::format("{}-{}-", tool, now().count()), count, repeat, tool));
    changed();
  }
  void pass(Time time) {
    at(now() + time, [] {});
    run(now() + time, [] { return false; });
  }
  /// Of the calls that trickle in over a minute, five a second, the share that is sent by its end.
  double quick_share() {
    const int before = sent["quick"];
    for (int i = 0; i < 60; ++i, pass(1s)) add("quick", 5);
    return (sent["quick"] - before) / 300.0;
  }
};

}  // namespace

TEST_CASE_METHOD(Neighbours, "a crash with calls claimed ahead does not slow the next worker") {
  start(0);
  add("instant", 3000);
  pass(300ms);
  REQUIRE(store.stats().running > 30);
  start(0);
  pass(29s);
  for (int i = 0; i < 10; ++i, pass(1s)) {
    add("slow", 1);
    add("quick", 10);
  }
  CHECK(sent["quick"] == 100);
  CHECK(store.stats().queued == 0);
}

TEST_CASE_METHOD(Neighbours,
                 "a handler that never returns stops nothing, and is alerted and parked") {
  start(0);
  add("slow", 1);
  for (int crashes = 0; crashes < 2; ++crashes) {
    pass(crashes == 0 ? 1s : 30s);
    start(0);
  }
  add("never", 1);
  pass(1min);
  CHECK(store.stats().done == 1);  // the suspect
  CHECK(quick_share() == 1);
  pass(1h);
  const std::vector<dl::Alert> alerts = take_alerts(store);
  CHECK(alerts.at(0).kind == dl::AlertKind::stalled);
  CHECK(alerts.at(1).reason == dl::Reason::crashed);
  CHECK(sent["never"] == 1);
}

TEST_CASE_METHOD(Neighbours,
                 "a tool that hangs leaves a thread for healthy ones, and so do probes") {
  std::vector<dl::ToolCall> calls = calls_named("c", 500, dl::Repeat::keyed, "hangs");
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i].gate = std::to_string(i % 2);
  queue.enqueue(calls);
  start(0);
  pass(GENERATE(as<Time>{}, 1s, 1h));
  CHECK(quick_share() == 1);
}

TEST_CASE_METHOD(Neighbours, "a success outlives a store that is away, and another's reaping") {
  FaultyStore faulty{store};
  front = &faulty;
  start(0);
  add("slow", 3, dl::Repeat::unsafe);
  pass(1s);
  faulty.away = true;
  front = &store;
  if (GENERATE(false, true)) start(1);  // which can reach the store, and parks them meanwhile
  pass(2min);
  faulty.away = false;
  pass(1s);
  CHECK(store.stats().done == 3);
  CHECK(sent["slow"] == 3);
}

TEST_CASE_METHOD(Neighbours,
                 "a worker that sees the clock step back does not trust an expired key") {
  service = [this](const dl::Delivery&, std::size_t) -> Reply {
    ++sent["any"];
    return {dl::HttpError{.status = 504, .wait = 20h}};
  };
  start(0);
  add("pay", 1);
  pass(1h);
  clock_offset = -10h;
  pass(40h);
  CHECK(sent["any"] == 1);
  CHECK(take_alerts(store).at(0).reason == dl::Reason::outcome_unknown);
}

TEST_CASE_METHOD(Neighbours, "a hold ends when its calls are gone") {
  start(0);
  add("hangs", 5, dl::Repeat::unsafe);
  pass(70s);
  CHECK(store.brakes().holds.size() == 1);
  pass(70s);
  CHECK(store.brakes().holds.empty());
}

TEST_CASE_METHOD(Neighbours, "ten thousand held tenants leave a healthy tool most of its rate") {
  std::vector<dl::ToolCall> calls = calls_named("c", 10'000, dl::Repeat::safe, "down");
  std::vector<dl::Alert> holds;
  for (dl::ToolCall& call : calls) {
    call.gate = call.task_id;
    holds.push_back({.kind = dl::AlertKind::hold_started, .tool = call.gate});
  }
  queue.enqueue(calls);
  store.announce(holds);
  start(0);
  add("quick", 5000);
  pass(30s);
  CHECK(sent["quick"] >= 0.8 * 4 * 30 / 0.05);
  CHECK(sent["down"] > 100);
}
