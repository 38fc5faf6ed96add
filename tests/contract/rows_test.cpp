#include "tests/contract/fixture.hpp"

#include <set>

using dl::detail::finished;

TEST_CASE_METHOD(Scratch, "the same call enqueues once, and a clash stores nothing") {
  CHECK(queue.enqueue({"a", "tool", R"({"x":1,"y":2})", dl::Repeat::keyed}));
  CHECK_FALSE(queue.enqueue({"a", "tool", R"({ "y":2, "x":1.0 })", dl::Repeat::keyed}));
  CHECK(record("a").call.arguments == R"({"x":1,"y":2})");
  CHECK_THROWS_AS(queue.enqueue({"a", "tool", R"({"x":1,"y":2})", dl::Repeat::safe}),
                  dl::TaskConflict);

  std::vector<dl::ToolCall> calls = calls_named("b", 1500);
  calls.push_back(calls[7]);
  calls.push_back(call_named("a"));
  try {
    queue.enqueue(calls);
    FAIL("the clash was accepted");
  } catch (const dl::TaskConflict& conflict) {
    CHECK(conflict.index() == 1501);
  }
  CHECK(queue.stats().queued == 1);
  calls.pop_back();
  CHECK(queue.enqueue(calls) == 1500);
  CHECK_THROWS_AS(
      queue.enqueue(std::array{call_named("c"), call_named("c", dl::Repeat::safe, "other")}),
      dl::TaskConflict);
  CHECK(contains(complaint_of([&] { return queue.enqueue(call_named("")); }), "task_id"));
}

TEST_CASE_METHOD(Scratch, "claims follow their order, and never overlap") {
  queue.enqueue(calls_named("c", 300));
  CHECK(claim(1).at(0).call.task_id == "c0");
  CHECK(claim(1, 1h, dl::store::Order::newest).at(0).call.task_id == "c299");
  std::int64_t furthest = 0;
  for (int i = 0; i < 18; ++i) {
    furthest = std::max(furthest, claim(1, 1h, dl::store::Order::shuffled, i).at(0).ref.id);
  }
  CHECK(furthest > 50);

  std::vector<std::int64_t> ids[2];
  const auto drain = [&](std::vector<std::int64_t>& mine) {
    const auto other = connect_to(where);
    for (int i = 0; i < 60; ++i) {
      for (const auto& row : other->claim(std::array{dl::store::Pick{"Ftool", 5}}, 1h)) {
        mine.push_back(row.ref.id);
      }
    }
  };
  {
    const std::jthread first{[&] { drain(ids[0]); }};
    drain(ids[1]);
  }
  std::set<std::int64_t> distinct{ids[0].begin(), ids[0].end()};
  distinct.insert(ids[1].begin(), ids[1].end());
  CHECK(distinct.size() == 280);
  CHECK(ids[0].size() + ids[1].size() == 280);
}

TEST_CASE_METHOD(Scratch, "a live lease belongs to its holder alone") {
  queue.enqueue(call_named("a"));
  const dl::store::Row row = claim(1).at(0);
  CHECK(store.read({.state = dl::State::running, .lease_lapsed = true}).empty());
  CHECK_FALSE(write(dl::detail::lapsed(row, false, store.now())));
  CHECK(store.renew({&row.ref, 1}, 1h).at(0));
  CHECK(write(finished(row, "first", store.now())));
  CHECK_FALSE(write(finished(row, "second", store.now())));
  CHECK(record("a").result == "first");
}

TEST_CASE_METHOD(Scratch, "a holder that is still alive can record its outcome after a lapse") {
  queue.enqueue(call_named("a"));
  const dl::store::Row row = claim(1, 0s).at(0);
  if (GENERATE(false, true)) {
    CHECK(write(dl::detail::lapsed(row, true, store.now())));
    CHECK_FALSE(write(dl::detail::lapsed(row, true, store.now())));
    CHECK_FALSE(store.renew({&row.ref, 1}, 1h).at(0));
  }
  const std::vector<dl::CallRecord> letters = inbox.list();
  CHECK(write(finished(row, "late", store.now())));
  for (const dl::CallRecord& letter : letters) CHECK_FALSE(write({.ref = letter.ref}));
  CHECK(record("a").result == "late");
}

