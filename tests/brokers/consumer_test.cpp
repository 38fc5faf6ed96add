// Those tagged [all] run on every broker, and the others on the brokers that they name.

#include "tests/brokers/queues.hpp"

#include <functional>
#include <map>
#include <mutex>
#include <set>

namespace {

std::string line_for(const std::string& id, const std::string& repeat = "keyed",
                     const std::string& tool = "pay") {
  return fmt::format(R"({{"task_id":"{}","tool":"{}","arguments":{{"n": 1.50}},"repeat":"{}"}})",
                     id, tool, repeat);
}

/// A queue, and the tools that its calls go to.
struct Site {
  std::unique_ptr<TestQueue> queue;
  /// The status for a call's nth request. A 503 proves that nothing ran, and a 200 is an effect.
  std::function<int(const std::string& id, std::size_t n)> status = [](auto&&...) { return 200; };
  std::map<std::string, json> letters;  // the latest note for each body
  int letter_count = 0;
  std::string log;

  explicit Site(std::unique_ptr<TestQueue> given = new_queue()) : queue(std::move(given)) {}

  void send(const std::string& body, const std::string& note = "") const {
    queue->send(body, note);
  }

  [[nodiscard]] Words command(Words flags = {}) const {
    Words words = queue->consumer();
    if (std::ranges::count(flags, "--backoff") == 0) {
      flags.insert(flags.end(), {"--backoff", "10ms"});
    }
    words.insert(words.end(), {"--url", tools_.url(), "--lease", "2s"});
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }

  /// Runs consumers until the queue is idle and `finished` holds. One may not be enough, because
  /// RabbitMQ does not count a message that it has yet to take back from a dead consumer.
  void drain(const std::function<bool()>& finished, Words flags = {}) {
    flags.emplace_back("--until-idle");
    REQUIRE(eventually([&] {
      const Finished consumer = run(command(flags));
      INFO(consumer.err);
      REQUIRE(consumer.status == 0);
      log += consumer.err;
      for (const Letter& letter : queue->take_letters()) {
        letters[letter.body] = letter.note;
        ++letter_count;
      }
      return finished();
    }));
  }

  void drain_to_letters(int count, const Words& flags = {}) {
    drain([&] { return letter_count >= count; }, flags);
    CHECK(letter_count == count);
  }

  /// Runs a consumer, and kills it while the tool has its request.
  void crash_consumer() {
    std::unique_lock lock{mutex_};
    Process consumer{command()};
    victim_ = consumer.id();
    lock.unlock();
    REQUIRE(consumer.wait().status == 128 + SIGKILL);
  }

  std::vector<httplib::Request> requests(const std::string& id) {
    const std::lock_guard lock{mutex_};
    return requests_[id];
  }

  int effects(const std::string& id) {
    const std::lock_guard lock{mutex_};
    return effects_[id];
  }

  std::size_t keys_used(const std::string& id) {
    std::set<std::string> keys;
    for (const auto& request : requests(id)) {
      keys.insert(request.get_header_value("Idempotency-Key"));
    }
    return keys.size();
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::vector<httplib::Request>> requests_;
  std::map<std::string, int> effects_;
  pid_t victim_ = 0;
  support::LoopbackServer tools_{
      [this](const httplib::Request& request, httplib::Response& response) {
        const std::lock_guard lock{mutex_};
        const std::string id = request.get_header_value("Task-Id");
        requests_[id].push_back(request);
        response.status = status(id, requests_[id].size());
        if (response.status == 200) ++effects_[id];
        if (response.status == 503) response.set_content("overloaded", "text/plain");
        if (victim_ != 0) kill(std::exchange(victim_, 0), SIGKILL);
      }};
};

/// Calls of both kinds that must not take effect twice.
struct Backlog : Site {
  static constexpr int CALLS = 24;

  static std::string id(int i) { return std::to_string(i); }
  static bool is_unsafe(int i) { return i % 3 != 0; }
  static std::string line(int i) { return line_for(id(i), is_unsafe(i) ? "unsafe" : "keyed"); }

  Backlog() {
    for (int i = 0; i < CALLS; ++i) send(line(i));
  }

  int count(const std::function<bool(int)>& holds) {
    int total = 0;
    for (int i = 0; i < CALLS; ++i) total += holds(i) ? 1 : 0;
    return total;
  }
  int done() {
    return count([&](int i) { return effects(id(i)) > 0; });
  }

