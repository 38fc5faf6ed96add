#include "examples/support/loopback_server.hpp"
#include "tests/support/queue.hpp"

#include <cstdlib>
#include <mutex>

using nlohmann::json;

namespace {

/// The moto emulator on loopback, started once.
class Emulator {
 public:
  static Emulator& shared() {
    static Emulator emulator;
    return emulator;
  }

  [[nodiscard]] httplib::Result post(const std::string& target, const std::string& body) const {
    const httplib::Headers headers{
        {"X-Amz-Target", target},
        {"Authorization",
         "AWS4-HMAC-SHA256 Credential=made-up/20270101/us-east-1/sqs/aws4_request, "
         "SignedHeaders=host, Signature=0"}};
    httplib::Client client{url_};
    client.set_read_timeout(60s);
    return client.Post("/", headers, body, "application/x-amz-json-1.0");
  }

  json operator()(const std::string& action, const json& request) const {
    const httplib::Result reply = post("AmazonSQS." + action, request.dump());
    REQUIRE((reply && reply->status == 200));
    return reply->body.empty() ? json{} : json::parse(reply->body);
  }

 private:
  Emulator() {
    REQUIRE(eventually([&] { return static_cast<bool>(post("AmazonSQS.ListQueues", "{}")); }));
  }

  static std::vector<std::string> command(const std::string& url) {
    const char* program =
        std::getenv("MOTO_SERVER");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    if (program == nullptr) throw std::runtime_error{"run these tests with: tests/run sqs"};
    return {"/usr/bin/env", "AWS_EC2_METADATA_DISABLED=true", program, "-H", "127.0.0.1",
            "-p",           url.substr(url.rfind(':') + 1)};
  }

  std::string url_ =
      support::LoopbackServer{[](const auto&, auto&) {}, 1}.url();  // a port that is free
  Process process_{command(url_)};
};

/// A queue with its dead-letter queue, a tool server, and a proxy through which the consumer
/// reaches SQS.
struct Broker {
  Emulator& sqs = Emulator::shared();
  std::string queue;
  std::string dead;
  std::mutex mutex;
  std::vector<std::string> keys;  // of the requests that the tool saw
  std::function<int(std::size_t)> status_of_request = [](std::size_t) { return 400; };
  std::atomic<Process*> kill_at_delete = nullptr;

  support::LoopbackServer tools{
      [this](const httplib::Request& request, httplib::Response& response) {
        const std::lock_guard lock{mutex};
        keys.push_back(request.get_header_value("Idempotency-Key"));
        response.status = status_of_request(keys.size());
      }};
  support::LoopbackServer proxy{
      [this](const httplib::Request& request, httplib::Response& response) {
        const std::string target = request.get_header_value("X-Amz-Target");
        if (target == "AmazonSQS.DeleteMessage" && kill_at_delete != nullptr) {
          return kill_at_delete.exchange(nullptr)->signal(SIGKILL);
        }
        const httplib::Result reply = sqs.post(target, request.body);
        response.status = reply ? reply->status : 502;
        response.set_content(reply ? reply->body : "", "application/x-amz-json-1.0");
      }};

  void create(int max_receive_count) {
    static int queues = 0;
    dead = sqs("CreateQueue", {{"QueueName", fmt::format("dead{}", ++queues)}})["QueueUrl"];
    const json arn =
        sqs("GetQueueAttributes",
            {{"QueueUrl", dead}, {"AttributeNames", {"QueueArn"}}})["Attributes"]["QueueArn"];
    const json policy{{"deadLetterTargetArn", arn},
                      {"maxReceiveCount", std::to_string(max_receive_count)}};
    queue = sqs("CreateQueue", {{"QueueName", fmt::format("calls{}", queues)},
                                {"Attributes", {{"RedrivePolicy", policy.dump()}}}})["QueueUrl"];
    send(R"({"task_id":"a","tool":"pay","arguments":{},"repeat":"keyed"})");
  }

