#include "tests/postgres/server.hpp"

#include <atomic>

namespace {

/// Pauses the backends whose URL gave them the application name "paused".
class Pause {
 public:
  explicit Pause(const pg::Link& admin) {
    const pg::Reply reply = pg::script(
        admin.get(), "SELECT pid FROM pg_stat_activity WHERE application_name = 'paused'");
    for (int row = 0; row < PQntuples(reply.get()); ++row) {
      const pid_t backend = std::stoi(PQgetvalue(reply.get(), row, 0));
      if (kill(backend, SIGSTOP) == 0) backends_.push_back(backend);
    }
    REQUIRE_FALSE(backends_.empty());
  }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() {
    for (const pid_t backend : backends_) kill(backend, SIGCONT);
  }

 private:
  std::vector<pid_t> backends_;
};

/// Sessions that start in its lifetime are read-only for good, like those on a demoted server.
class NewSessionsAreReadOnly {
 public:
  explicit NewSessionsAreReadOnly(const pg::Link& admin) : admin_(admin.get()) {
    pg::script(admin_, "ALTER ROLE test SET default_transaction_read_only = on");
  }
  NewSessionsAreReadOnly(const NewSessionsAreReadOnly&) = delete;
  NewSessionsAreReadOnly& operator=(const NewSessionsAreReadOnly&) = delete;
  ~NewSessionsAreReadOnly() { PQclear(PQexec(admin_, "ALTER ROLE test RESET ALL")); }

 private:
  PGconn* admin_;
};

bool fails_for_now(const auto& action) {
  try {
    (void)action();
  } catch (const dl::StoreError& error) {
    return error.temporary();
  }
  return false;
}

}  // namespace

TEST_CASE_METHOD(Scratch, "a store reads from a read-only server, and leaves it when it can") {
  const pg::Link admin = pg::connect(where);
  std::optional<NewSessionsAreReadOnly> demotion{admin};
  dl::PostgresStore reader{where};
  dl::PostgresStore writer{where};
  CHECK(reader.stats().queued == 0);
  CHECK(fails_for_now([&] { return dl::Queue{writer}.enqueue(call_named("a")); }));
  CHECK(fails_for_now([&] { return dl::Queue{writer}.enqueue(call_named("a")); }));
  demotion.reset();
  CHECK(dl::Queue{writer}.enqueue(call_named("a")));
  CHECK(dl::Queue{reader}.enqueue(call_named("b")));
}

TEST_CASE_METHOD(Scratch, "a paused backend is a temporary error, and is left behind") {
  const pg::Link admin = pg::connect(where);
  dl::PostgresStore hasty{where + "?application_name=paused", {.reply_timeout = 1s}};
  CHECK(hasty.stats().queued == 0);
  const bool counting = GENERATE(false, true);
  const Pause pause{admin};
  CHECK(fails_for_now([&] {
    return counting ? hasty.stats().queued > 0 : dl::Queue{hasty}.enqueue(call_named("a"));
  }));
  CHECK(dl::Queue{hasty}.enqueue(call_named("a")));
}

TEST_CASE_METHOD(Scratch, "a backend that pauses during a large upload is a temporary error") {
  const pg::Link admin = pg::connect(where);
  pg::Database db{where + "?application_name=paused", {.reply_timeout = 1s}};
  CHECK(db.scalar("SELECT length($1)", {"a"s}) == 1);
  const std::string large(std::size_t{32} << 20U, 'x');
  const Pause pause{admin};
  CHECK(fails_for_now([&] { return db.scalar("SELECT length($1)", {large}); }));
}

TEST_CASE_METHOD(Scratch, "a worker whose backends are paused reports it, and stops when asked") {
  const pg::Link admin = pg::connect(where);
  dl::PostgresStore hasty{where + "?application_name=paused", {.reply_timeout = 1s}};
  std::atomic<int> troubles = 0;
  dl::Worker worker{hasty, succeed, {.on_trouble = [&](std::string_view) { ++troubles; }}};
  std::jthread running = in_background(worker);
  REQUIRE(eventually([&] {
    return number_from(admin, "SELECT 1 FROM pg_stat_activity WHERE query = 'LISTEN deadletter'") ==
           1;
  }));
  const Pause pause{admin};
  CHECK(eventually([&] { return troubles > 0; }));
  running.request_stop();
  running.join();
}

TEST_CASE_METHOD(Scratch, "counting may take longer than the reply timeout") {
  pg::Database db{where, {.reply_timeout = 1s}};
  CHECK(db.scalar("SELECT count(*) FROM pg_sleep(1.3)") == 1);
}
