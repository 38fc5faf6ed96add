#pragma once

// The few SQS calls that the consumer makes, on the AWS SDK.

#include <deadletter/sqs.hpp>

#include "examples/tools/consumer/broker.hpp"

#include <aws/sqs/SQSClient.h>
#include <aws/sqs/model/ChangeMessageVisibilityRequest.h>
#include <aws/sqs/model/DeleteMessageRequest.h>
#include <aws/sqs/model/GetQueueAttributesRequest.h>
#include <aws/sqs/model/GetQueueUrlRequest.h>
#include <aws/sqs/model/ReceiveMessageRequest.h>
#include <aws/sqs/model/SendMessageRequest.h>

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace consumer {

namespace model = Aws::SQS::Model;

template <class Outcome>
  requires requires(Outcome outcome) { outcome.IsSuccess(); }
auto checked(Outcome outcome) {
  if (!outcome.IsSuccess()) throw std::runtime_error{"SQS: " + outcome.GetError().GetMessage()};
  return outcome.GetResultWithOwnership();
}

inline dl::sqs::Message describe(const model::Message& received) {
  dl::sqs::Message message{.size = received.GetBody().size()};
  for (const auto& [name, value] : received.GetAttributes()) {
    message.system_attributes.add(
        model::MessageSystemAttributeNameMapper::GetNameForMessageSystemAttributeName(name), value);
  }
  for (const auto& [name, value] : received.GetMessageAttributes()) {
    message.message_attributes.add(name, value.GetStringValue());
    message.size += name.size() + value.GetDataType().size() + value.GetStringValue().size() +
                    value.GetBinaryValue().GetLength();
  }
  return message;
}

class SqsQueue {
 public:
  SqsQueue(const Aws::SQS::SQSClient& client, std::string url)
      : client_(&client), url_(std::move(url)) {}

  /// The queue with this ARN: arn:aws:sqs:REGION:ACCOUNT:NAME.
  [[nodiscard]] SqsQueue sibling(std::string_view arn) const {
    const std::size_t name = arn.rfind(':');
    const std::size_t start = arn.rfind(':', name - 1) + 1;
    const std::string account{arn.substr(start, name - start)};
    arn.remove_prefix(name + 1);
    return {
        *client_,
        checked(client_->GetQueueUrl(
                    model::GetQueueUrlRequest{}.WithQueueOwnerAWSAccountId(account).WithQueueName(
                        std::string{arn})))
            .GetQueueUrl()};
  }

  [[nodiscard]] dl::sqs::Attributes attributes() const {
    const auto reply = checked(client_->GetQueueAttributes(
        model::GetQueueAttributesRequest{}.WithQueueUrl(url_).AddAttributeNames(
            model::QueueAttributeName::All)));
    dl::sqs::Attributes all;
    for (const auto& [name, value] : reply.GetAttributes()) {
      all.add(model::QueueAttributeNameMapper::GetNameForQueueAttributeName(name), value);
    }
    return all;
  }

  /// One at a time: a batch would spend the receives of messages that a crash never reached.
  [[nodiscard]] std::optional<model::Message> receive(std::chrono::seconds visibility,
                                                      std::chrono::seconds wait) const {
    const auto reply = checked(client_->ReceiveMessage(
        model::ReceiveMessageRequest{}
            .WithQueueUrl(url_)
            .AddMessageSystemAttributeNames(model::MessageSystemAttributeName::All)
            .AddMessageAttributeNames("All")
            .WithVisibilityTimeout(static_cast<int>(visibility.count()))
            .WithWaitTimeSeconds(static_cast<int>(wait.count()))));
    return reply.GetMessages().empty() ? std::nullopt : std::optional{reply.GetMessages()[0]};
  }

  void hide(const model::Message& message, std::chrono::seconds timeout) const {
    checked(client_->ChangeMessageVisibility(
        model::ChangeMessageVisibilityRequest{}
            .WithQueueUrl(url_)
            .WithReceiptHandle(message.GetReceiptHandle())
            .WithVisibilityTimeout(static_cast<int>(timeout.count()))));
  }

  void remove(const model::Message& message) const {
    checked(
        client_->DeleteMessage(model::DeleteMessageRequest{}.WithQueueUrl(url_).WithReceiptHandle(
            message.GetReceiptHandle())));
  }

  /// On a FIFO queue the copy joins `group`, and otherwise it is held back for `delay`.
  void send_copy(const model::Message& message, const std::string& note, const std::string& group,
                 std::chrono::seconds delay = {}) const {
    auto attributes = message.GetMessageAttributes();
    if (!note.empty()) {
      attributes[std::string{dl::sqs::NOTE_ATTRIBUTE}] =
          model::MessageAttributeValue{}.WithDataType("String").WithStringValue(note);
    }
    model::SendMessageRequest request;
    request.WithQueueUrl(url_).WithMessageBody(message.GetBody()).WithMessageAttributes(attributes);
    if (url_.ends_with(".fifo")) {
      request.WithMessageGroupId(group).WithMessageDeduplicationId(message.GetMessageId());
    } else {
      request.SetDelaySeconds(static_cast<int>(delay.count()));
    }
    checked(client_->SendMessage(request));
  }

 private:
  const Aws::SQS::SQSClient* client_;
  std::string url_;
};

}  // namespace consumer
