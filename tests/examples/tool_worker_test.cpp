#include "tests/examples/shell.hpp"

#include <atomic>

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
  process.signal(SIGHUP);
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

TEST_CASE_METHOD(Shell, "a config file gives each tool its place, headers and limits") {
  Service home;
  Service away;
  write_file(folder / "key",
             "\xEF\xBB\xBF"
             "from-a-file\r\n");
  write_file(
      folder / "worker.toml",
      fmt::format(
          "\xEF\xBB\xBF"
          "header = \"Authorization: Bearer for-home\"  # every tool's\r\n"
          "Log_Format = \"json\"\r\n\r\n"
          "[tools.\"mail.send\"]  # elsewhere\r\nurl = \"{}/v3/send\"\r\nrate = \"600/min\"\r\n"
          "headers = [\r\n  \"X-Key: ${{file:{}}}\",\r\n  \"X-Tag: a#b, c\",\r\n]\r\n"
          "timeout = \"5s\"\r\nheader = \"X-Path: ${{PATH}}\"\r\nconcurrency = 2\r\n",
          away.server.url(), folder / "key"));
  const std::string trace = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";
  enqueue(line_for("m", "mail.send") + json{{"task_id", "a b\n%"},
                                            {"tool", "t"},
                                            {"arguments", "{}"},
                                            {"repeat", "safe"},
                                            {"traceparent", trace}}
                                           .dump());
  const Finished done =
      run(worker(home.server, {"--config", folder / "worker.toml", "--header", "X-Also: 1"}));
  REQUIRE(done.status == 0);
  for (const std::string& line : lines_of(done.err)) CHECK(json::parse(line).contains("time"));

  const httplib::Request mail = away.sent_to("/v3/send").at(0);
  CHECK(mail.get_header_value("X-Key") == "from-a-file");
  CHECK(mail.get_header_value("X-Tag") == "a#b, c");
  CHECK(contains(mail.get_header_value("X-Path"), "/bin"));
  CHECK_FALSE((mail.has_header("Authorization") || mail.has_header("traceparent")));
  const httplib::Request other = home.sent_to("/tools/t").at(0);
  CHECK(
      (other.get_header_value("Authorization") == "Bearer for-home" && other.has_header("X-Also")));
  CHECK(other.get_header_value("traceparent") == trace);
  CHECK(other.get_header_value("Task-Id") == "a b\n%");  // which cpp-httplib has decoded
  CHECK(contains(dlq({"stats", "--prometheus"}).out,
                 "deadletter_pace_per_second{tool=\"mail.send\"} 10\n"));
}

TEST_CASE_METHOD(Shell, "a bad setting is named before anything is sent, and no secret is quoted") {
  const auto [config, complaint] = GENERATE(table<std::string, std::string>(
      {{"thread = 4", "thread"},
       {"\nAuthorization: Bearer hunter2", "line 2 of the config file is not key = value"},
       {"header = \"X-Key: $KEY\"", "${NAME}"},
       {"header = \"Bearer hunter2\"", "'Name: value'"},
       {"header = \"Idempotency-Key: hunter2\"", "cannot be given"},
       {"header = \"X-Key: ${NO_SUCH_VARIABLE}\"", "NO_SUCH_VARIABLE"},
       {"[mail]\nrate = 1", "[tools.NAME]"},
       {"[tools.mail]\nretries = 1", "[tools.mail]: retries is not one of"},
       {"[tools.mail]\nrate = \"fast\"", "10/s"},
       {"[tools.mail]\nurl = \"hunter2\"", "url of mail: the URL must look like"}}));
  write_file(folder / "worker.toml", config);
  const Service service;
  const Finished done = run(worker(service.server, {"--config", folder / "worker.toml"}));
  INFO(done.err);
  CHECK((done.status != 0 && contains(done.err, complaint) && !contains(done.err, "hunter2")));
}

TEST_CASE_METHOD(Shell, "a receiver that refuses alerts for good does not keep the worker") {
  const support::LoopbackServer server{
      [](const httplib::Request&, httplib::Response& response) { response.status = 410; }};
  enqueue(line_for("a", "t") + line_for("b", "t"));
  const Finished done = run(worker(server, {"--alert-format", GENERATE("json", "slack")}));
  CHECK((done.status == 0 && contains(done.err, "refused for good")));
  CHECK(contains(done.err, "Z b to t is parked (permanent_error"));
  CHECK(stats()["alerts"] == 2);
}

TEST_CASE("the programs give their version") {
  for (const char* name : {"dlq", "tool_worker"}) {
    CHECK(run({name, "--version"}).out.starts_with(name + " (deadletter) 0."s));
  }
}
