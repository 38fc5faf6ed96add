#include "tests/contract/fixture.hpp"
#include "tests/support/faulty_store.hpp"

TEST_CASE_METHOD(Scratch, "hostile bytes in every field are parked, and come back whole") {
  const std::string nasty = "a\0b\xFF\xED\xA0\x80'; DROP TABLE calls;--\\u0000\"{$1}"s;
  const dl::ToolCall call{
      nasty, nasty, R"({"n":123456789012345678901234567890,"s":"\ud800)" + nasty, dl::Repeat::safe,
      nasty, nasty};
  queue.enqueue(calls_named("good", 50));
  queue.enqueue(call);
  dl::Worker{store,
             [&](const dl::Delivery& delivery) -> dl::Outcome {
               if (delivery.tool == "tool") return dl::Outcome::success(nasty);
               return dl::HttpError{400, nasty, delivery.arguments + delivery.idempotency_key};
             }}
      .run_until_idle();

  const dl::CallRecord letter = inbox.show(nasty).value();
  CHECK(letter.call.arguments == call.arguments);
  CHECK(letter.call.messages == nasty);
  CHECK(contains(letter.history.last_error(), nasty));
  CHECK(inbox.list({.tool = nasty}).size() == 1);
  CHECK(take_alerts(store).at(0).task_id == nasty);
  CHECK(queue.stats().done == 50);
  CHECK(record("good49").result == nasty);
}

TEST_CASE_METHOD(Scratch,
                 "max_attempts of 3 runs exactly three times, and one throw parks one call") {
  queue.enqueue(calls_named("c", 300));
  int runs = 0;
  dl::Worker{store,
             [&](const dl::Delivery& call) {
               if (call.task_id == "c250") throw std::runtime_error{fmt::format("run {}", ++runs)};
               return succeed(call);
             },
             impatient(3)}
      .run_until_idle();
  CHECK(runs == 3);
  CHECK(queue.stats().done == 299);
  CHECK(record("c250").history.reason == dl::Reason::attempts_and_age);
  CHECK(record("c250").history.attempts.errors.at(0).error == "exception: run 1");
}

TEST_CASE_METHOD(Scratch, "die, replay, die: two alerts, and a count that outlives the letter") {
  park(call_named("a"), dl::HttpError{404, "", "No order 17"});
  const std::string key = record("a").call.idempotency_key;
  REQUIRE(inbox.replay("a"));
  CHECK_FALSE(inbox.replay("a"));
  CHECK_FALSE(inbox.discard("a"));
  park(call_named("a"), dl::HttpError{404, "", "No order 18"});

  const std::vector<dl::Alert> alerts = take_alerts(store);
  REQUIRE(alerts.size() == 2);
  CHECK(alerts[1].count == 2);
  CHECK(alerts[1].shape == record("a").shape);
  CHECK(record("a").history.attempts.errors.size() == 2);
  CHECK(record("a").call.idempotency_key == key);
  REQUIRE(inbox.discard("a"));
  CHECK_FALSE(queue.find("a"));
  CHECK(dl::Inbox{*connect_to(where)}.poison().at(0).count == 2);
}

TEST_CASE_METHOD(Scratch, "replay obeys never twice") {
  park(call_named("unsafe", dl::Repeat::unsafe), dl::HttpError{504});

  park(call_named("keyed"), dl::HttpError{504});
  const std::string key = record("keyed").call.idempotency_key;

  CHECK(contains(inbox.replay("unsafe").refusal, "unsafe to repeat"));
  CHECK(contains(inbox.replay("keyed", {.arguments = "{}"}).refusal, "new idempotency key"));
  CHECK(inbox.replay("keyed", {.arguments = R"({ "id" : "keyed" })", .dry_run = true}));
  CHECK(queue.stats().dead == 2);
  REQUIRE(inbox.replay("unsafe", {.force = true}));
  REQUIRE(inbox.replay("keyed", {.arguments = "{}", .force = true}));
  dl::Worker{store, succeed}.run_until_idle();
  CHECK(queue.stats().done == 2);
  CHECK(record("keyed").call.idempotency_key != key);
  CHECK(record("keyed").history.earlier_arguments.at(0) == R"({"id":"keyed"})");
  CHECK_FALSE(queue.enqueue(call_named("keyed")));  // a producer that retries is still harmless
}

