#include "tests/examples/shell.hpp"

#include <atomic>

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

TEST_CASE_METHOD(Shell, "dlq enqueue is all or none beyond what it keeps in memory") {
  json call{{"tool", "t"},
            {"arguments", {1}},
            {"repeat", "keyed"},
            {"gate", "g"},
            {"idempotency_key", "k"},
            {"deadline", "2200-01-01T00:00:00.000Z"},
            {"messages", std::string(1 << 20, 'x')}};
  std::string lines;
  for (int n = 1; n <= 20; ++n) call["task_id"] = std::to_string(n), lines += call.dump() + "\n";
  CHECK(
      contains(dlq({"enqueue"}, lines + line_for("2", "other")).err, "line 21: task_id 2 already"));
  CHECK(dlq({"enqueue"}, lines).out == "20 enqueued, 0 already there\n");
  json shown = json::parse(dlq({"show", "20", "--json", "--reveal"}).out);
  json spilled = json::parse(dlq({"show", "9", "--json", "--reveal"}).out);
  for (const auto& [field, value] : call.items()) {
    CHECK((shown[field] == value && (field == "task_id" || spilled[field] == value)));
  }
}

TEST_CASE_METHOD(Shell, "dlq enqueue takes what models emit, however it is laid out") {
  const std::string arguments = R"({"n":123456789012345678901234567890,"s":"}]\"\\"})";
  const json calls = json::array(
      {{{"id", "a"}, {"type", "function"}, {"function", {{"name", "t"}, {"arguments", arguments}}}},
       {{"type", "reasoning"}, {"summary", json::array()}},
       {{"id", "fc_1"},
        {"call_id", "b"},
        {"type", "function_call"},
        {"name", "t"},
        {"arguments", ""}},
       {{"type", "text"}, {"text", "I will { call it."}},
       {{"id", "c"}, {"type", "tool_use"}, {"name", "t"}, {"input", {{"to", {"x"}}}}}});
  std::string lines;
  std::string pretty;
  for (const json& call : calls) lines += call.dump() + "\n", pretty += call.dump(2) + "\r\n";
  const std::string input =
      std::array{lines, pretty, calls.dump(), "\xEF\xBB\xBF" + calls.dump(2)}.at(
          GENERATE(0U, 1U, 2U, 3U));

  CHECK(contains(dlq({"enqueue"}, input).err, "give --repeat"));
  CHECK(dlq({"enqueue", "--repeat", "keyed"}, input.substr(0, input.size() - 3)).status == 1);
  CHECK(dlq({"enqueue", "--repeat", "Unsafe", "--gate", "acme"}, input).out ==
        "3 enqueued, 0 already there\n");
  CHECK(contains(dlq({"show", "a"}).out, arguments));
  CHECK(contains(dlq({"show", "b"}).out, "Arguments  {}"));
  CHECK(json::parse(dlq({"show", "c", "--json"}).out)["arguments"]["to"][0] == "x");
  CHECK(
      lines_of(dlq({"list", "--state", "queued", "--gate", "acme", "--since", "2h", "--json"}).out)
          .size() == 3);
  CHECK(contains(dlq({"enqueue", "--repeat", "safe"}, input).err, "another repeat"));
}

TEST_CASE_METHOD(Shell, "dlq enqueue finds the calls in a whole reply, or says why not") {
  const std::string call =
      R"({"id":"a","type":"function","function":{"name":"t","arguments":"{}"}})";
  const std::string choice =
      R"({"message":{"role":"assistant","content":null,"tool_calls":[)" + call + "]}}";
  for (
      const auto& [reply, outcome] : std::vector<std::pair<std::string, std::string>>{
          {R"({"object":"chat.completion","choices":[)" + choice + "]}", "1 enqueued"},
          {R"({"type":"message","content":[{"type":"server_tool_use"},{"type":"web_search_tool_result"},)"
           R"({"type":"tool_use","id":"a","name":"t","input":{}}]})",
           "1 enqueued"},
          {R"({"object":"response","output":[{"type":"message","content":[{"type":"output_text"}]},)"
           R"({"type":"function_call","call_id":"a","name":"t","arguments":"{}","status":"completed"}]})",
           "1 enqueued"},
          {R"({"role":"assistant","content":"Hello"})", "holds no tool calls"},
          {fmt::format(R"({{"choices":[{0},{0}]}})", choice), "several choices"},
          {R"({"choices":[{"delta":{"tool_calls":[)" + call + "]}}]}", "not a finished reply"},
          {R"({"type":"function_call","call_id":"a","name":"t","arguments":"","status":"in_progress"})",
           "not finished"},
          {R"([{"type":"computer_call"}])", "computer_call"},
          {R"({"type":"tool_use","id":"a","name":"t","input":{},"dealine":1})",
           "\"dealine\" is not a field"}}) {
    const Finished done = dlq({"enqueue", "--repeat", "unsafe"}, reply);
    INFO(reply);
    CHECK(contains(done.out + done.err, outcome));
    std::filesystem::remove(db);
  }
}

