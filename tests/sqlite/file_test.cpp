#include <deadletter/store/sqlite.hpp>

#include "tests/contract/fixture.hpp"
#include "tests/fleet/upgrade.hpp"

std::string scratch_store(const TempDir& folder) { return folder / "queue.db"; }
std::string store_kind() { return "sqlite"; }
void run_sql(const std::string& where, const std::string& statements) {
  std::ofstream{where, std::ios::app}.flush();
  dl::detail::sqlite::Handle{where}.script(statements);
}

namespace {

namespace fs = std::filesystem;
using dl::detail::sqlite::Handle;

std::string complaint_opening(const std::string& path) {
  return complaint_of(
      [&] { dl::Queue{*support::open_store(path, true)}.enqueue(call_named("z")); });
}

}  // namespace

TEST_CASE_METHOD(Scratch,
                 "the file and its side files are private, and hold no credential from an error") {
  park(call_named("a"),
       dl::HttpError{
           401, "", "GET https://x/?api_key=hunter2hunter2 failed", {{"Set-Cookie", "hunter2"}}});
  for (const char* suffix : {"", "-wal", "-shm"}) {
    CHECK(fs::status(where + suffix).permissions() ==
          (fs::perms::owner_read | fs::perms::owner_write));
    CHECK_FALSE(contains(read_file(where + suffix), "hunter2"));
  }
}

TEST_CASE("commits are synced, through a write-ahead log, and checkpointed only by us") {
  const TempDir folder;
  dl::detail::sqlite::Database db{folder / "db", {}};
  CHECK(db.scalar("PRAGMA synchronous") == 2);
  CHECK(db.scalar("SELECT journal_mode = 'wal' FROM pragma_journal_mode") == 1);
  CHECK(db.scalar("PRAGMA wal_autocheckpoint") == 0);
}

TEST_CASE_METHOD(Scratch, "the log is checkpointed, so it stays small") {
  for (dl::ToolCall& call : calls_named("c", 40)) {
    call.messages.assign(std::size_t{1} << 20U, 'x');
    queue.enqueue(call);
  }
  CHECK(fs::file_size(where + "-wal") < std::size_t{20} << 20U);
}

TEST_CASE("a foreign, newer or damaged file is named as such, and left alone") {
  const TempDir folder;
  write_file(folder / "text", std::string(200, 'x'));
  CHECK(contains(complaint_opening(folder / "text"), "not a database"));
  CHECK(contains(complaint_opening(folder / "no/folder"), "No such file"));

  write_file(folder / "foreign", "");
  Handle{folder / "foreign"}.script("CREATE TABLE calls (x)");
  const std::string before = read_file(folder / "foreign");
  CHECK(contains(complaint_opening(folder / "foreign"), "not a deadletter database"));
  CHECK(read_file(folder / "foreign") == before);

  for (const char* name : {"newer", "damaged"}) {
    dl::Queue{*support::open_store(folder / name, true)}.enqueue(calls_named("c", 50));
  }
  Handle{folder / "newer"}.script("PRAGMA user_version = 3");
  CHECK(contains(complaint_opening(folder / "newer"), "schema is version 3"));
  write_file(folder / "damaged", read_file(folder / "damaged").replace(4096, 16384, 16384, '\x7F'));
  CHECK(contains(complaint_opening(folder / "damaged"), "malformed"));
}

TEST_CASE_METHOD(Scratch, "a locked file is a temporary error, which a worker rides out") {
  queue.enqueue(call_named("a"));
  dl::SqliteStore hasty{where, {.busy_timeout = 5ms}};
  const Handle other{where};
  other.script("BEGIN IMMEDIATE");
  CHECK(
      contains(complaint_of([&] { return dl::Queue{hasty}.enqueue(call_named("b")); }), "locked"));
  int troubles = 0;
  dl::Worker{hasty,
             succeed,
             {.on_trouble =
                  [&](std::string_view) {
                    if (++troubles == 2) other.script("ROLLBACK");
                  }}}
      .run_until_idle();
  CHECK(record("a").state == dl::State::done);
}

TEST_CASE("a full disk or a read-only file is a clear error, and loses nothing") {
  const TempDir folder;
  const std::string where = folder / "db";
  dl::Queue{*support::open_store(where, true)}.enqueue(call_named("kept"));
  const std::string line =
      fmt::format(R"({{"task_id":"big","tool":"t","arguments":"{}","repeat":"safe"}})",
                  std::string(2'000'000, '1'));

  const Finished full =
      run({"/bin/bash", "-c", R"(trap '' XFSZ; ulimit -f 500; exec "$0" --db "$1" enqueue)",
           BIN_DIR + "/dlq"s, where},
          line);
  CHECK(full.status == 1);
  CHECK(contains(full.err, "disk"));

  fs::permissions(where, fs::perms::owner_read);
  std::vector<std::string> command{BIN_DIR + "/dlq"s, "--db", where, "enqueue"};
  // Root ignores permissions, unless it gives that power up.
  if (geteuid() == 0) {
    command.insert(command.begin(), {"/usr/bin/setpriv", "--bounding-set=-dac_override",
                                     "--inh-caps=-dac_override"});
  }
  CHECK(contains(run(command, line).err, "readonly"));
  CHECK(support::open_store(where, false)->stats().queued == 1);
}
