// Runs tool calls from an SQS queue, with the library's decisions in place of a bare receive count.

#include <deadletter/queue/idempotency_key.hpp>
#include <deadletter/queue/inbox.hpp>
#include <deadletter/sqs.hpp>

#include "examples/support/accept_option.hpp"
#include "examples/tools/sqs_consumer/sqs_queue.hpp"
#include "examples/tools/support/call_json.hpp"
#include "examples/tools/support/log.hpp"
#include "examples/tools/support/open_store.hpp"
#include "examples/tools/support/post_call.hpp"
#include "examples/tools/support/retry_settings.hpp"
#include "examples/tools/support/signals.hpp"

#include <aws/core/Aws.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <variant>

namespace dl = deadletter;
namespace sqs = deadletter::sqs;
using namespace std::chrono_literals;
using consumer::SqsQueue;

namespace {

struct Settings {
  std::string queue_url;
  std::string url;
  std::string endpoint;
  std::string db;
  bool until_idle = false;
  support::RetrySettings retry;
  support::AcceptOption accept;
  dl::Milliseconds timeout = 30s;
};

void log(std::string_view message) { support::Log{}.write("note", message); }

class Consumer {
 public:
  Consumer(const Settings& settings, const SqsQueue& queue)
      : settings_(settings), queue_(queue), limits_(sqs::queue_settings(queue.attributes())) {
    for (const std::string& conflict :
         sqs::conflicts(limits_, decider_.policy(), decider_.backoff())) {
      log(conflict);
    }
    if (!settings.db.empty()) {
      inbox_store_ = support::open_store(settings.db, true);
    } else if (limits_.redrive) {
      dead_letters_ = queue.sibling(limits_.redrive->dead_letter_target_arn);
    } else {
      throw std::invalid_argument{
          "there is nowhere to park a call: give the queue a RedrivePolicy, or give --db"};
    }
  }

  /// Returns false if the queue is empty.
  bool handle_one() {
    // Hidden for well over the request's timeout, so that no other consumer runs it meanwhile.
    const auto received =
        queue_.receive(std::chrono::ceil<std::chrono::seconds>(settings_.timeout * 2),
                       settings_.until_idle ? 1s : 10s);
    if (received) handle(*received);
    if (received || !settings_.until_idle) return true;
    const sqs::Attributes now = queue_.attributes();
    return now.find("ApproximateNumberOfMessages") != "0" ||
           now.find("ApproximateNumberOfMessagesNotVisible") != "0" ||
           now.find("ApproximateNumberOfMessagesDelayed") != "0";
  }

 private:
  void handle(const consumer::model::Message& received) {
    const sqs::Message message = consumer::describe(received);

    // A body that is not a call is parked as it came.
    dl::ToolCall call{received.GetMessageId(), "unreadable", received.GetBody(), dl::Repeat::safe};
    std::optional<dl::Error> error;
    try {
      dl::ToolCall read = support::call_in(support::JsonObject{received.GetBody()});
      // Without a key of its own, it gets one from its body, which a redrive keeps.
      read.idempotency_key = sqs::idempotency_key(message).value_or(dl::idempotency_key(read));
      dl::validate(read);
      call = std::move(read);
    } catch (const std::invalid_argument& fault) {
      error = support::unsent(fault.what());
    }

    const dl::CallTerms terms{call.repeat, call.key_lifetime, call.deadline, false,
                              settings_.timeout};
    dl::Call life{terms, decider_, {sqs::attempts_before(message)}};
    std::optional<dl::Decision> ending = life.next(message.received_at).park;
    if (!ending && !error) {
      dl::Result<std::string> reply =
          support::post_call(tools_, {call.tool,
                                      call.arguments,
                                      call.idempotency_key,
                                      settings_.timeout,
                                      {},
                                      settings_.accept(call.tool),
                                      nullptr,
                                      support::call_headers(call.task_id, call.traceparent)});
      if (reply) return queue_.remove(received);
      error = std::move(reply.error());
    }
    const dl::Decision decision = ending ? *ending : life.failed(*error);
    const dl::Attempts& attempts = life.attempts();
    const sqs::Step step = sqs::next_step(decision, attempts, terms, message, limits_);
    if (const auto* wait = std::get_if<sqs::ChangeVisibility>(&step)) {
      return queue_.hide(received, wait->timeout);
    }

    const auto& park = std::get<sqs::Park>(step);
    if (dead_letters_) {
      dead_letters_->send_copy(received, park.note);
    } else {
      park_in_inbox(call, attempts, park.decision, received.GetMessageId());
    }
    queue_.remove(received);  // only now: a crash in between repeats the letter, and loses nothing
    log(fmt::format("{}: {}", call.task_id, park.decision));
  }

  void park_in_inbox(dl::ToolCall call, const dl::Attempts& attempts, const dl::Decision& decision,
                     const std::string& message_id) const {
    const dl::Inbox inbox{*inbox_store_};
    try {
      inbox.park(call, attempts, decision);
    } catch (const dl::TaskConflict&) {
      call.task_id = message_id;  // the producer has used one task id for two calls
      inbox.park(call, attempts, decision);
    }
  }

  const Settings& settings_;
  SqsQueue queue_;
  sqs::QueueSettings limits_;
  dl::RetryDecider<> decider_ = settings_.retry.decider();
  support::HttpClient tools_{settings_.url};
  std::optional<SqsQueue> dead_letters_;
  std::unique_ptr<dl::Store> inbox_store_;
};

int consume(const Settings& settings) {
  support::require(settings.timeout > 0ms && settings.timeout <= 5h,
                   "--timeout must be from 1 ms to 5 h");
  const support::StopOnSignal stop;
  const Aws::SDKOptions options;
  Aws::InitAPI(options);
  const std::unique_ptr<const Aws::SDKOptions, void (*)(const Aws::SDKOptions*)> shut_down{
      &options, [](const Aws::SDKOptions* used) { Aws::ShutdownAPI(*used); }};
  Aws::SQS::SQSClientConfiguration configuration;
  configuration.requestTimeoutMs = 30'000;  // longer than a long poll
  if (!settings.endpoint.empty()) configuration.endpointOverride = settings.endpoint;
  const Aws::SQS::SQSClient client{configuration};

  Consumer consumer{settings, {client, settings.queue_url}};
  while (!stop.token().stop_requested()) {
    try {
      if (!consumer.handle_one()) break;
    } catch (const std::runtime_error& error) {
      log(error.what());  // the message stays in the queue
      dl::SteadyTimer::sleep(5s, stop.token());
    }
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  CLI::App app{
      "Runs tool calls from an SQS queue. Each body is one call, as for dlq enqueue, and is POSTed "
      "to URL/<tool>."};
  app.add_option("--queue-url", settings.queue_url, "The SQS queue")->required();
  app.add_option("--url", settings.url, "Where the tools are")->required();
  app.add_option("--endpoint", settings.endpoint,
                 "An SQS endpoint other than AWS's, such as an emulator");
  app.add_option("--db", settings.db,
                 "Park calls in this inbox, not in the queue's dead-letter queue");
  app.add_flag("--until-idle", settings.until_idle, "Exit once the queue is empty");
  settings.retry.add_to(app);
  settings.accept.add_to(app);
  support::add_duration(app, "--timeout", settings.timeout, "The limit on each request");
  return support::run(app, argc, argv, [&] { return consume(settings); });
}