TEST_CASE_METHOD(Shell, "dlq cancel names the matching calls that are running") {
  std::atomic<int> phase = 0;
  const support::LoopbackServer server{[&](const httplib::Request&, httplib::Response&) {
    if (++phase == 1) eventually([&] { return phase > 1; });
  }};
  enqueue(line_for("a", "t"));
  Process running{worker(server)};
  REQUIRE(eventually([&] { return phase == 1; }));
  CHECK(contains(dlq({"cancel", "--tool", "t"}).err, "1 matching call is running"));
  ++phase;
  CHECK(running.wait().status == 0);
}

TEST_CASE_METHOD(Shell, "a mistyped filter gets the valid choices, and an empty match says so") {
  enqueue(line_for("a", "t") + line_for("b", "t"));
  REQUIRE(dlq({"cancel", "a"}).status == 0);
  const std::string shape = json::parse(dlq({"list", "--json"}).out)["shape"];
  for (const auto& [flag, value, choice] :
       std::vector<std::array<std::string, 3>>{{"--class", "credentials", "credential,"},
                                               {"--class", "outage", "use --reason"},
                                               {"--shape", "3f1c", shape},
                                               {"--reason", "canceled", "cancelled"},
                                               {"--limit", "0", "from 1"},
                                               {"--limit", "-5", "from 1"},
                                               {"--limit", "ten", "from 1"},
                                               {"--since", "lately", "like 2h"},
                                               {"--since", "1", "like 2h"}}) {
    for (const char* command : {"list", "replay"}) {
      const Finished done = dlq({command, flag, value});
      CHECK((done.status == 1 && contains(done.err, choice)));
    }
  }
  CHECK(contains(dlq({"list", "--state", "waiting"}).err, "queued, running"));
  CHECK(dlq({"list", "--class", "Credential"}).out == "No dead letters match.\n");
  CHECK(dlq({"list", "--state", "done", "--json"}).err == "No done calls.\n");
  CHECK(dlq({"cancel", "--tool", "typo"}).err.starts_with("No queued calls match."));
  CHECK(contains(dlq({"pause", "typo"}).err, "No queued calls match"));
  CHECK(contains(dlq({"resume", "t"}).out, "not paused"));
  CHECK(dlq({"cancel"}).status == 1);
  CHECK(stats()["queued"] == 1);
}

TEST_CASE_METHOD(Shell, "dlq wait gives a result byte for byte, or says why there is none") {
  const std::string result = "caf\xE9\0\r\n password=hunter2"s;
  Service service{[&](const httplib::Request& request, httplib::Response& response) {
    response.status = request.path == "/tools/bad" ? 400 : 200;
    response.set_content(result, "text/plain");
  }};
  enqueue(line_for("a", "t") + line_for("b", "bad"));
  CHECK(dlq({"wait", "a", "--timeout", "1ms"}).status == 3);
  CHECK(dlq({"wait", "nobody"}).status == 1);
  Process waiter{{"dlq", "--db", db, "wait", "a"}};
  REQUIRE(run(worker(service.server)).status == 0);
  CHECK(waiter.wait().out == result);
  const Finished parked = dlq({"wait", "b"});
  CHECK((parked.status == 2 && parked.out.empty() && contains(parked.err, "permanent_error")));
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