TEST_CASE_METHOD(Scratch, "of two racing replays only one takes") {
  park(call_named("a"), dl::HttpError{400});
  park(call_named("b"), dl::HttpError{400});
  // While one replay works on its page, another has replayed the letters, and a worker has run
  // them.
  FaultyStore slow{store};
  slow.before_write = [&] {
    CHECK(inbox.replay_all({}).changed == 2);
    dl::Worker{store, succeed}.run_until_idle();
  };
  const dl::Inbox late{slow};
  CHECK((GENERATE(false, true) ? late.replay_all({}) : late.discard_all({})).refused == 2);
  CHECK(record("a").state == dl::State::done);
}

TEST_CASE_METHOD(Scratch, "a custom loop parks its own call, once") {
  const dl::ToolCall call = call_named("a", dl::Repeat::unsafe);
  const auto result =
      dl::retry({.budget = 1min, .repeat = call.repeat},
                [](const dl::Attempt&) -> dl::Result<int> { return dl::HttpError{502}; });
  CHECK(inbox.park(call, result.error()));
  CHECK_FALSE(inbox.park(call, result.error()));
  CHECK(take_alerts(store).size() == 1);
  CHECK(inbox.show("a").value().history.last_error() == "HTTP 502");
  CHECK_FALSE(inbox.replay("a"));
  CHECK(inbox.park(call_named("b"), {}, {.outcome_unknown = true}));
  CHECK(contains(inbox.replay("b").refusal, "expired"));
}

TEST_CASE_METHOD(Scratch, "a letter keeps the key that its call was really sent with") {
  REQUIRE(inbox.park(call_named("a"), dl::GaveUp{.key = "the guard's"}));
  CHECK(record("a").call.idempotency_key == "the guard's");
}

TEST_CASE_METHOD(Scratch, "parking a call again keeps the new doubt about it") {
  const dl::ToolCall call = call_named("a", dl::Repeat::unsafe);
  const auto run_and_park = [&](int status) {
    dl::Attempts attempts;
    const dl::Decision decision =
        attempts.fail(dl::RetryDecider{}, dl::HttpError{status}, {call.repeat});
    return inbox.park(call, attempts, decision);
  };
  REQUIRE(run_and_park(401));
  if (GENERATE(false, true)) REQUIRE(inbox.replay("a"));
  REQUIRE(run_and_park(504));
  CHECK(contains(inbox.replay("a").refusal, "outcome unknown"));
  CHECK(record("a").history.attempts.errors.size() == 2);
  CHECK(contains(fmt::to_string(take_alerts(store).at(1)), "a to tool is parked (outcome_unknown"));
}

TEST_CASE_METHOD(Scratch, "letters are selected and paged") {
  for (const dl::ToolCall& call : calls_named("x", 5)) park(call, dl::HttpError{400});
  park(call_named("y", dl::Repeat::safe, "other"), dl::HttpError{404});
  CHECK(inbox.list({.error_class = "permanent_target"}).size() == 1);
  CHECK(inbox.list({.shape = record("x0").shape}).size() == 5);
  CHECK(inbox.list({.error_class = "permanent_target", .tool = "tool"}).empty());
  CHECK(inbox.list({.limit = 2, .after = inbox.list({.limit = 2}).back().ref.id})
            .at(1)
            .call.task_id == "x3");
  CHECK(inbox.poison().at(0).count == 5);
}

