// The incidents of docs/on-call.md, each handled with only the commands that it gives.

#include "tests/examples/shell.hpp"

#include <atomic>
#include <filesystem>
#include <set>

namespace {

std::string lines_for(int count, const std::string& tool, const char* repeat = "keyed") {
  std::string lines;
  for (int n = 0; n < count; ++n) {
    lines += line_for(tool + std::to_string(n), tool, {{"n", n}}, repeat);
  }
  return lines;
}

}  // namespace

TEST_CASE_METHOD(Shell, "incident: a runaway agent") {
  Service service;
  enqueue(lines_for(10'000, "send_email", "unsafe"));
  Process first{worker(service.server, {"--rate", "200/s"})};
  Process second{worker(service.server, {"--rate", "200/s"})};
  REQUIRE(eventually([&] { return service.sent_to("/tools/send_email").size() > 20; }));

  REQUIRE(dlq({"pause", "send_email"}).status == 0);
  REQUIRE(eventually([&] { return dlq({"list", "--state", "running", "--json"}).out.empty(); }));
  const std::size_t sent = service.sent_to("/tools/send_email").size();
  CHECK(contains(dlq({"show", "send_email9999"}).out, "send_email is paused"));
  enqueue(line_for("other", "search"));
  CHECK(dlq({"wait", "other"}).status == 0);
  first.signal(SIGTERM);
  CHECK(first.wait().status == 0);
  Process restarted{worker(service.server)};

  CHECK(dlq({"cancel", "--tool", "send_email", "--since", "1h"}).status == 0);
  CHECK(dlq({"resume", "send_email"}).status == 0);
  CHECK((second.wait().status == 0 && restarted.wait().status == 0));
  CHECK(dlq({"replay", "send_email9999"}).status == 0);
  CHECK(run(worker(service.server)).status == 0);
  CHECK(service.sent_to("/tools/send_email").size() == sent + 1);
  CHECK(stats()["dead"] == 10'000 - sent - 1);
  REQUIRE(service.sent_to("/alerts").size() == 1);
  CHECK(json::parse(service.sent_to("/alerts")[0].body)["count"] == 10'000 - sent);
}

TEST_CASE_METHOD(Shell, "incident: a rotated key") {
  std::set<std::string> served;
  Service service{[&](const httplib::Request& request, httplib::Response& response) {
    const std::string given = request.get_header_value("Authorization");
    if (given == "Bearer plumtree") return void(served.insert(request.get_header_value("Task-Id")));
    response.status = 401;
    response.set_content("We do not know " + given.substr(7), "text/plain");
  }};
  write_file(folder / "key", "appletree\n");
  enqueue(lines_for(200, "crm"));
  Process running{
      worker(service.server, {"--header", "Authorization: Bearer ${file:" + folder / "key" + "}"})};
  REQUIRE(eventually([&] { return !stats()["holds"].empty(); }));
  CHECK(contains(dlq({"show", "crm199"}).out, "held in an outage"));
  CHECK(contains(dlq({"poison"}).out, "We do not know [redacted]"));

  write_file(folder / "key", "plumtree\n");
  CHECK(dlq({"replay", "--class", "credential"}).status == 0);
  CHECK(dlq({"resume", "crm"}).status == 0);
  const Finished done = running.wait();
  CHECK((stats()["done"] == 200 && served.size() == 200));
  std::string written = done.err + read_file(db);
  for (const httplib::Request& alert : service.sent_to("/alerts")) written += alert.body;
  CHECK_FALSE((contains(written, "appletree") || contains(written, "plumtree")));
}

// A 404 is final at once, so how long the deploy lasts only changes how many calls meet it.
TEST_CASE_METHOD(Shell, "incident: a deploy that answers 404") {
  std::atomic<bool> broken = true;
  Service service{[&](const httplib::Request&, httplib::Response& response) {
    response.status = broken ? 404 : 200;
  }};
  enqueue(lines_for(1000, "book", "unsafe"));
  const std::vector<std::string> command = worker(service.server, {"--alert-format", "slack"});
  REQUIRE(run(command).status == 0);
  const std::vector<httplib::Request> messages = service.sent_to("/alerts");
  REQUIRE((messages.size() >= 2 && messages.size() <= 4));
  int told = 1;
  for (const auto& message : std::span{messages}.subspan(1)) {
    told += std::stoi(json::parse(message.body)["text"].get<std::string>());
  }
  CHECK(told == 1000);

  CHECK(dlq({"pause", "book"}).status == 0);
  enqueue(line_for("later", "book", json::object(), "unsafe"));
  Process running{command};
  CHECK(dlq({"replay", "--shape", json::parse(dlq({"poison", "--json"}).out)["shape"]}).status ==
        0);
  broken = false;
  CHECK(dlq({"resume", "book"}).status == 0);
  CHECK(running.wait().status == 0);
  CHECK((stats()["done"] == 1001 && service.sent_to("/tools/book").size() == 2001));
}

TEST_CASE_METHOD(Shell, "incident: a schema change that fails 500 calls") {
  std::set<std::string> accepted;
  Service service{[&](const httplib::Request& request, httplib::Response& response) {
    if (contains(request.body, "currency")) return void(accepted.insert(request.body));
    response.status = 422;
    response.set_content(R"({"error":"currency is required"})", "application/json");
  }};
  std::string lines;
  for (int n = 100; n < 600; ++n) {
    lines += line_for(std::to_string(n), "pay",
                      fmt::format(R"({{"account":98765432109876543210{},"ccy":1}})", n));
  }
  enqueue(lines);
  REQUIRE(run(worker(service.server)).status == 0);
  const std::string shape = json::parse(dlq({"poison", "--json"}).out)["shape"];
  const std::string patch = R"({"currency":"eur","ccy":null})";
  CHECK(dlq({"replay", "--shape", shape, "--patch", patch, "--limit", "1"}).out ==
        "100: replayed\n");
  REQUIRE(run(worker(service.server)).status == 0);
  CHECK(dlq({"wait", "100"}).status == 0);
  CHECK(dlq({"replay", "--shape", shape, "--patch", patch}).err == "499 replayed, 0 refused\n");
  REQUIRE(run(worker(service.server)).status == 0);
  CHECK((stats()["done"] == 500 && accepted.size() == 500));
  CHECK(accepted.contains(R"({"account":98765432109876543210599,"currency":"eur"})"));
}

TEST_CASE_METHOD(Shell, "incident: a timed-out email that did go out") {
  std::atomic<bool> worker_gave_up = false;
  std::atomic<int> emails = 0;
  const support::LoopbackServer server{[&](const httplib::Request& request, httplib::Response&) {
    if (request.path == "/alerts") return void(worker_gave_up = true);
    ++emails;
    eventually([&] { return worker_gave_up.load(); });
  }};
  const std::string call = line_for("call-9", "send_email", json::object(), "unsafe");
  enqueue(call);
  REQUIRE(run(worker(server, {"--timeout", "1s"})).status == 0);
  CHECK(contains(dlq({"wait", "call-9"}).err, "may have taken effect"));
  CHECK(dlq({"replay", "call-9"}).status == 1);

  CHECK(dlq({"resolve", "call-9", "--result", R"({"id":"msg-4"})"}).status == 0);
  CHECK(dlq({"wait", "call-9"}).out == R"({"id":"msg-4"})");
  enqueue(call);  // as the agent does after a restart
  REQUIRE(run(worker(server)).status == 0);
  CHECK((emails == 1 && stats()["dead"] == 0));
}

TEST_CASE_METHOD(Shell, "incident: a service that repeats the error stored under a key") {
  std::string first_key;
  Service service{[&](const httplib::Request& request, httplib::Response& response) {
    if (first_key.empty()) first_key = request.get_header_value("Idempotency-Key");
    response.status = request.get_header_value("Idempotency-Key") == first_key ? 500 : 200;
    response.set_header("Stripe-Should-Retry", "false");
  }};
  enqueue(line_for("a", "charge"));
  REQUIRE(run(worker(service.server)).status == 0);
  CHECK(contains(dlq({"replay", "a", "--new-key"}).err, "--force"));
  CHECK(dlq({"replay", "a", "--new-key", "--force"}).status == 0);
  REQUIRE(run(worker(service.server)).status == 0);
  CHECK(stats()["done"] == 1);
}