  /// Each of the `upsets` may have parked the one call that was in hand.
  void check_nothing_lost_or_doubled(int upsets) {
    const auto ended = [&](int i) { return effects(id(i)) > 0 || letters.contains(line(i)); };
    drain([&] { return count(ended) == CALLS; });
    CHECK(std::ssize(letters) <= upsets);
    for (int i = 0; i < CALLS; ++i) {
      CAPTURE(i);
      CHECK((is_unsafe(i) ? effects(id(i)) <= 1 : keys_used(id(i)) == 1));
      if (letters.contains(line(i))) CHECK(letters[line(i)].contains("in_doubt_since"));
    }
  }
};

/// Returns once the launcher has started another.
void kill_server() {
  const auto pid = [] { return read_file(scratch("FOLDER") + "/pid"); };
  const std::string old = pid();
  REQUIRE(kill(std::stoi(old), SIGKILL) == 0);
  REQUIRE(eventually([&] { return pid() != old; }));
}

}  // namespace

TEST_CASE_METHOD(Backlog, "an outage starts a hold, and costs no call", "[all]") {
  // The tool comes back only after a hold, in which calls have waited and some have been probes.
  std::atomic<bool> is_down = true;
  status = [&](auto&&...) { return is_down ? 503 : 200; };
  Process consumer{command({"--until-idle", "--max-attempts", "2"})};
  const auto tried = [&](std::size_t times) {
    return count([&](int i) { return requests(id(i)).size() >= times; });
  };
  REQUIRE(eventually([&] { return tried(1) >= 20; }));
  std::this_thread::sleep_for(3s);
  is_down = false;
  REQUIRE(eventually([&] { return done() == CALLS; }));
  CHECK(contains(consumer.wait().err, "pay: a hold has started"));
  check_nothing_lost_or_doubled(0);
}

TEST_CASE_METHOD(Site, "waiting for the pacer uses up no deliveries, and parks nothing", "[all]") {
  const Words ids{"a", "b", "c", "d", "e", "f"};
  for (const std::string& id : ids) send(line_for(id, "unsafe"));
  drain([&] { return std::ranges::all_of(ids, [&](const auto& id) { return effects(id) == 1; }); },
        {"--rate", "1/s"});
  CHECK(letters.empty());
}

TEST_CASE_METHOD(Site, "a backoff holds up no other call, and outlives its consumer", "[all]") {
  status = [](const std::string& id, std::size_t) { return id == "slow" ? 503 : 200; };
  send(line_for("slow", "unsafe"));
  for (const char* id : {"a", "b"}) {
    Process consumer{command({"--backoff", "1h"})};
    REQUIRE(eventually([&] { return !requests("slow").empty(); }));
    send(line_for(id));
    REQUIRE(eventually([&] { return effects(id) > 0; }));
    consumer.signal(SIGTERM);
    send(line_for("wake", "safe"));  // ends a long poll
    CHECK(consumer.wait().status == 0);
  }
  CHECK(requests("slow").size() == 1);
  CHECK(queue->take_letters().empty());
}

TEST_CASE_METHOD(Site, "a permanent error is parked at once, and keeps its key", "[all]") {
  status = [](auto&&...) { return 400; };
  send(line_for("a"));
  drain_to_letters(1, {"--header", "X-Api-Key: made-up"});
  const json note = letters.at(line_for("a"));
  CHECK(note["reason"] == "permanent_error");
  CHECK(note["error"] == "HTTP 400");
  CHECK(requests("a").at(0).body == R"({"n": 1.50})");
  CHECK(requests("a").at(0).get_header_value("X-Api-Key") == "made-up");

  send(line_for("a"), note.dump());
  drain_to_letters(2);
  CHECK(requests("a").size() == 2);
  CHECK(keys_used("a") == 1);
}

TEST_CASE_METHOD(Site, "poison is parked with its history and its doubt", "[all]") {
  status = [](const std::string&, std::size_t n) { return n == 1 ? 504 : 503; };
  send(line_for("a"));
  drain_to_letters(1, {"--max-attempts", "5", "--min-age", "0s"});
  const json note = letters.at(line_for("a"));
  CHECK(note["reason"] == "attempts_and_age");
  CHECK(note["attempts"] == 5);
  CHECK(note["errors"][0][3] == "HTTP 504");
  CHECK(note.contains("in_doubt_since"));
  CHECK(requests("a").size() == 5);
}

TEST_CASE_METHOD(Site, "a message that keeps killing its consumer is parked", "[all]") {
  send(line_for("a"));
  for (int i = 0; i < 3; ++i) crash_consumer();
  drain_to_letters(1);
  CHECK(letters.at(line_for("a"))["reason"] == "crashed");
  CHECK(requests("a").size() == 3);
  CHECK(keys_used("a") == 1);
}

TEST_CASE_METHOD(Site, "an unsafe call in flight at a crash is never sent again", "[all]") {
  const std::string line = line_for("a", "unsafe");
  send(line);
  crash_consumer();
  drain_to_letters(1);
  CHECK(letters.at(line)["reason"] == "outcome_unknown");
  send(line, letters.at(line).dump());  // nor when its letter is sent back
  drain_to_letters(2);
  CHECK(requests("a").size() == 1);
}

TEST_CASE_METHOD(Backlog, "consumers that are killed lose nothing, and double nothing", "[all]") {
  status = [](const std::string& id, std::size_t n) {
    return n == 1 && id.size() == 1 ? 503 : 200;
  };
  for (const int progress : {3, 9, 16}) {
    const Process consumer{command()};
    REQUIRE(eventually([&] { return done() >= progress; }));
  }
  check_nothing_lost_or_doubled(3);
}

TEST_CASE_METHOD(Site, "an unreadable message is parked as it came", "[all]") {
  const Words bodies{"not a call: \xC3\xA9", R"({"task_id":"a","tool":"pay","arguments":{}})",
                     R"({"role":"assistant","repeat":"safe","content":[
                        {"type":"tool_use","id":"d","name":"pay","input":{}},
                        {"type":"tool_use","id":"e","name":"pay","input":{}}]})"};
  for (const std::string& body : bodies) send(body);
  send(line_for("b", "unsafe"), "a damaged note");
  send(R"({"type":"tool_use","id":"c","name":"pay","input":{},"repeat":"safe"})");
  drain_to_letters(4);
  CHECK(contains(letters.at(bodies[2])["error"].get<std::string>(), "several calls"));
  CHECK(letters.at(bodies[0])["reason"] == "permanent_error");
  CHECK(contains(letters.at(bodies[1])["error"].get<std::string>(), "repeat"));
  CHECK(letters.at(line_for("b", "unsafe"))["reason"] == "outcome_unknown");
  CHECK(requests("b").empty());
  CHECK(effects("c") == 1);
}