TEST_CASE_METHOD(Scratch,
                 "an alert is kept until it is delivered, and a refused one blocks no other") {
  for (const dl::ToolCall& call : calls_named("c", 3)) park(call, dl::HttpError{400});
  CHECK(store.claim_alerts(dl::store::AlertLane::letters, 10, 0s).size() ==
        3);  // a deliverer that died
  CHECK_THROWS(
      inbox.deliver_alerts([](const dl::Alert&) -> bool { throw std::runtime_error{"down"}; }));
  CHECK(inbox.deliver_alerts([](const dl::Alert& alert) { return alert.task_id != "c0"; }) == 2);
  CHECK(store.claim_alerts(dl::store::AlertLane::letters, 10, 1h).size() == 1);
  CHECK(take_alerts(store).empty());
  CHECK(queue.stats().alerts == 1);
}

TEST_CASE_METHOD(Scratch, "pruning removes old done calls, and never a letter") {
  park(call_named("dead"), dl::HttpError{400});
  queue.enqueue(calls_named("c", 600));
  dl::Worker{store, succeed}.run_until_idle();
  dl::Worker{store, succeed}.run_until_idle();
  CHECK(queue.stats().done == 600);
  CHECK(eventually([&] {
    return dl::Worker{store, succeed, {.keep_done = 0s}}.run_until_idle(), queue.stats().done == 0;
  }));
  CHECK(inbox.show("dead"));
}

TEST_CASE_METHOD(Scratch, "a discarded letter that may have taken effect keeps its task id") {
  park(call_named("doubt", dl::Repeat::unsafe), dl::HttpError{504});
  park(call_named("refused"), dl::HttpError{400});
  CHECK(inbox.discard_all({}).changed == 2);
  CHECK((inbox.list().empty() && queue.stats().dead == 0 && queue.stats().done == 0));
  CHECK(contains(inbox.replay("doubt", {.force = true}).refusal, "it is discarded"));
  CHECK_FALSE(queue.enqueue(call_named("doubt", dl::Repeat::unsafe)));
  CHECK(queue.enqueue(call_named("refused")));
  CHECK(eventually([&] {
    return dl::Worker{store, succeed, {.keep_done = 0s}}.run_until_idle(), !queue.find("doubt");
  }));
}

TEST_CASE_METHOD(Scratch, "news of holds comes before letters, in order, and blocks none of them") {
  queue.enqueue(calls_named("c", 40));
  dl::Worker{store, fail_with(dl::HttpError{400})}.run_until_idle();
  store.announce(std::array{dl::Alert{.kind = dl::AlertKind::hold_started, .tool = "t"},
                            dl::Alert{.kind = dl::AlertKind::hold_ended, .tool = "t"}});
  const std::vector<dl::Alert> leased = store.claim_alerts(dl::store::AlertLane::urgent, 1, 1h);
  CHECK(store.claim_alerts(dl::store::AlertLane::urgent, 9, 1h).empty());
  store.settle_alerts(leased, {});

  std::vector<dl::AlertKind> offered;
  CHECK(inbox.deliver_alerts([&](const dl::Alert& alert) {
    return offered.emplace_back(alert.kind) == dl::AlertKind::dead_letter;
  }) == 40);
  CHECK(offered.at(0) == dl::AlertKind::hold_started);
  CHECK(std::ranges::count(offered, dl::AlertKind::hold_ended) == 0);
  CHECK(take_alerts(store).at(0).kind == dl::AlertKind::hold_started);
}

TEST_CASE_METHOD(Scratch, "a damaged history parks its own call, by name, and stops no other") {
  queue.enqueue(calls_named("c", 5));
  REQUIRE(write({.ref = claim(1).at(0).ref, .line = "Rtool", .history = "\xFFjunk"}));
  dl::Worker{store, succeed}.run_until_idle();
  CHECK(queue.stats().done == 4);
  CHECK(contains(fmt::to_string(take_alerts(store).at(0)), "c0 to tool is parked"));
  CHECK(contains(record("c0").history.last_error(), "damaged"));
}
