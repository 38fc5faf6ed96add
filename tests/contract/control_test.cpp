// What an operator can do to calls.

#include "tests/contract/fixture.hpp"

#include <map>
#include <set>

namespace {

/// Steps a worker by hand until it has nothing to start, and returns the tools that it ran.
std::map<std::string, int> run_what_may_run(dl::Store& store) {
  std::map<std::string, int> ran;
  dl::Dispatcher worker{store, dl::RetryDecider{}, {.threads = 8}};
  for (int round = 0; round < 60; ++round) {
    worker.step();
    while (const auto call = worker.start()) {
      ++ran[call->tool], worker.finish(*call, succeed(*call));
    }
  }
  return ran;
}

std::vector<dl::ToolCall> of_tenant(const std::string& tool, int count) {
  std::vector<dl::ToolCall> calls = calls_named(tool, count, dl::Repeat::unsafe, tool);
  for (dl::ToolCall& call : calls) call.gate = "tenant";
  return calls;
}

}  // namespace

TEST_CASE_METHOD(Scratch, "a paused tool waits, and the others with its gate key go") {
  using Ran = std::map<std::string, int>;
  queue.enqueue(of_tenant("mail", 30));
  queue.enqueue(of_tenant("read", 5));
  queue.enqueue(calls_named("own", 3, dl::Repeat::keyed, "mail"));
  CHECK(queue.pause("mail"));
  CHECK_FALSE(queue.pause("mail"));
  CHECK(run_what_may_run(*connect_to(where)) == Ran{{"read", 5}});
  CHECK(queue.list(dl::State::queued, {.gate = "tenant"}).size() == 30);
  CHECK(queue.why_waiting(record("mail7")).key == "mail");
  CHECK(queue.cancel("mail7"));
  CHECK(record("mail7").call.gate == "tenant");

  CHECK(queue.pause("tenant"));
  CHECK(queue.resume("mail"));
  CHECK(run_what_may_run(store) == Ran{{"mail", 3}});
  CHECK(queue.why_waiting(record("mail8")).key == "tenant");
  CHECK(queue.resume("tenant"));
  CHECK_FALSE(queue.resume("tenant"));
  CHECK(run_what_may_run(store) == Ran{{"mail", 29}});
  CHECK(record("mail8").history.attempts.errors.empty());
}

TEST_CASE_METHOD(Scratch, "no claim gets past a pause, even a worker's that has not heard of it") {
  queue.enqueue(calls_named("c", 3));
  queue.pause("tool");
  CHECK(claim(9).empty());
  CHECK(queue.stats().queued == 3);
  queue.resume("tool");
  dl::Worker{store, succeed}.run_until_idle();
  CHECK(queue.stats().done == 3);
}

TEST_CASE_METHOD(Scratch, "a call says why it waits, and resume ends a hold") {
  using enum dl::Waiting::Cause;
  queue.enqueue(call_named("a"));
  CHECK(queue.why_waiting(record("a")).cause == turn);
  for (const int worker : {1, 2, 2}) {
    store.report_paces(worker, std::array{dl::Pace{"tool", 0.25}}, 1h);
  }
  store.report_paces(3, std::array{dl::Pace{"tool", 9}}, 0s);
  CHECK(queue.stats().paces.at(0).per_second == 0.5);
  CHECK(queue.why_waiting(record("a")).cause == pace);

  const dl::TimePoint due = store.now() + 1h;
  REQUIRE(write(dl::detail::requeued(claim(1).at(0), {{.first_seen = T0}}, due)));
  CHECK(queue.why_waiting(record("a")).cause == backoff);
  store.announce(std::array{dl::Alert{.kind = dl::AlertKind::hold_started, .tool = "tool"}});
  CHECK(queue.why_waiting(record("a")).cause == hold);
  CHECK(queue.why_waiting(record("a")).until == due);
  CHECK(queue.resume("tool"));
  CHECK(queue.stats().holds.empty());
  CHECK(take_alerts(store).at(1).kind == dl::AlertKind::hold_ended);
}

TEST_CASE_METHOD(Scratch, "cancelled calls become letters, with one alert between them") {
  queue.enqueue(calls_named("c", 1300));
  queue.enqueue(call_named("other", dl::Repeat::safe, "other"));
  REQUIRE(claim(1).size() == 1);
  CHECK(queue.cancel_all({.tool = "tool"}, true).changed == 1299);
  CHECK(contains(queue.cancel("c0").refusal, "it is running"));
  CHECK(queue.stats().alerts == 0);
  CHECK(queue.cancel_all({.tool = "tool"}).changed == 1299);

  const std::vector<dl::Alert> alerts = take_alerts(store);
  REQUIRE(alerts.size() == 1);
  CHECK(fmt::to_string(alerts[0]) == "waiting calls to tool were cancelled: 1299");
  CHECK(inbox.show("c9").value().call.arguments == R"({"id":"c9"})");
  CHECK(store.tools().back().count == 1299);
  CHECK(inbox.replay_all({.limit = 600, .reason = dl::Reason::cancelled}).changed == 600);
  CHECK(inbox.replay_all({}, {}, [](auto&&...) { return false; }).changed == 512);  // one page
}

