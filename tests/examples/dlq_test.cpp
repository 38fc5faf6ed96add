#include "examples/support/loopback_server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

#include <nlohmann/json.hpp>

#include <mutex>

using nlohmann::json;

namespace {

struct Shell {
  TempDir folder;
  std::string db = folder / "queue.db";

  [[nodiscard]] Finished dlq(std::vector<std::string> words, const std::string& input = "") const {
    words.insert(words.begin(), {"dlq", "--db", db});
    return run(words, input);
  }
  void enqueue(const std::string& lines) const { REQUIRE(dlq({"enqueue"}, lines).status == 0); }
  [[nodiscard]] json stats() const { return json::parse(dlq({"stats", "--json"}).out); }

  [[nodiscard]] std::vector<std::string> worker(const support::LoopbackServer& server) const {
    return {"tool_worker",
            "--db",
            db,
            "--url",
            server.url() + "/tools",
            "--alert-url",
            server.url() + "/alerts",
            "--until-idle"};
  }
};

std::string line_for(const std::string& id, const std::string& tool,
                     const json& arguments = json::object(), const char* repeat = "keyed") {
  return json{{"task_id", id}, {"tool", tool}, {"arguments", arguments}, {"repeat", repeat}}
             .dump() +
         "\n";
}

}  // namespace

TEST_CASE_METHOD(Shell, "dlq enqueue stores all or none, and names each bad line") {
  const Finished bad =
      dlq({"enqueue"}, line_for("a", "t") + "{\"task_id\":\"b\"}\n" +
                           line_for("c", "t", {}, "maybe") + line_for("d", "t", 1, "maybe"));
  CHECK(bad.status == 1);
  CHECK(contains(bad.err, "line 2: \"tool\" is missing"));
  CHECK(contains(bad.err, "line 4: \"repeat\" must be"));
  CHECK(contains(dlq({"list"}).err, "no such database"));
  CHECK_FALSE(std::filesystem::exists(db));

  enqueue(line_for("a", "t", {{"n", 1}}) + line_for("a", "t", R"({ "n": 1 })", "Keyed"));
  CHECK(contains(dlq({"enqueue"}, line_for("b", "t") + "\r\n" + line_for("a", "other")).err,
                 "line 3: task_id a already"));
  CHECK(stats()["queued"] == 1);
  CHECK(contains(dlq({"stats", "--prometheus"}).out, "deadletter_calls{state=\"queued\"} 1\n"));
}

TEST_CASE_METHOD(Shell,
                 "dlq enqueue keeps JSON that strict parsers refuse, and warns of a stray field") {
  const std::string messages = R"(["cut \ud83d",)" + std::string(400, '7') + "]";
  const Finished done =
      dlq({"enqueue"},
          R"({"taskId":"a","tool":"t","arguments":{},"repeat":"safe","dealine":1,"messages":)" +
              messages + "}");
  CHECK(done.status == 0);
  CHECK(contains(done.err, "\"dealine\" is not a field"));
  CHECK(json::parse(dlq({"show", "a", "--json"}).out)["messages"] == messages);
  CHECK_FALSE(contains(run({"dlq", "--db", "host=x password=hunter2", "stats"}).err, "hunter2"));
}