TEST_CASE_METHOD(Site, "letters can go to the inbox", "[all]") {
  status = [](auto&&...) { return 400; };
  for (const std::string& body : {line_for("a"), line_for("a", "keyed", "other"), "not a call"s}) {
    send(body);
  }
  const TempDir folder;
  const auto store = support::open_store(folder / "db", true, [](const auto&) {});
  drain([&] { return store->stats().dead == 3; }, {"--db", folder / "db"});
  CHECK(dl::Inbox{*store}.show("a").value().call.arguments == R"({"n": 1.50})");
  CHECK(letters.empty());
}

TEST_CASE_METHOD(Backlog, "a broker that is killed loses nothing", "[rabbitmq][redis]") {
  status = [](const std::string& id, std::size_t n) {
    return n == 1 && id.size() == 1 ? 503 : 200;
  };
  // RabbitMQ cannot recover a quorum queue that was declared in its last second, so the first
  // consumer only declares them.
  Process first{command({"--rate", "5/s"})};
  REQUIRE(eventually([&] { return !requests(id(0)).empty(); }));
  first.signal(SIGTERM);
  CHECK(first.wait().status == 0);
  std::this_thread::sleep_for(2s);

  Process consumer{command({"--rate", "20/s"})};
  REQUIRE(eventually([&] { return done() >= 3; }));
  kill_server();
  REQUIRE(eventually([&] { return done() >= CALLS - 2; }));  // it connects again by itself
  consumer.signal(SIGTERM);
  CHECK_FALSE(contains(consumer.wait().err, "s3cret"));
  check_nothing_lost_or_doubled(2);  // the last acknowledgement may not have been stored either
}

