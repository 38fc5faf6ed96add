#include "tests/postgres/server.hpp"

#include <future>

namespace {

constexpr const char* ORPHANS =
    "SELECT count(*) FROM deadletter.states WHERE id NOT IN (SELECT id FROM deadletter.calls)";

void await_blocked_session(const std::string& where) {
  const pg::Link link = pg::connect(where);
  CHECK(eventually(
      [&] { return number_from(link, "SELECT 1 FROM pg_locks WHERE NOT granted") == 1; }));
}

}  // namespace

TEST_CASE_METHOD(Scratch, "an enqueue that overlaps a discard leaves no state without a call") {
  park(call_named("old"), dl::HttpError{400});
  const pg::Link discarder = pg::connect(where);
  // The discard is halfway: it has deleted the state, and not yet the call.
  pg::script(discarder.get(), "BEGIN; DELETE FROM deadletter.states");
  auto added = std::async(std::launch::async, [&] {
    return queue.enqueue(std::array{call_named("old"), call_named("new")});
  });
  const pg::Link observer = pg::connect(where);
  CHECK(eventually([&] {
    return added.wait_for(0s) == std::future_status::ready ||
           number_from(observer, "SELECT 1 FROM pg_locks WHERE NOT granted") == 1;
  }));
  pg::script(discarder.get(), "DELETE FROM deadletter.calls WHERE task_id = 'old'; COMMIT");
  CHECK(added.get() == 1);
  CHECK(number_from(observer, ORPHANS) == 0);
  CHECK(queue.stats().queued == 1);
}

TEST_CASE_METHOD(Scratch, "a user's old snapshot does not bring back a discarded call's state") {
  park(call_named("old"), dl::HttpError{400});
  const pg::Link link = pg::connect(where);
  pg::script(link.get(), "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  REQUIRE(inbox.discard("old"));
  CHECK(dl::enqueue_in_transaction(link.get(), call_named("old")));
  pg::script(link.get(), "COMMIT");
  CHECK(number_from(link, ORPHANS) == 0);
  CHECK(queue.stats().queued == 1);
}

TEST_CASE_METHOD(Scratch,
                 "a call is not taken for a duplicate of another that is being discarded") {
  park(call_named("old"), dl::HttpError{400});
  const pg::Link discarder = pg::connect(where);
  // The lock stops the enqueue after it has met the old call, and before it compares the two.
  pg::script(discarder.get(), "BEGIN; SELECT FROM deadletter.calls FOR UPDATE");
  auto added = std::async(std::launch::async, [&] {
    return queue.enqueue(call_named("old", dl::Repeat::keyed, "other"));
  });
  await_blocked_session(where);
  pg::script(discarder.get(),
             "DELETE FROM deadletter.states; DELETE FROM deadletter.calls; COMMIT");
  CHECK(added.get());
  CHECK(record("old").call.tool == "other");
}

TEST_CASE_METHOD(Scratch, "a worker deletes states that have no call, and goes idle") {
  queue.enqueue(calls_named("lost", 20));
  queue.enqueue(calls_named("kept", 20));
  queue.enqueue(calls_named("lost-too", 20, dl::Repeat::keyed, "other"));
  const pg::Link link = pg::connect(where);
  pg::script(link.get(), "DELETE FROM deadletter.calls WHERE task_id LIKE 'lost%'");
  std::stop_source stop;
  auto idle = std::async(std::launch::async,
                         [&] { dl::Worker{store, succeed}.run_until_idle(stop.get_token()); });
  CHECK(idle.wait_for(1min) == std::future_status::ready);
  stop.request_stop();
  idle.get();
  CHECK(queue.stats().done == 20);
  CHECK(number_from(link, ORPHANS) == 0);
}
