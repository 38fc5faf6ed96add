#include "tests/queue/warped.hpp"
#include "tests/support/faulty_store.hpp"

TEST_CASE_METHOD(Warped, "a wait is scheduled, not slept, and an idle worker wakes for it") {
  dl::Worker worker{store, [](const dl::Delivery& call) -> dl::Outcome {
                      if (call.task_id == "slow" && call.attempt == 1) {
                        return dl::HttpError{.status = 429, .wait = 1h};
                      }
                      return dl::Outcome::success(call.task_id);
                    }};
  const std::jthread running = in_background(worker);
  queue.enqueue(std::array{call_named("slow"), call_named("quick")});
  CHECK(queue.wait("quick", 2min).value().result == "quick");
  CHECK(queue.wait("slow", 10ms).value().state == dl::State::queued);
  CHECK_FALSE(queue.wait("absent", 2min));
  warp = 2h;
  CHECK(queue.wait("slow", 2min).value().result == "slow");
}

TEST_CASE_METHOD(
    Warped, "age starts at the first claim, and a clock step neither strands nor ages a call") {
  queue.enqueue(call_named("a"));
  warp = GENERATE(as<dl::Milliseconds>{}, 24h, -24h);
  attempt(1, fail_with(dl::HttpError{529}));
  CHECK(record("a").history.attempts.first_seen > store.now() - 1h);
  warp = warp.load() + 24h;
  attempt(1, fail_with(dl::HttpError{529}));
  CHECK(record("a").history.attempts.held > 23h);
}

TEST_CASE_METHOD(Warped, "an old letter is replayed with attempts and age afresh") {
  dl::Attempts attempts{.count = 40, .first_seen = store.now() - 7h};
  const dl::Decision decision =
      attempts.fail(dl::RetryDecider{}, dl::HttpError{503}, {dl::Repeat::keyed});
  REQUIRE(decision.reason == dl::Reason::attempts_and_age);
  inbox.park(call_named("a"), attempts, decision);
  REQUIRE(inbox.replay("a"));
  attempt(1, fail_with(dl::HttpError{503}));
  CHECK(record("a").state == dl::State::queued);
  CHECK(record("a").history.attempts.count == 1);
  CHECK(record("a").history.attempts.errors.size() == 2);
  CHECK(record("a").call.idempotency_key == dl::idempotency_key(call_named("a")));
}

TEST_CASE_METHOD(Warped, "nothing is sent past its key's lifetime or its deadline") {
  queue.enqueue(call_named("doubt"));
  attempt(1, fail_with(dl::HttpError{504}));
  dl::ToolCall late = call_named("late");
  late.deadline = store.now() + 1h;
  queue.enqueue(late);
  warp = 25h;
  dl::Worker{store, succeed}.run_until_idle();
  CHECK(record("doubt").history.reason == dl::Reason::outcome_unknown);
  CHECK(record("late").history.reason == dl::Reason::deadline);
  CHECK(contains(inbox.replay("doubt").refusal, "expired"));
  CHECK(contains(inbox.replay("late", {.force = true}).refusal, "deadline passed"));
  REQUIRE(inbox.replay("late", {.late = true}));
  dl::Worker{store, succeed}.run_until_idle();
  CHECK(record("late").state == dl::State::done);
}

TEST_CASE_METHOD(Warped,
                 "one repair only, even across a restart, with both sets of arguments kept") {
  dl::ToolCall call = call_named("a");
  call.messages = "[1]";
  queue.enqueue(call);
  int repairs = 0;
  const dl::WorkerOptions options{.repair = [&](const dl::ToolCall& whole, std::string_view error) {
    return fmt::format(R"({{"turn":{},"why":"{}","n":{}}})", whole.messages, error, ++repairs);
  }};
  attempt(1, fail_with(dl::HttpError{422}), options);
  attempt(9, fail_with(dl::HttpError{422}), options);
  const dl::CallRecord letter = inbox.show("a").value();
  CHECK(letter.call.arguments == R"({"turn":[1],"why":"HTTP 422","n":1})");
  CHECK(letter.history.earlier_arguments == std::vector{call.arguments});
  CHECK(letter.call.idempotency_key != dl::idempotency_key(call));
}

TEST_CASE_METHOD(Warped, "a repair that declines or changes nothing parks the call") {
  auto answer = GENERATE(as<std::optional<std::string>>{}, std::nullopt, R"({ "id": "a" })");
  queue.enqueue(call_named("a"));
  attempt(9, fail_with(dl::HttpError{422}),
          {.repair = [&](const dl::ToolCall&, std::string_view) { return answer; }});
  CHECK(record("a").history.reason == dl::Reason::permanent_error);
  CHECK(record("a").history.attempts.count == 1);
}

TEST_CASE_METHOD(Warped, "a handler keeps its lease, even when the clock steps forward") {
  queue.enqueue(call_named("a", dl::Repeat::unsafe));
  bool kept = false;
  dl::Worker{store,
             [&](const dl::Delivery& call) {
               warp = 1h;
               kept =
                   eventually([&] { return store.survey("", 1).first_lease_end > store.now(); }) &&
                   !call.lease_lost();
               return succeed(call);
             }}
      .run_until_idle();
  CHECK(kept);
  CHECK(record("a").state == dl::State::done);
  CHECK(queue.stats().alerts == 0);
}

