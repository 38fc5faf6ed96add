#include "tests/fleet/fleet.hpp"

#include <random>

std::unique_ptr<dl::Store> connect_to(const std::string& where) {
  return support::open_store(where, true);
}

TEST_CASE_METHOD(Scratch,
                 "four workers killed at random 200 times lose nothing and double nothing") {
  Fleet fleet{where, 4};
  std::mt19937 random{5};
  std::vector<dl::ToolCall> calls;
  for (int kills = 0; kills < 200; ++kills) {
    const std::vector<dl::ToolCall> more = Fleet::mixed_calls(fmt::format("r{}", kills), 2);
    const int target = fleet.requests() + static_cast<int>(random() % 8) + 1;
    queue.enqueue(more);
    calls.insert(calls.end(), more.begin(), more.end());
    fleet.revive();
    REQUIRE(eventually(
        [&] { return fleet.requests() >= target || store.survey("", 64).heads.empty(); }));
    fleet.kill(random() % 4);
  }
  REQUIRE(fleet.drain(store));
  fleet.check_books(*this, calls);
  CHECK(std::ranges::count_if(calls, [&](const dl::ToolCall& call) {
          return record(call.task_id).history.attempts.outcome_unknown;
        }) > 10);
}

TEST_CASE_METHOD(Scratch,
                 "a call that kills its worker is parked as crashed, and its neighbours are not") {
  std::vector<dl::ToolCall> calls = calls_named("c", 300, dl::Repeat::keyed, "keyed");
  calls.insert(calls.begin() + 200, call_named("killer", dl::Repeat::keyed, "killer"));
  for (dl::ToolCall& call : calls) call.gate = "one line";
  queue.enqueue(calls);
  Fleet fleet{where, 1, {"--lease", "1s", "--max-attempts", "1", "--min-age", "0s"}};
  REQUIRE(fleet.drain(store));
  fleet.check_books(*this, calls);
  CHECK(record("killer").history.reason == dl::Reason::crashed);
  CHECK(record("killer").history.crashes == 3);
  CHECK(queue.stats().done == 300);
}

TEST_CASE_METHOD(Scratch, "a worker that stalls past its lease can write nothing") {
  queue.enqueue(call_named("a"));
  std::atomic<Process*> stalled = nullptr;
  std::atomic<bool> called = false;
  const support::LoopbackServer server{[&](const httplib::Request&, httplib::Response& response) {
    eventually([&] { return stalled != nullptr; });
    stalled.load()->signal(SIGSTOP);
    called = true;
    response.status = 400;
  }};
  Process worker{
      {"tool_worker", "--db", where, "--url", server.url(), "--lease", "2s", "--until-idle"}};
  stalled = &worker;
  REQUIRE(eventually([&] { return called.load(); }));
  dl::Worker{store, succeed}.run_until_idle();
  worker.signal(SIGCONT);
  CHECK(worker.wait().status == 0);
  CHECK(record("a").state == dl::State::done);
  CHECK(queue.stats().alerts == 0);
}

TEST_CASE("programs that start at once all create the store safely") {
  const TempDir folder;
  const std::string where = scratch_store(folder);
  std::vector<std::unique_ptr<Process>> starters;
  starters.reserve(6);
  for (int i = 0; i < 6; ++i) {
    starters.push_back(std::make_unique<Process>(
        std::vector<std::string>{"dlq", "--db", where, "enqueue"},
        fmt::format(R"({{"task_id":{},"tool":"t","arguments":{{}},"repeat":"safe"}})", i)));
  }
  for (const auto& starter : starters) CHECK(starter->wait().status == 0);
  CHECK(support::open_store(where, false)->stats().queued == 6);
}