TEST_CASE_METHOD(Site, "a bad broker URL is refused, and never quoted", "[rabbitmq][redis]") {
  const std::string good = queue->consumer().at(2);
  const std::string scheme = good.substr(0, good.find(':'));
  const std::string host = good.substr(good.find('@'));
  for (const std::string& url :
       {fmt::format("{}://test:wrong-s3cret{}", scheme, host),
        fmt::format("{}s://test:s3cret-pw{}", scheme, host),
        fmt::format("{}://127.0.0.1:1/s3cret{}", scheme, host), "s3cret"s}) {
    Words words = command();
    words.at(2) = url;
    const Finished consumer = run(words);
    INFO(consumer.err);
    CHECK(consumer.status == 1);
    CHECK((contains(consumer.err, "--broker must") || contains(consumer.err, "refused")));
    CHECK_FALSE(contains(consumer.err, "s3cret"));
  }
  CHECK_FALSE(contains(run(command({"--borker", good})).err, "s3cret"));
}

TEST_CASE_METHOD(Site, "a Redis that can forget parks the unsafe calls from before", "[redis]") {
  auto& stream = dynamic_cast<RedisStream&>(*queue);
  send(line_for("old", "unsafe"));
  send(line_for("keyed"));
  std::this_thread::sleep_for(1s);  // Redis gives its start in whole seconds
  kill_server();
  const RedisStream once_it_is_back;
  stream.ask({"CONFIG", "SET", "appendfsync", "everysec"});
  send(line_for("new", "unsafe"));
  drain_to_letters(1);
  stream.ask({"CONFIG", "SET", "appendfsync", "always"});
  CHECK(letters.at(line_for("old", "unsafe"))["reason"] == "outcome_unknown");
  CHECK((effects("old") == 0 && effects("keyed") == 1 && effects("new") == 1));
  CHECK(contains(log, "appendfsync always"));
}

TEST_CASE_METHOD(Site, "a stream's history is not run again", "[redis]") {
  auto& stream = dynamic_cast<RedisStream&>(*queue);
  send(line_for("old", "unsafe"));
  stream.ask({"XGROUP", "CREATE", stream.name(), "earlier", "$"});
  const Finished refusal = run(command({"--until-idle"}));
  CHECK((refusal.status == 1 && contains(refusal.err, "XGROUP CREATE")));

  stream.ask({"XGROUP", "CREATE", stream.name(), "deadletter", "$"});
  status = [](const std::string&, std::size_t n) { return n < 3 ? 503 : 200; };
  send(line_for("new", "unsafe"));
  drain([&] { return effects("new") == 1; });
  CHECK(requests("old").empty());
  CHECK(stream.ask({"XLEN", stream.name()}) == 2);  // the other group's entries, and no copies
}

TEST_CASE_METHOD(Backlog, "a Redis that is full parks nothing", "[redis]") {
  auto& stream = dynamic_cast<RedisStream&>(*queue);
  status = [](const std::string& id, std::size_t n) {
    return n == 1 && id.size() == 1 ? 503 : 200;
  };
  stream.ask({"CONFIG", "SET", "maxmemory", "1"});
  const Finished consumer = run(command({"--until-idle"}));
  stream.ask({"CONFIG", "SET", "maxmemory", "0"});
  CHECK(consumer.status == 0);
  check_nothing_lost_or_doubled(0);
}

TEST_CASE_METHOD(Site, "an entry without a call reaches the inbox whole", "[redis]") {
  auto& stream = dynamic_cast<RedisStream&>(*queue);
  for (const char* id : {"a", "b"}) stream.ask({"XADD", stream.name(), "*", "job", line_for(id)});
  const TempDir folder;
  const auto store = support::open_store(folder / "db", true, [](const auto&) {});
  drain([&] { return store->stats().dead == 2; }, {"--db", folder / "db"});
  const dl::Inbox inbox{*store};
  const dl::CallRecord letter = inbox.show(inbox.list().at(0).call.task_id).value();
  CHECK(contains(letter.call.arguments, "job\n{\"task_id\""));
  CHECK(contains(log, "no field named"));
}

