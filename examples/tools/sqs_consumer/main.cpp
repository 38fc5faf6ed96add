// Runs tool calls from an SQS queue, with the library's decisions in place of a bare receive count.

#include <deadletter/sqs.hpp>

#include "examples/tools/consumer/program.hpp"
#include "examples/tools/sqs_consumer/sqs_queue.hpp"

#include <aws/core/Aws.h>
#include <aws/core/client/DefaultRetryStrategy.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <variant>

namespace consumer {
namespace {

namespace sqs = dl::sqs;
using namespace std::chrono_literals;

struct Sdk {
  Sdk() { Aws::InitAPI(options); }
  Sdk(const Sdk&) = delete;
  Sdk& operator=(const Sdk&) = delete;
  ~Sdk() { Aws::ShutdownAPI(options); }

  Aws::SDKOptions options;
};

Aws::SQS::SQSClientConfiguration configuration_for(const std::string& endpoint) {
  Aws::SQS::SQSClientConfiguration configuration;
  configuration.requestTimeoutMs = 30'000;  // longer than a long poll
  // A send that the SDK repeated could leave two copies, with neither in doubt.
  configuration.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  if (!endpoint.empty()) configuration.endpointOverride = endpoint;
  return configuration;
}

class Sqs final : public Broker {
 public:
  Sqs(const std::string& url, const std::string& endpoint, const Settings& settings)
      : settings_(settings), client_(configuration_for(endpoint)), queue_(client_, url) {
    const sqs::Attributes attributes = queue_.attributes();
    limits_ = sqs::queue_settings(attributes);
    if (!settings.has_inbox) {
      if (!limits_.redrive) {
        throw std::invalid_argument{
            "there is nowhere to park a call: give the queue a RedrivePolicy, or give --db"};
      }
      dead_letters_ = queue_.sibling(limits_.redrive->dead_letter_target_arn);
      limits_ = sqs::queue_settings(attributes, dead_letters_->attributes());
    }
    const int receives_needed = limits_.fifo ? 3 : 2;
    if (limits_.redrive && limits_.redrive->max_receive_count < receives_needed) {
      settings.warn(fmt::format("with a maxReceiveCount under {}, SQS parks good calls by itself",
                                receives_needed));
    }
    for (const std::string& conflict :
         sqs::conflicts(limits_, settings.decider.policy(), settings.decider.backoff())) {
      settings.warn("for messages with no room for a note, " + conflict);
    }
  }

  std::optional<Message> receive() override {
    const auto received = queue_.receive(std::chrono::ceil<std::chrono::seconds>(settings_.lease),
                                         settings_.until_idle ? 1s : 10s);
    if (!received) return std::nullopt;
    received_ = *received;
    message_ = describe(received_);
    if (const auto timeout = sqs::hide_first(message_, limits_)) {
      queue_.hide(received_, *timeout);
      return std::nullopt;
    }
    return Message{received_.GetBody(), sqs::arrival(message_, limits_),
                   sqs::idempotency_key(message_)};
  }

  std::optional<dl::Reason> put_back(const dl::broker::Note& note, dl::Repeat repeat) override {
    if (const std::optional<sqs::Copy> copy = sqs::copy_of(message_, note, limits_)) {
      queue_.send_copy(received_, copy->note, received_.GetMessageId(), copy->delay);
      remove();
      return std::nullopt;
    }
    const auto delay =
        std::chrono::ceil<dl::Milliseconds>(note.wake - std::chrono::system_clock::now());
    const sqs::Step step = sqs::next_step({dl::Action::backoff, delay, dl::Reason::retry},
                                          note.progress.attempts, {repeat}, message_, limits_);
    if (const auto* park = std::get_if<sqs::Park>(&step)) return park->decision.reason;
    queue_.hide(received_, std::get<sqs::ChangeVisibility>(step).timeout);
    return std::nullopt;
  }

  void store_letter(const dl::Decision& decision, const dl::Attempts& attempts) override {
    dead_letters_.value().send_copy(
        received_,
        dl::broker::letter_note(decision, attempts, sqs::room_for_note(message_, limits_)),
        std::string{message_.system_attributes.find("MessageGroupId").value_or("")});
  }

  void remove() override { queue_.remove(received_); }

  bool is_empty() override {
    const sqs::Attributes now = queue_.attributes();
    return now.find("ApproximateNumberOfMessages") == "0" &&
           now.find("ApproximateNumberOfMessagesNotVisible") == "0" &&
           now.find("ApproximateNumberOfMessagesDelayed") == "0";
  }

 private:
  const Settings& settings_;
  Sdk sdk_;
  Aws::SQS::SQSClient client_;
  SqsQueue queue_;
  std::optional<SqsQueue> dead_letters_;
  sqs::QueueSettings limits_;
  model::Message received_;
  sqs::Message message_;
};

}  // namespace
}  // namespace consumer

int main(int argc, char** argv) {
  std::string url;
  std::string endpoint;
  return consumer::run(
      argc, argv, "an SQS queue",
      {{"--queue-url", &url, "The SQS queue"},
       {"--endpoint", &endpoint, "An SQS endpoint other than AWS's, such as an emulator", false}},
      [&](const consumer::Settings& settings) {
        return std::make_unique<consumer::Sqs>(url, endpoint, settings);
      });
}