TEST_CASE_METHOD(Scratch, "a cancel keeps the doubt about a call, and fences out its old holder") {
  queue.enqueue(call_named("a"));
  const dl::store::Row row = claim(1, 0s).at(0);
  REQUIRE(write(dl::detail::lapsed(row, false, store.now())));
  REQUIRE(queue.cancel("a"));
  CHECK_FALSE(write(dl::detail::requeued(row, {}, store.now())));
  CHECK(inbox.list({.error_class = "unknown"}).empty());
  CHECK(contains(inbox.replay("a", {.new_key = true}).refusal, "outcome unknown"));
}

TEST_CASE_METHOD(Scratch, "a patch changes each letter's arguments, and obeys never twice") {
  park({"a", "tool", R"({"to":9007199254740993123456, "ccy":"EUR"})", dl::Repeat::keyed},
       dl::HttpError{400});
  park({"same", "tool", R"({"currency":"eur"})", dl::Repeat::keyed}, dl::HttpError{504});
  park({"cut", "tool", R"({"to":)", dl::Repeat::keyed}, dl::HttpError{400});
  park(call_named("doubt"), dl::HttpError{504});
  const std::string key = record("same").call.idempotency_key;
  std::map<std::string, std::string> refusals;
  inbox.replay_all({}, {.patch = R"({"ccy":null,"currency":"eur"})"},
                   [&](std::string_view id, const dl::Verdict& verdict) {
                     return refusals[std::string{id}] = verdict.refusal, true;
                   });
  const dl::ToolCall patched = record("a").call;
  CHECK(patched.arguments == R"({"to":9007199254740993123456,"currency":"eur"})");
  CHECK(patched.idempotency_key ==
        dl::idempotency_key({"a", "tool", patched.arguments, dl::Repeat::keyed}));
  CHECK((refusals["same"].empty() && record("same").call.idempotency_key == key));
  CHECK(contains(refusals["cut"], "not a JSON object"));
  CHECK(contains(refusals["doubt"], "outcome unknown"));
  CHECK_THROWS(inbox.replay_all({}, {.patch = "[1]"}));
}

TEST_CASE_METHOD(Scratch, "a new key is new each time, and needs force after an unknown outcome") {
  std::set<std::string> keys;
  for (int i = 0; i < 3; ++i) {
    park(call_named("a"), dl::HttpError{500});
    CHECK(keys.insert(record("a").call.idempotency_key).second);
    CHECK_FALSE(inbox.replay("a", {.new_key = true}));
    REQUIRE(inbox.replay("a", {.force = true, .new_key = true}));
  }
  CHECK(record("a").call.arguments == R"({"id":"a"})");
  CHECK(record("a").history.earlier_arguments.empty());
}

TEST_CASE_METHOD(Scratch, "a resolved letter is a done call, which cannot be sent again") {
  park(call_named("a", dl::Repeat::unsafe), dl::HttpError{504});
  REQUIRE(inbox.resolve("a", R"({"sent":true})"));
  CHECK(queue.wait("a", 1h).value().result == R"({"sent":true})");
  CHECK_FALSE(inbox.resolve("a"));
  CHECK_FALSE(inbox.replay("a", {.force = true}));
  CHECK_FALSE(queue.enqueue(call_named("a", dl::Repeat::unsafe)));
  CHECK(queue.list(dl::State::done, {.since = store.now() - 1h}).size() == 1);
  CHECK(queue.list(dl::State::done, {.since = store.now() + 1h}).empty());
}

TEST_CASE_METHOD(Scratch, "an alert that is refused for good blocks nothing, and is kept") {
  queue.enqueue(calls_named("c", 40));
  store.announce(std::array{dl::Alert{.kind = dl::AlertKind::stalled}});
  int taken = 0;
  const auto picky = [&](const dl::Alert& alert) {
    return alert.task_id.ends_with('7') ? ++taken > 0 : dl::REFUSED_FOR_GOOD;
  };
  dl::Worker{store, fail_with(dl::HttpError{400}), {.on_alert = picky}}.run_until_idle();
  CHECK(taken == 4);
  CHECK(queue.stats().alerts == 36);
  dl::Worker{store, succeed, {.on_alert = [&](const dl::Alert&) { return ++taken > 0; }}}
      .run_until_idle();
  CHECK(taken == 40);
}

TEST_CASE_METHOD(Scratch, "a handler gets the call's traceparent") {
  dl::ToolCall call = call_named("a");
  call.traceparent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";
  queue.enqueue(call);
  dl::Worker{store,
             [](const dl::Delivery& given) { return dl::Outcome::success(given.traceparent); }}
      .run_until_idle();
  CHECK(record("a").result == call.traceparent);
  call.traceparent += "\r\nX: 1";
  CHECK(contains(complaint_of([&] { return queue.enqueue(call); }), "traceparent"));
}