TEST_CASE_METHOD(Shell, "the on-call routine: alert, inspect, fix, replay") {
  std::mutex mutex;
  std::vector<httplib::Request> requests;
  const support::LoopbackServer server{
      [&](const httplib::Request& request, httplib::Response& response) {
        const std::lock_guard lock{mutex};
        requests.push_back(request);
        if (request.path == "/alerts" || contains(request.body, "fixed")) return;
        response.status = contains(request.path, "mail") ? 504 : 400;
        response.set_content("\x1B[2J no good: " + request.body, "text/plain");
      }};
  const std::string arguments = R"({"n": 12345678901234567890123, "api_key":"hunter2"})";
  enqueue(
      R"({"task_id":"a","tool":"pay","repeat":"keyed","messages":[{"content":"\u001b]0;hi"}],"arguments":)" +
      arguments + "}\n" + line_for("b", "mail", json::object(), "unsafe"));
  REQUIRE(run(worker(server)).status == 0);
  REQUIRE(requests.size() == 4);
  CHECK(std::ranges::count(requests, arguments, &httplib::Request::body) == 1);
  CHECK(std::ranges::count_if(
            requests, [](const auto& request) { return contains(request.body, "hunter2"); }) == 1);

  for (const auto& words : std::vector<std::vector<std::string>>{
           {"list"}, {"list", "--json"}, {"poison"}, {"show", "a"}, {"show", "a", "--json"}}) {
    const std::string out = dlq(words).out;
    CHECK(contains(out, "no good"));
    CHECK_FALSE(contains(out, "hunter2"));
    CHECK_FALSE(contains(out, "\x1B"));
  }
  CHECK(contains(dlq({"show", "a", "--json", "--reveal"}).out,
                 R"({"n":12345678901234567890123,"api_key":"hunter2"})"));
  CHECK(json::parse(dlq({"show", "a", "--json"}).out)["attempts"][0]["n"] == 1);
  CHECK(contains(dlq({"show", "b"}).out, "NOT SAFE"));

  CHECK(dlq({"discard"}).status == 1);
  CHECK(dlq({"discard", "--tool", ""}).status != 0);
  CHECK(dlq({"discard", "--class", "invalid_request", "--dry-run"}).out ==
        "a: would be discarded\n");
  CHECK(dlq({"replay", "a", "--arguments", "{oops"}).status == 1);
  CHECK(contains(dlq({"replay", "--tool", "pay", "--arguments", "{}"}).err, "exactly one task id"));
  CHECK(lines_of(dlq({"list", "--reason", "outcome_unknown", "--json"}).out).size() == 1);
  const Finished replayed = dlq({"replay", "b", "nobody", "a", "--dry-run"});
  CHECK(replayed.status == 1);
  CHECK(replayed.out == "a: would be replayed\n");
  CHECK(dlq({"replay", "a", "--arguments", "-"}, "\xEF\xBB\xBF{\"fixed\":true}\r\n").status == 0);
  CHECK(contains(dlq({"show", "a"}).out, "Arguments  {\"fixed\":true}\n"));
  CHECK(contains(replayed.err, "b: refused: outcome unknown"));
  CHECK(contains(replayed.err, "nobody: refused"));
  CHECK(run(worker(server)).status == 0);
  CHECK(dlq({"discard", "--tool", "mail"}).status == 0);
  CHECK((stats()["done"] == 1 && stats()["dead"] == 0));
}

TEST_CASE_METHOD(Shell, "tool_worker sends nothing that would bend its URL, headers or JSON") {
  std::atomic<int> requests = 0;
  std::string target;
  const support::LoopbackServer server{[&](const httplib::Request& request, httplib::Response&) {
    if (request.path != "/alerts" && ++requests == 1) target = request.target;
  }};
  enqueue(
      line_for("a", "../admin") + line_for("b", "..") + line_for("c", "t", "{\"cut\":") +
      line_for("d", "x?y#z @h") +
      R"({"task_id":"e","tool":"t","arguments":{},"repeat":"safe","idempotency_key":"k\r\nX-Evil: 1"})");
  REQUIRE(run(worker(server)).status == 0);
  CHECK(requests == 1);
  CHECK(dl::detail::iequals(target, "/tools/x%3Fy%23z%20%40h"));
  CHECK(json::parse(dlq({"show", "c", "--json"}).out)["arguments"] == "{\"cut\":");
  CHECK(stats()["dead"] == 4);
}

