#pragma once

// Each broker as a producer and an operator see it, through clients other than the consumer's.

#include "examples/support/loopback_server.hpp"
#include "tests/support/queue.hpp"

#include <atomic>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

using nlohmann::json;
using Words = std::vector<std::string>;

/// One of the variables that `with-server` sets.
inline std::string scratch(const std::string& name) {
  const char* value =
      std::getenv(("SCRATCH_" + name).c_str());  // NOLINT(concurrency-mt-unsafe): nothing sets any
  if (value == nullptr) throw std::runtime_error{"run these tests with tests/run"};
  return value;
}

struct Letter {
  std::string body;
  json note;
};

/// A new queue, with its dead-letter queue.
class TestQueue {
 public:
  virtual ~TestQueue() = default;

  /// The consumer's name, and the flags that lead it to this queue.
  [[nodiscard]] virtual Words consumer() const = 0;
  virtual void send(const std::string& body, const std::string& note) = 0;
  virtual std::vector<Letter> take_letters() = 0;
  [[nodiscard]] const std::string& name() const { return name_; }

 protected:
  inline static int queues = 0;
  std::string name_ = fmt::format("calls{}", ++queues);
  int port_ = std::stoi(scratch("PORT"));
};

class SqsQueue final : public TestQueue {
 public:
  /// The process to kill when a consumer next asks to delete a message.
  std::atomic<Process*> kill_at_delete = nullptr;

  /// `attributes` are the queue's, and `dead_attributes` its dead-letter queue's.
  explicit SqsQueue(json attributes = json::object(), json dead_attributes = json::object())
      : fifo_(attributes.contains("FifoQueue")) {
    REQUIRE(eventually([&] { return static_cast<bool>(post("AmazonSQS.ListQueues", "{}")); }));
    if (fifo_) name_ += ".fifo", dead_attributes["FifoQueue"] = "true";
    dead_ = ask("CreateQueue",
                {{"QueueName", "dead" + name_}, {"Attributes", dead_attributes}})["QueueUrl"];
    const json arn =
        ask("GetQueueAttributes",
            {{"QueueUrl", dead_}, {"AttributeNames", {"QueueArn"}}})["Attributes"]["QueueArn"];
    // Low, so that a wait which used up receives would show.
    attributes["RedrivePolicy"] = json{{"deadLetterTargetArn", arn}, {"maxReceiveCount", 4}}.dump();
    url_ = ask("CreateQueue", {{"QueueName", name_}, {"Attributes", attributes}})["QueueUrl"];
  }

  [[nodiscard]] Words consumer() const override {
    return {"/usr/bin/env",
            "-i",
            "AWS_EC2_METADATA_DISABLED=true",
            "AWS_ACCESS_KEY_ID=made-up",
            "AWS_SECRET_ACCESS_KEY=made-up",
            "AWS_REGION=us-east-1",
            BIN_DIR + "/sqs_consumer"s,
            "--endpoint",
            proxy_.url(),
            "--queue-url",
            url_};
  }

  void send(const std::string& body, const std::string& note) override {
    send_with(body, note.empty() ? dl::Headers{} : dl::Headers{{"deadletter", note}});
  }

  void send_with(const std::string& body, const dl::Headers& attributes) {
    json request{{"QueueUrl", url_}, {"MessageBody", body}};
    for (const auto& [name, value] : attributes) {
      request["MessageAttributes"][name] = {{"DataType", "String"}, {"StringValue", value}};
    }
    if (fifo_) {
      request["MessageGroupId"] = "one";
      request["MessageDeduplicationId"] = std::to_string(++sent_);
    }
    ask("SendMessage", request);
  }

  std::vector<Letter> take_letters() override {
    const json request{{"QueueUrl", dead_},
                       {"VisibilityTimeout", 3600},
                       {"MaxNumberOfMessages", 10},
                       {"MessageAttributeNames", {"All"}}};
    std::vector<Letter> letters;
    for (json page; !(page = ask("ReceiveMessage", request).value("Messages", json{})).empty();) {
      for (const json& message : page) {
        const json::json_pointer note{"/MessageAttributes/deadletter/StringValue"};
        letters.push_back({message["Body"], json::parse(message.value(note, "{}"))});
      }
    }
    return letters;
  }

 private:
  [[nodiscard]] httplib::Result post(const std::string& target, const std::string& body) const {
    const httplib::Headers headers{
        {"X-Amz-Target", target},
        {"Authorization",
         "AWS4-HMAC-SHA256 Credential=made-up/20270101/us-east-1/sqs/aws4_request, "
         "SignedHeaders=host, Signature=0"}};
    httplib::Client client{"127.0.0.1", port_};
    client.set_read_timeout(60s);
    return client.Post("/", headers, body, "application/x-amz-json-1.0");
  }