TEST_CASE_METHOD(Scratch, "a claim holds a bounded amount of large arguments, each whole") {
  std::vector<dl::ToolCall> calls = calls_named("c", 20);
  for (dl::ToolCall& call : calls) call.arguments.assign(std::size_t{1} << 20U, '1');
  queue.enqueue(calls);
  const std::vector<dl::store::Row> rows = claim(512);
  CHECK(rows.size() == 16);
  CHECK((rows.back().call.arguments == calls[0].arguments));
  CHECK(store.read({.tool = "tool", .limit = 99}).size() == 20);
}

TEST_CASE_METHOD(Scratch,
                 "after another claim, neither the first holder nor a late reaper can write") {
  queue.enqueue(call_named("a"));
  const dl::store::Row stale = claim(1, 0s).at(0);
  const dl::store::Row seen_by_reaper =
      store.read({.state = dl::State::running, .lease_lapsed = true}).at(0);
  dl::Worker{store, succeed}.run_until_idle();
  CHECK_FALSE(write(finished(stale, "stale", store.now())));
  CHECK_FALSE(write(dl::detail::parked(stale, {}, {}, store.now())));
  CHECK_FALSE(write(dl::detail::lapsed(seen_by_reaper, false, store.now())));
  CHECK_FALSE(write({.ref = stale.ref, .erase = true}));
  CHECK(record("a").result == "ok");
  CHECK(record("a").history.attempts.outcome_unknown);
  CHECK(queue.stats().alerts == 0);
  CHECK(inbox.poison().empty());
}

TEST_CASE_METHOD(Scratch, "a lease runs from its claim, however long the call was due") {
  queue.enqueue(call_named("a"));
  REQUIRE(write({.ref = claim(1).at(0).ref, .line = "Ftool", .due = store.now() - 24h}));
  REQUIRE(claim(1, 1h).size() == 1);
  CHECK(store.survey("", 64).first_lease_end > store.now());
}

TEST_CASE_METHOD(Scratch, "the largest delay and deadline are stored, and read back") {
  dl::ToolCall call = call_named("a");
  call.deadline = dl::TimePoint::max();
  call.key_lifetime = dl::Milliseconds::max();
  queue.enqueue(call);
  REQUIRE(write({.ref = claim(1).at(0).ref,
                 .line = "Rtool",
                 .due = dl::detail::later(store.now(), dl::Milliseconds::max())}));
  CHECK(record("a").time == dl::TimePoint::max());
  CHECK(record("a").call.deadline == dl::TimePoint::max());
  CHECK(record("a").call.key_lifetime == dl::Milliseconds::max());
  CHECK(
      store.claim(std::array{dl::store::Pick{.line = "Rtool", .due_by = store.now()}}, 1h).empty());
}

TEST_CASE_METHOD(Scratch, "a survey gives the front of each line, and a hold alerts once") {
  queue.enqueue(calls_named("a", 3, dl::Repeat::keyed, "one"));
  queue.enqueue(calls_named("b", 3, dl::Repeat::unsafe, "one"));
  queue.enqueue(calls_named("c", 3, dl::Repeat::keyed, "two"));
  for (int i = 0; i < 2; ++i) {
    store.announce(std::array{dl::Alert{.kind = dl::AlertKind::hold_started, .tool = "two"}});
  }
  CHECK(store.survey("", 64).heads.size() == 3);
  CHECK(store.survey("Fone", 1).heads.size() == 1);
  CHECK(store.survey("Fone", 1).heads.at(0).line == "Ftwo");
  CHECK(queue.stats().holds.at(0).gate == "two");
  for (int i = 0; i < 2; ++i) {
    store.announce(std::array{dl::Alert{.kind = dl::AlertKind::hold_ended, .tool = "two"}});
  }
  CHECK(queue.stats().holds.empty());
  CHECK(take_alerts(store).size() == 2);
}

TEST_CASE_METHOD(Scratch, "a watcher is woken by an enqueue") {
  std::atomic<int> wakes = 0;
  const std::jthread watcher{
      [&](const std::stop_token& stop) { store.watch(stop, [&] { ++wakes; }); }};
  for (const char* id : {"a", "b", "c"}) {
    const int before = wakes;
    queue.enqueue(call_named(id));
    CHECK(eventually([&] { return wakes > before; }));
  }
}