  void send(const std::string& body, const json& attributes = json::object()) const {
    sqs("SendMessage",
        {{"QueueUrl", queue}, {"MessageBody", body}, {"MessageAttributes", attributes}});
  }

  [[nodiscard]] std::vector<std::string> consumer(
      std::initializer_list<std::string> options = {}) const {
    std::vector<std::string> words{"/usr/bin/env",
                                   "-i",
                                   "AWS_EC2_METADATA_DISABLED=true",
                                   "AWS_ACCESS_KEY_ID=made-up",
                                   "AWS_SECRET_ACCESS_KEY=made-up",
                                   "AWS_REGION=us-east-1",
                                   BIN_DIR + "/sqs_consumer"s,
                                   "--endpoint",
                                   proxy.url(),
                                   "--queue-url",
                                   queue,
                                   "--url",
                                   tools.url(),
                                   "--until-idle",
                                   "--backoff",
                                   "10ms",
                                   "--timeout",
                                   "2s"};
    words.insert(words.end(), options);
    return words;
  }

  [[nodiscard]] json letters() const {
    return sqs("ReceiveMessage", {{"QueueUrl", dead},
                                  {"MaxNumberOfMessages", 10},
                                  {"MessageAttributeNames", {"All"}}})
        .value("Messages", json::array());
  }
};

json note_on(const json& letter) {
  return json::parse(letter["MessageAttributes"]["deadletter"]["StringValue"].get<std::string>());
}

}  // namespace

TEST_CASE_METHOD(Broker, "an outage is ridden out, past the policy's attempts") {
  create(100);
  status_of_request = [](std::size_t n) { return n <= 3 ? 503 : 200; };
  REQUIRE(run(consumer({"--max-attempts", "2"})).status == 0);
  CHECK(keys == std::vector(4, keys.at(0)));
  CHECK(letters().empty());
}

TEST_CASE_METHOD(Broker, "a permanent error is parked at once, and its key survives a redrive") {
  create(100);
  REQUIRE(run(consumer()).status == 0);
  const json letter = letters().at(0);
  CHECK(note_on(letter)["reason"] == "permanent_error");
  CHECK(note_on(letter)["error"] == "HTTP 400");
  send(letter["Body"], letter["MessageAttributes"]);  // as a redrive does: a new message id
  REQUIRE(run(consumer()).status == 0);
  CHECK(keys == std::vector(2, keys.at(0)));
}

TEST_CASE_METHOD(Broker, "a poison message is parked after the age") {
  create(100);
  status_of_request = [](std::size_t) { return 500; };
  REQUIRE(run(consumer({"--max-attempts", "1", "--min-age", "3s"})).status == 0);
  CHECK(note_on(letters().at(0))["reason"] == "attempts_and_age");
  CHECK(keys.size() > 1);
}

TEST_CASE_METHOD(Broker,
                 "a low maxReceiveCount is reported, and the last receive keeps the reason") {
  create(2);
  status_of_request = [](std::size_t) { return 503; };
  CHECK(contains(run(consumer()).err, "maxReceiveCount is 2"));
  CHECK(note_on(letters().at(0))["reason"] == "queue_limit");
  CHECK(keys.size() == 2);
}

TEST_CASE_METHOD(Broker, "a consumer killed between the send and the delete loses nothing") {
  create(100);
  Process doomed{consumer()};
  kill_at_delete = &doomed;
  CHECK(doomed.wait().status == 128 + SIGKILL);
  REQUIRE(run(consumer()).status == 0);
  CHECK(letters().size() == 2);
  CHECK(keys == std::vector(2, keys.at(0)));
}

TEST_CASE_METHOD(Broker, "the consumer can park into the inbox, unreadable bodies included") {
  create(100);
  send("not a call");
  const TempDir folder;
  REQUIRE(run(consumer({"--db", folder / "db"})).status == 0);
  const auto store = support::open_store(folder / "db", false);
  CHECK(store->stats().dead == 2);
  CHECK(dl::Inbox{*store}.show("a").value().call.idempotency_key == keys.at(0));
  CHECK(letters().empty());
}