  json ask(const std::string& action, const json& request) const {
    const httplib::Result reply = post("AmazonSQS." + action, request.dump());
    REQUIRE((reply && reply->status == 200));
    return reply->body.empty() ? json{} : json::parse(reply->body);
  }

  bool fifo_;
  int sent_ = 0;
  std::string url_;
  std::string dead_;
  support::LoopbackServer proxy_{
      [this](const httplib::Request& request, httplib::Response& response) {
        const std::string target = request.get_header_value("X-Amz-Target");
        if (target == "AmazonSQS.DeleteMessage" && kill_at_delete != nullptr) {
          return kill_at_delete.exchange(nullptr)->signal(SIGKILL);
        }
        const httplib::Result reply = post(target, request.body);
        response.status = reply ? reply->status : 502;
        response.set_content(reply ? reply->body : "", "application/x-amz-json-1.0");
      }};
};

class RabbitQueue final : public TestQueue {
 public:
  /// Declared as a producer might have, with an argument that the consumer does not know.
  RabbitQueue() { declare("", {{"x-queue-type", "quorum"}, {"x-delivery-limit", 4}}); }

  void declare(const std::string& suffix, const json& arguments) {
    ask("PUT", "queues/%2F/" + name_ + suffix, {{"durable", true}, {"arguments", arguments}});
  }

  [[nodiscard]] Words consumer() const override {
    return {"rabbitmq_consumer", "--broker",
            fmt::format("amqp://test:s3cret-pw@127.0.0.1:{}", port_), "--queue", name_};
  }

  void send(const std::string& body, const std::string& note) override {
    const json headers = note.empty() ? json::object() : json{{"deadletter", note}};
    REQUIRE(ask("POST", "exchanges/%2F/amq.default/publish",
                {{"routing_key", name_},
                 {"payload", body},
                 {"payload_encoding", "string"},
                 {"properties", {{"headers", headers}}}})["routed"] == true);
  }

  std::vector<Letter> take_letters() override {
    std::vector<Letter> letters;
    for (const json& message :
         ask("POST", "queues/%2F/" + name_ + ".dead/get",
             {{"count", 1000}, {"ackmode", "ack_requeue_false"}, {"encoding", "auto"}})) {
      const std::string note = message["properties"]["headers"]["deadletter"];
      letters.push_back({message["payload"], json::parse(note)});
    }
    return letters;
  }

  /// As the management page does, which puts them back.
  std::size_t look_at_letters() {
    return ask("POST", "queues/%2F/" + name_ + ".dead/get",
               {{"count", 1000}, {"ackmode", "reject_requeue_true"}, {"encoding", "auto"}})
        .size();
  }

 private:
  /// Waits for a server that is still starting.
  json ask(const std::string& method, const std::string& path, const json& body) const {
    httplib::Client client{"127.0.0.1", port_ + 1};
    client.set_basic_auth("test", "s3cret-pw");
    client.set_read_timeout(60s);
    std::string answer;
    REQUIRE(eventually([&] {
      const httplib::Result reply =
          method == "PUT" ? client.Put("/api/" + path, body.dump(), "application/json")
                          : client.Post("/api/" + path, body.dump(), "application/json");
      if (reply && reply->status < 300) return answer = reply->body, true;
      return std::this_thread::sleep_for(100ms), false;
    }));
    return answer.empty() ? json{} : json::parse(answer);
  }
};

class RedisStream final : public TestQueue {
 public:
  RedisStream() {
    REQUIRE(eventually([&] { return contains(cli({"PING"}).out, "PONG"); }));
  }

  [[nodiscard]] Words consumer() const override {
    return {"redis_consumer", "--broker", fmt::format("redis://test:s3cret-pw@127.0.0.1:{}", port_),
            "--queue", name_};
  }

  void send(const std::string& body, const std::string& note) override {
    Words command{"XADD", name_, "*", "call", body};
    if (!note.empty()) command.insert(command.end(), {"deadletter", note});
    REQUIRE(ask(command).is_string());
  }

  std::vector<Letter> take_letters() override {
    std::vector<Letter> letters;
    for (const json& entry : ask({"XRANGE", name_ + ":dead", "-", "+"})) {
      letters.push_back({entry[1][1], json::parse(entry[1][3].get<std::string>())});
    }
    ask({"DEL", name_ + ":dead"});
    return letters;
  }

  json ask(const Words& command) const { return json::parse(cli(command).out); }

 private:
  [[nodiscard]] Finished cli(Words command) const {
    command.insert(command.begin(),
                   {scratch("BIN") + "/redis-cli", "-h", "127.0.0.1", "-p", std::to_string(port_),
                    "--user", "test", "--pass", "s3cret-pw", "--json"});
    return run(command);
  }
};

inline std::unique_ptr<TestQueue> new_queue() {
  if (scratch("BROKER") == "sqs") return std::make_unique<SqsQueue>();
  if (scratch("BROKER") == "redis") return std::make_unique<RedisStream>();
  return std::make_unique<RabbitQueue>();
}
