#include <deadletter/store/postgres.hpp>

#include "tests/fleet/fleet.hpp"
#include "tests/postgres/commit_cutter.hpp"
#include "tests/postgres/server.hpp"

#include "tests/fleet/upgrade.hpp"

std::string scratch_store(const TempDir& /*folder*/) {
  pg::script(pg::connect(url_of("postgres")).get(), "DROP SCHEMA IF EXISTS deadletter CASCADE");
  return url_of("postgres");
}
std::string store_kind() { return "postgres"; }
void run_sql(const std::string& where, const std::string& statements) {
  pg::script(pg::connect(where).get(), "SET search_path = deadletter; " + statements);
}

TEST_CASE_METHOD(Scratch, "a call enqueued in the user's transaction shares its fate") {
  const pg::Link link = pg::connect(where);
  CHECK(contains(
      complaint_of([&] { return dl::enqueue_in_transaction(link.get(), call_named("a")); }),
      "in a transaction"));
  pg::script(link.get(), "BEGIN");
  CHECK(dl::enqueue_in_transaction(link.get(), call_named("undone")));
  pg::script(link.get(), "ROLLBACK; BEGIN; SET LOCAL search_path = public");
  CHECK(dl::enqueue_in_transaction(link.get(), call_named("kept")));
  CHECK_THROWS_AS(dl::enqueue_in_transaction(
                      link.get(), std::array{call_named("half"),
                                             call_named("kept", dl::Repeat::safe, "other")}),
                  dl::TaskConflict);
  CHECK(PQgetvalue(pg::script(link.get(), "SHOW search_path").get(), 0, 0) == "public"s);
  CHECK(queue.stats().queued == 0);
  pg::script(link.get(), "COMMIT");
  CHECK(queue.stats().queued == 1);
  CHECK(queue.find("kept"));
}

TEST_CASE_METHOD(Scratch, "workers ride out a server that is stopped without warning") {
  std::vector<dl::ToolCall> calls = Fleet::mixed_calls("", 300);
  Fleet fleet{where, 4, {"--lease", "2s"}};
  fleet.revive();
  const pg::Link link = pg::connect(where);
  REQUIRE(eventually([&] {
    return PQntuples(pg::script(link.get(),
                                "SELECT FROM pg_stat_activity WHERE query = 'LISTEN deadletter'")
                         .get()) == 4;
  }));
  queue.enqueue(calls);
  REQUIRE(eventually([&] { return fleet.requests() > 100; }));
  const std::string control = from_launcher("SCRATCH_PG_CTL");
  REQUIRE(run({control, "stop", "-m", "immediate"}).status == 0);
  CHECK_THROWS_AS(queue.stats(), dl::StoreError);
  REQUIRE(run({control, "start"}).status == 0);
  calls.push_back(call_named("after", dl::Repeat::unsafe, "unsafe"));
  queue.enqueue(calls.back());
  REQUIRE(fleet.drain(store));
  fleet.check_books(*this, calls);
  CHECK(fleet.starts() == 4);
}

TEST_CASE_METHOD(Scratch, "connections cut during COMMIT lose nothing and double nothing") {
  const std::vector<dl::ToolCall> calls = Fleet::mixed_calls("", 40);
  queue.enqueue(calls);
  const CommitCutter cutter{std::stoi(from_launcher("SCRATCH_PG_PORT")), 9};
  Fleet fleet{url_of("postgres", std::to_string(cutter.port())), 4, {"--lease", "1s"}};
  REQUIRE(fleet.drain(store));
  fleet.check_books(*this, calls);
  CHECK(cutter.cuts() >= 4);
  CHECK(fleet.starts() == 4);
}

TEST_CASE_METHOD(Scratch, "workers whose clocks are an hour apart agree") {
  std::vector<dl::ToolCall> calls = Fleet::mixed_calls("", 100);
  for (dl::ToolCall& call : calls) call.deadline = store.now() + 20min;
  Fleet fleet{where, 2, {"--lease", "5min"}};
  for (const std::size_t slot : {0U, 1U}) {
    fleet.revive({"/usr/bin/env", "DONT_FAKE_MONOTONIC=1", "FAKETIME_FORCE_MONOTONIC_FIX=0",
                  "FAKETIME="s + (slot == 0 ? "+30m" : "-30m"),
                  "LD_PRELOAD=/usr/$LIB/faketime/libfaketimeMT.so.1"},
                 slot);
  }
  queue.enqueue(calls);
  REQUIRE(fleet.drain(store));
  fleet.check_books(*this, calls);
  CHECK(queue.stats().done == 500);
  for (const dl::ToolCall& call : calls) {
    const dl::CallRecord ended = record(call.task_id);
    REQUIRE_FALSE(ended.history.attempts.outcome_unknown);
    REQUIRE(std::chrono::abs(ended.time - ended.queued_at) < 10min);
  }
}

TEST_CASE_METHOD(Scratch,
                 "a wrong URL, password or schema is a clear error that hides the password") {
  const std::string server = "@127.0.0.1:" + from_launcher("SCRATCH_PG_PORT");
  const std::pair<std::string, std::string> table[] = {
      {"postgresql://test:wrong-pw" + server + "/postgres", "password authentication failed"},
      {url_of("absent"), "does not exist"},
      {url_of("template1"), "no deadletter schema"},
      {"postgresql://test:a%zz-pw" + server, "not valid"},
      {"postgresql://test:a@b-pw" + server, "not valid"},
      {"postgresql://test:a-pw/b" + server, "not valid"},
      {"postgresq://test:a-pw" + server, "starts with postgresql://"}};
  for (const auto& [url, complaint] : table) {
    const Finished done = run({"dlq", "--db", url, "stats"});
    INFO(done.err);
    CHECK((done.status == 1 && contains(done.err, complaint) && !contains(done.err, "-pw")));
  }
  pg::script(pg::connect(where).get(), "UPDATE deadletter.schema_version SET version = 3");
  CHECK(contains(complaint_of([&] { dl::PostgresStore{where}; }), "schema is version 3"));
}