TEST_CASE_METHOD(Warped, "a handler that is past its time limit is told to stop, with an alert") {
  queue.enqueue(call_named("a"));
  dl::Worker{store,
             [](const dl::Delivery& call) { return eventually(call.lease_lost), succeed(call); },
             {.time_limit = 1ms}}
      .run_until_idle();
  CHECK(contains(fmt::to_string(take_alerts(store).at(0)), "a to tool has stalled"));
  CHECK(record("a").state == dl::State::done);
}

TEST_CASE(
    "an exception from a classifier, a repair or a watch is reported, and harms no other call") {
  dl::SqliteStore real{":memory:"};
  FaultyStore store{real};
  store.watch_throws = true;
  dl::Queue{store}.enqueue(calls_named("c", 50));
  std::mutex mutex;
  std::string troubles;
  const auto heard = [&](std::string_view part) {
    const std::lock_guard lock{mutex};
    return contains(troubles, part);
  };
  dl::Worker{store,
             [&](const dl::Delivery& call) -> dl::Outcome {
               if (call.task_id != "c7") return succeed(call);
               return eventually([&] { return heard("watching"); }), dl::HttpError{400};
             },
             dl::RetryDecider{[](const dl::HttpError&) -> dl::ErrorClass { throw 1; }},
             {.repair = [](const dl::ToolCall&, std::string_view) -> std::string {
                throw std::runtime_error{"no model"};
              },
              .on_trouble =
                  [&](std::string_view trouble) {
                    const std::lock_guard lock{mutex};
                    troubles += trouble;
                  }}}
      .run_until_idle();
  CHECK(store.stats().done == 49);
  CHECK(heard("the decider: exception"));
  CHECK(contains(take_alerts(store).at(0).error, "repair: exception: no model"));
}

TEST_CASE_METHOD(Warped, "a batch is not kept waiting behind a slow neighbour") {
  queue.enqueue(calls_named("c", 600));
  bool others_finished = false;
  dl::Worker rescuer{store, succeed};
  dl::Worker{store,
             [&](const dl::Delivery& call) {
               if (call.task_id != "c300") return succeed(call);
               const std::jthread running = in_background(rescuer);
               others_finished = eventually([&] { return queue.stats().done == 599; });
               return succeed(call);
             }}
      .run_until_idle();
  CHECK(others_finished);
}

TEST_CASE_METHOD(Warped, "on one thread, no unsafe call is in hand while another handler runs") {
  queue.enqueue(calls_named("quick", 2000));
  queue.enqueue(calls_named("c", 200, dl::Repeat::unsafe));
  int exposed = 0;
  dl::Worker{store,
             [&](const dl::Delivery& call) {
               if (!call.task_id.ends_with('0')) return succeed(call);
               for (const auto& row : store.read({.state = dl::State::running, .limit = 999})) {
                 exposed +=
                     row.call.repeat == dl::Repeat::unsafe && row.call.task_id != call.task_id ? 1
                                                                                               : 0;
               }
               return succeed(call);
             }}
      .run_until_idle();
  CHECK(exposed == 0);
}

TEST_CASE_METHOD(Warped, "a stop records what ran, and gives back the rest unmarked") {
  queue.enqueue(calls_named("c", 2000));
  std::atomic<int> runs = 0;
  attempt(500, [&](const dl::Delivery& call) { return ++runs, succeed(call); });
  CHECK(queue.stats().done == runs);
  CHECK(queue.stats().queued == 2000 - runs);
  CHECK(record("c1999").history.attempts.errors.empty());
}

TEST_CASE_METHOD(Warped, "many threads run each call once, and deliver each alert") {
  queue.enqueue(calls_named("c", 1000));
  std::atomic<int> runs = 0;
  std::atomic<int> alerts = 0;
  dl::Worker{store,
             [&](const dl::Delivery& call) -> dl::Outcome {
               ++runs;
               if (call.task_id.ends_with('7')) return dl::HttpError{400};
               return succeed(call);
             },
             {.threads = 8, .on_alert = [&](const dl::Alert&) { return ++alerts > 0; }}}
      .run_until_idle();
  CHECK(runs == 1000);
  CHECK(alerts == 100);
  CHECK(contains(complaint_of([&] { dl::Worker{store, succeed, {.threads = 0}}; }), "threads"));
}

TEST_CASE_METHOD(Warped, "more gate keys than one survey holds all get their turn") {
  std::vector<dl::ToolCall> calls =
      calls_named("c", 600, GENERATE(dl::Repeat::keyed, dl::Repeat::unsafe));
  for (std::size_t i = 0; i < calls.size(); ++i) calls[i].gate = std::to_string(i % 200);
  queue.enqueue(calls);
  dl::Worker{store, succeed, {.threads = 3}}.run_until_idle();
  CHECK(queue.stats().done == 600);
}

TEST_CASE_METHOD(Warped, "a replay before the deadline keeps it") {
  dl::ToolCall call = call_named("a");
  call.deadline = store.now() + 1h;
  queue.enqueue(call);
  attempt(1, fail_with(dl::HttpError{401}));
  REQUIRE(inbox.replay("a"));
  warp = 2h;
  dl::Worker{store, succeed}.run_until_idle();
  CHECK(record("a").history.reason == dl::Reason::deadline);
}
