#pragma once

#include <deadletter/broker/note.hpp>
#include <deadletter/decision/decision.hpp>
#include <deadletter/loop/attempts.hpp>
#include <deadletter/sqs/queue_settings.hpp>

#include <chrono>
#include <cstddef>
#include <iterator>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace deadletter::sqs {

/// The message attribute in which a producer puts the idempotency key. A redrive keeps attributes
/// and changes the message id, so the id is never used as a key.
inline constexpr std::string_view KEY_ATTRIBUTE = "idempotency_key";
/// The message attribute that says, as JSON, what has happened to a call.
inline constexpr std::string_view NOTE_ATTRIBUTE = broker::NOTE_NAME;

/// What a receive says about a message.
struct Message {
  /// Must include ApproximateReceiveCount, ApproximateFirstReceiveTimestamp and SentTimestamp.
  Attributes system_attributes{};
  /// Every one of them. A binary one may be given with an empty value.
  Attributes message_attributes{};
  /// The bytes of its body and message attributes, as SQS counts them.
  std::size_t size = 0;
  TimePoint received_at = std::chrono::system_clock::now();

  [[nodiscard]] int receive_count() const {
    constexpr std::string_view name = "ApproximateReceiveCount";
    return static_cast<int>(detail::whole_number(system_attributes.find(name), name, 1,
                                                 (std::numeric_limits<int>::max)()));
  }

  [[nodiscard]] TimePoint timestamp(std::string_view name) const {
    constexpr Milliseconds latest = std::chrono::years{250};
    return TimePoint{
        Milliseconds{detail::whole_number(system_attributes.find(name), name, 0, latest.count())}};
  }

  [[nodiscard]] broker::Note note() const {
    return broker::read_note(message_attributes.find(NOTE_ATTRIBUTE).value_or(""));
  }
};

/// How many bytes a note may have, in place of any that the message has now.
[[nodiscard]] inline std::size_t room_for_note(const Message& message, const QueueSettings& queue) {
  const Attributes& attributes = message.message_attributes;
  const std::optional<std::string_view> old = attributes.find(NOTE_ATTRIBUTE);
  const auto count = static_cast<std::size_t>(std::distance(attributes.begin(), attributes.end()));
  if (!old && count >= MAX_MESSAGE_ATTRIBUTES) return 0;
  constexpr std::size_t name_and_type = NOTE_ATTRIBUTE.size() + std::string_view{"String"}.size();
  const std::size_t limit = queue.max_message_size + old.value_or("").size();
  return limit - detail::lesser(limit, message.size + (old ? 0 : name_and_type));
}

[[nodiscard]] inline std::optional<std::string> idempotency_key(const Message& message) {
  const std::string_view key = message.message_attributes.find(KEY_ATTRIBUTE).value_or("");
  return key.empty() ? std::nullopt : std::optional<std::string>{key};
}

/// The call's history before this receive. SQS keeps no errors, so any earlier receive may have
/// taken effect. Ask the result for an `obstacle` before sending the call.
[[nodiscard]] inline Attempts attempts_before(const Message& message) {
  Attempts attempts{.count = message.receive_count() - 1};
  attempts.start(message.timestamp("ApproximateFirstReceiveTimestamp"));
  attempts.outcome_unknown = attempts.count > 0;

  // A redrive resets the count and the timestamps, but not the doubt that we noted.
  if (const Attempts noted = message.note().progress.attempts; noted.outcome_unknown) {
    attempts.outcome_unknown = true;
    attempts.key_first_used = noted.key_first_used;
  }
  return attempts;
}

/// This receive's failure, for a decider.
template <std::movable E>
[[nodiscard]] FailureRecord<E> failure_record(const Message& message, E error,
                                              const CallTerms& terms,
                                              TimePoint now = std::chrono::system_clock::now()) {
  return attempts_before(message).next_record(std::move(error), terms, now);
}

}  // namespace deadletter::sqs