TEST_CASE_METHOD(Shell, "tool_worker makes one request for each recorded attempt") {
  std::atomic<std::size_t> requests = 0;
  const support::LoopbackServer server{
      [&](const httplib::Request& request, httplib::Response& response) {
        if (request.path == "/alerts") return;
        if (++requests % 2 == 0) return support::drop_reply(response);
        response.status = 503;
      }};
  enqueue(line_for("a", "t"));
  std::vector<std::string> command = worker(server);
  command.insert(command.end(), {"--max-attempts", "4", "--min-age", "0s", "--backoff", "1ms"});
  REQUIRE(run(command).status == 0);
  CHECK(requests == 4);
  CHECK(json::parse(dlq({"show", "a", "--json"}).out)["attempts"].size() == 4);
}

TEST_CASE_METHOD(Shell, "on a signal tool_worker finishes the call in hand") {
  std::atomic<int> phase = 0;
  const support::LoopbackServer server{[&](const httplib::Request&, httplib::Response&) {
    phase = 1;
    eventually([&] { return phase == 2; });
  }};
  enqueue(line_for("a", "t", json::object(), "unsafe"));
  Process process{{"tool_worker", "--db", db, "--url", server.url()}};
  REQUIRE(eventually([&] { return phase == 1; }));
  process.signal(GENERATE(SIGINT, SIGTERM));
  phase = 2;
  CHECK(process.wait().status == 0);
  CHECK(stats()["done"] == 1);
}

TEST_CASE_METHOD(Shell, "tool_worker rides out 20 s of outage with few requests") {
  std::string lines;
  for (int i = 0; i < 1000; ++i) lines += line_for(std::to_string(i), "t");
  enqueue(lines);
  const auto recovery = std::chrono::steady_clock::now() + 20s;
  std::atomic<int> failed = 0;
  std::atomic<int> alerts = 0;
  const support::LoopbackServer server{
      [&](const httplib::Request& request, httplib::Response& response) {
        if (request.path == "/alerts") {
          ++alerts;
        } else if (std::chrono::steady_clock::now() < recovery) {
          ++failed;
          response.status = 503;
        }
      }};
  Process process{worker(server)};
  REQUIRE(eventually([&] { return alerts == 1; }));
  CHECK(stats()["holds"][0]["tool"] == "t");
  CHECK(process.wait().status == 0);
  CHECK(failed <= 50);
  CHECK(alerts == 2);
  CHECK(stats()["done"] == 1000);
}

TEST_CASE_METHOD(Shell, "simulate compares the rules, repeatably") {
  const std::vector<std::string> command{"simulate", "--outage", "10min",
                                         "--json",   "--svg",    folder / "chart.svg"};
  const std::vector<std::string> lines = lines_of(run(command).out);
  REQUIRE(lines.size() == 5);
  CHECK(json::parse(lines[0])["good_calls_parked"] == 0);
  CHECK(json::parse(lines[2])["good_calls_parked"] == 480);
  CHECK(lines == lines_of(run(command).out));
  CHECK(contains(read_file(folder / "chart.svg"), "SQS (model)"));
  CHECK(contains(run({"simulate", "--every", "1ms", "--outage", "9d"}).err, "limit"));
}

TEST_CASE_METHOD(Shell, "tool_worker doubts a redirect, a web page and a cut reply, unless told") {
  const support::LoopbackServer server{
      [&](const httplib::Request& request, httplib::Response& response) {
        if (contains(request.path, "redirect")) response.set_redirect("/login", 303);
        if (contains(request.path, "html")) response.set_content("<p>Back soon", "text/html");
        if (contains(request.path, "large")) response.body.assign((64U << 20U) + 1, 'x');
      }};
  for (const std::string kind : {"redirect", "html", "large"}) {
    enqueue(line_for(kind, kind, json::object(), "unsafe"));
  }
  enqueue(line_for("render", "to_html", json::object(), "unsafe"));
  std::vector<std::string> command = worker(server);
  command.insert(command.end(), {"--accept", "to_html=html"});
  REQUIRE(run(command).status == 0);
  CHECK(lines_of(dlq({"list", "--reason", "outcome_unknown", "--json"}).out).size() == 3);
  CHECK(stats()["done"] == 1);
}
