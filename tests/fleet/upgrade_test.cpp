// Stores that release 0.1.0 wrote. version_1/record says how they were made.

#include "tests/fleet/upgrade.hpp"

#include "tests/contract/fixture.hpp"

#include <map>

namespace {

struct Version1 {
  TempDir folder;
  std::string where = scratch_store(folder);
  std::string files = SOURCE_DIR "/tests/fleet/version_1/" + store_kind();
  std::vector<nlohmann::json> said;

  Version1() {
    std::string dump = read_file(files + ".sql");
    // A SQLite dump that a user restores lacks the marks that end this one.
    if (store_kind() == "sqlite" && GENERATE(false, true)) {
      dump.erase(dump.find("PRAGMA application_id"));
    }
    run_sql(where, dump);
    for (const std::string& line : lines_of(read_file(files + ".jsonl"))) {
      said.push_back(nlohmann::json::parse(line));
    }
  }

  void check_is_whole() const {
    const auto stats = nlohmann::json::parse(run({"dlq", "--db", where, "stats", "--json"}).out);
    for (const char* count : {"queued", "running", "done", "dead", "alerts"}) {
      CHECK(stats[count] == said[0][count]);
      CHECK(stats[count] > 0);
    }
    CHECK(stats["holds"][0]["since"] == said[0]["holds"][0]["since"]);
    for (const nlohmann::json& before : std::span{said}.subspan(1)) {
      nlohmann::json now = nlohmann::json::parse(
          run({"dlq", "--db", where, "show", before["task_id"], "--json", "--reveal"}).out);
      for (const auto& [field, value] : before.items()) CHECK(now[field] == value);
    }
  }
};

}  // namespace

TEST_CASE_METHOD(Version1, "version 1 opens whole, under programs that start at once") {
  std::vector<std::unique_ptr<Process>> starters(6);
  for (auto& starter : starters) {
    starter = std::make_unique<Process>(std::vector<std::string>{"dlq", "--db", where, "poison"});
  }
  for (const auto& starter : starters) CHECK(starter->wait().err.empty());
  check_is_whole();

  const std::unique_ptr<dl::Store> store = connect_to(where);
  const std::vector<dl::Alert> alerts = take_alerts(*store);
  REQUIRE(alerts.size() == 4);
  CHECK(alerts[0].kind == dl::AlertKind::hold_started);
  CHECK((alerts[3].task_id == "letter" && alerts[3].count == 2));
  CHECK(dl::Queue{*store}.find("queued").value().call.gate == "tenant");
  CHECK_FALSE(dl::Queue{*store}.enqueue(call_named("held-0", dl::Repeat::safe, "down")));
  CHECK(dl::Inbox{*store}.replay_all({}).refused == 1);

  std::map<std::string, std::string> keys;
  dl::Worker{*store,
             [&](const dl::Delivery& call) {
               return keys[call.task_id] = call.idempotency_key, succeed(call);
             }}
      .run_until_idle();
  for (const nlohmann::json& before : std::span{said}.subspan(1)) {
    const std::string id = before["task_id"];
    const bool must_not_go = id == "done" || id == "in-doubt" || id == "running-unsafe";
    CHECK(keys[id] == (must_not_go ? "" : before["idempotency_key"].get<std::string>()));
  }
}

TEST_CASE_METHOD(Version1, "an upgrade that fails halfway changes nothing") {
  run_sql(where, "CREATE TABLE paces (n bigint)");  // in the way of its last step
  CHECK(run({"dlq", "--db", where, "stats"}).status == 1);
  CHECK_NOTHROW(run_sql(where, "SELECT id FROM alerts"));
  CHECK_THROWS(run_sql(where, "SELECT traceparent FROM states"));
}

TEST_CASE_METHOD(Version1,
                 "after an upgrade, an old worker's statements fail for good, and say why") {
  connect_to(where);
  for (const char* statement :
       {"SELECT 3, (SELECT id FROM alerts ORDER BY id DESC LIMIT 1)",
        "DELETE FROM alerts WHERE id = 1", "UPDATE alerts SET due = 1 WHERE id = 1",
        "INSERT INTO alerts (kind, time, tool, class, error, task_id, reason, shape, count) "
        "SELECT 0, 0, gate, gate, gate, gate, 0, gate, 0 FROM holds"}) {
    try {
      run_sql(where, statement);
      FAIL(statement);
    } catch (const dl::StoreError& error) {
      CHECK(contains(error.what(), "upgraded to schema version 2"));
      CHECK_FALSE(error.temporary());
    }
  }
  check_is_whole();
}