TEST_CASE_METHOD(Site, "looking at a letter does not use it up", "[rabbitmq]") {
  send("not a call");
  auto& rabbit = dynamic_cast<RabbitQueue&>(*queue);
  REQUIRE(run(command({"--until-idle"})).status == 0);
  for (int i = 0; i < 25; ++i) REQUIRE(eventually([&] { return rabbit.look_at_letters() == 1; }));
}

TEST_CASE_METHOD(Site, "a letter that is refused stays in hand until it is taken", "[rabbitmq]") {
  dynamic_cast<RabbitQueue&>(*queue).declare(
      ".dead", {{"x-queue-type", "quorum"}, {"x-max-length", 1}, {"x-overflow", "reject-publish"}});
  status = [](auto&&...) { return 400; };
  for (int i = 0; i < 6; ++i) send(line_for(std::to_string(i), "safe"));
  const Process consumer{command()};
  std::size_t taken = 0;
  REQUIRE(eventually([&] {
    std::this_thread::sleep_for(2s);  // lets the queue fill
    return (taken += queue->take_letters().size()) >= 6;
  }));
  for (int i = 0; i < 6; ++i) CHECK(requests(std::to_string(i)).size() == 1);
}

TEST_CASE_METHOD(Site, "a call whose copy is refused is parked, and not dropped", "[rabbitmq]") {
  dynamic_cast<RabbitQueue&>(*queue).declare(
      ".wait.256000ms",
      {{"x-queue-type", "quorum"}, {"x-max-length", 1}, {"x-overflow", "reject-publish"}});
  dynamic_cast<RabbitQueue&>(*queue).declare(".dead", {{"x-queue-type", "quorum"}});
  status = [](auto&&...) { return 503; };
  for (int i = 0; i < 6; ++i) send(line_for(std::to_string(i), "keyed", fmt::format("tool{}", i)));
  const Process consumer{command({"--backoff", "1h"})};
  std::vector<Letter> parked;
  REQUIRE(eventually([&] { return !(parked = queue->take_letters()).empty(); }));
  CHECK(parked[0].note["reason"] == "queue_limit");
}

TEST_CASE_METHOD(Site, "a crash that leaves two copies of an unsafe call runs one", "[sqs]") {
  status = [](const std::string&, std::size_t n) { return n == 1 ? 503 : 200; };
  Process doomed{command()};
  dynamic_cast<SqsQueue&>(*queue).kill_at_delete = &doomed;
  send(line_for("a", "unsafe"));
  CHECK(doomed.wait().status == 128 + SIGKILL);
  drain_to_letters(1);
  CHECK(letters.at(line_for("a", "unsafe"))["reason"] == "outcome_unknown");
  CHECK(effects("a") == 1);
}

TEST_CASE("a call that backs off does not block its FIFO group", "[sqs]") {
  Site site{std::make_unique<SqsQueue>(json{{"FifoQueue", "true"}})};
  bool second_ran = false;
  site.status = [&](const std::string& id, std::size_t) {
    second_ran = second_ran || id == "second";
    return second_ran ? 200 : 503;
  };
  for (const char* id : {"first", "second"}) site.send(line_for(id, "unsafe"));
  site.drain([&] { return site.effects("first") == 1; });
  CHECK(site.letters.empty());
}

TEST_CASE("a letter's note is cut to fit the dead-letter queue", "[sqs]") {
  Site site{std::make_unique<SqsQueue>(json::object(), json{{"MaximumMessageSize", "1024"}})};
  site.send(std::string(880, 'x'));
  site.drain_to_letters(1);
  CHECK(site.letters.begin()->second["reason"] == "permanent_error");
  CHECK(site.letters.begin()->second.dump().size() <= 1024 - 880);
}

TEST_CASE_METHOD(Site, "a message with no room for a note waits by its visibility", "[sqs]") {
  status = [](auto&&...) { return 503; };
  dl::Headers attributes{{"idempotency_key", "mine"}};
  for (int i = 1; i < 10; ++i) attributes.add(fmt::format("a{}", i), "x");
  dynamic_cast<SqsQueue&>(*queue).send_with(line_for("a"), attributes);
  drain_to_letters(1);
  CHECK(contains(log, "maxReceiveCount is 4"));
  CHECK(contains(log, "queue_limit"));
  CHECK(requests("a").at(1).get_header_value("Idempotency-Key") == "mine");
}
