#include <deadletter/store/sqlite.hpp>

#include "tests/contract/fixture.hpp"

namespace {

namespace lite = dl::detail::sqlite;

constexpr const char* SHELL = "/usr/bin/sqlite3";
constexpr const char* LOSE_MARKS = "PRAGMA application_id = 0; PRAGMA user_version = 0";

std::int64_t number_from(const std::string& file, std::string_view statement) {
  lite::Handle db{file};
  std::int64_t number = 0;
  db.run(db.prepared(statement), {}, [&](dl::detail::sql::Fields& row) { number = row.number(); });
  return number;
}

struct BackedUp : Scratch {
  std::string copy = folder / "copy.db";
  dl::ToolCall waiting = call_named("waiting");

  BackedUp() {
    park(call_named("letter"), dl::HttpError{400});
    waiting.messages = "a\0b\xFF"s;
    queue.enqueue(waiting);
  }

  void vacuum_into_copy() const { lite::Handle{where}.script("VACUUM INTO '" + copy + "'"); }

  void check_copy_is_whole() const {
    dl::SqliteStore restored{copy, {.create = false}};
    CHECK(number_from(copy, "SELECT journal_mode = 'wal' FROM pragma_journal_mode") == 1);
    CHECK(number_from(copy, "PRAGMA application_id") ==
          number_from(where, "PRAGMA application_id"));
    CHECK(restored.read({.task_id = "waiting", .with_payload = true}).at(0).call.messages ==
          waiting.messages);
    CHECK_FALSE(dl::Queue{restored}.enqueue(waiting));
    CHECK(take_alerts(restored).size() == 1);
    CHECK(dl::Inbox{restored}.replay("letter"));
    dl::Worker{restored, succeed}.run_until_idle();
    CHECK(restored.stats().done == 2);
  }
};

}  // namespace

TEST_CASE_METHOD(BackedUp, "a copy opens whole and in WAL mode, with or without its marks") {
  vacuum_into_copy();
  if (GENERATE(false, true)) lite::Handle{copy}.script(LOSE_MARKS);
  check_copy_is_whole();
}

TEST_CASE_METHOD(BackedUp, "the documented backup commands work on a store that is in use") {
  if (!std::filesystem::exists(SHELL)) {
    WARN("skipped: the sqlite3 shell is not installed");
    return;
  }
  const bool as_dump = GENERATE(false, true);
  const Finished backup = run({SHELL, "-readonly", "-cmd", ".timeout 10000", where,
                               as_dump ? ".dump" : "VACUUM INTO '" + copy + "'"});
  REQUIRE(backup.status == 0);
  if (as_dump) REQUIRE(run({SHELL, "-bail", copy}, backup.out).status == 0);
  check_copy_is_whole();
}

TEST_CASE_METHOD(BackedUp, "a copy that only resembles ours is refused, and left alone") {
  vacuum_into_copy();
  lite::Handle{copy}.script(LOSE_MARKS);
  lite::Handle{copy}.script(
      GENERATE("DROP TABLE deadletter_version", "UPDATE deadletter_version SET version = 3",
               "PRAGMA application_id = 7", "PRAGMA user_version = 2",
               "PRAGMA application_id = 0x444C5131; PRAGMA user_version = 3"));
  const std::string before = read_file(copy);
  CHECK_THROWS_AS(dl::SqliteStore{copy}, dl::StoreError);
  CHECK(read_file(copy) == before);
}

TEST_CASE_METHOD(BackedUp, "a read-only copy can be inspected") {
  vacuum_into_copy();
  std::filesystem::permissions(copy, std::filesystem::perms::owner_read);
  std::vector<std::string> command{BIN_DIR + "/dlq"s, "--db", copy, "show", "letter"};
  if (geteuid() == 0) {
    command.insert(command.begin(), {"/usr/bin/setpriv", "--bounding-set=-dac_override",
                                     "--inh-caps=-dac_override"});
  }
  CHECK(run(command).status == 0);
}

TEST_CASE("a SQLite without RETURNING is refused by name") {
  CHECK(complaint_of([] { lite::check_library(3'034'001); }) ==
        "SQLite 3.35 or later is needed, and this is 3.34");
  CHECK_NOTHROW(lite::check_library(3'035'000));
}
