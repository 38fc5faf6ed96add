#pragma once

// Waiting as a copy with a note. Unlike a visibility timeout, that keeps the call's history, uses
// up no receives, and blocks no FIFO group.

#include <deadletter/broker/arrival.hpp>
#include <deadletter/sqs/message.hpp>
#include <deadletter/sqs/queue_settings.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace deadletter::detail {

/// The time until a note's `wake`, within `limit` and well within the queue's retention.
inline std::chrono::seconds sqs_wait(const broker::Note& note, const sqs::QueueSettings& queue,
                                     std::chrono::seconds limit, TimePoint now) {
  return (std::min)(
      {std::chrono::ceil<std::chrono::seconds>(age(now, note.wake)), limit, queue.retention / 2});
}

}  // namespace deadletter::detail

namespace deadletter::sqs {

/// A FIFO queue cannot delay one message, so a copy's first receive serves only to hide it. If this
/// is that receive, call ChangeMessageVisibility with the result, and do nothing else.
[[nodiscard]] inline std::optional<std::chrono::seconds> hide_first(const Message& message,
                                                                    const QueueSettings& queue) {
  if (!queue.fifo || message.receive_count() > 1) return std::nullopt;
  const broker::Note note = message.note();
  if (!note.progress.due) return std::nullopt;
  return detail::sqs_wait(note, queue, MAX_VISIBILITY / 2, message.received_at);
}

/// Without room for a note, every earlier receive counts as an attempt: follow `next_step`.
[[nodiscard]] inline broker::Arrival arrival(const Message& message, const QueueSettings& queue) {
  if (room_for_note(message, queue) < broker::MIN_NOTE_SIZE) {
    return {.note = {{attempts_before(message)}}, .has_room_for_note = false};
  }
  broker::Note note = message.note();
  const int receives_expected = queue.fifo && note.progress.due ? 2 : 1;
  return broker::arrival(std::move(note), message.receive_count() > receives_expected,
                         message.timestamp("ApproximateFirstReceiveTimestamp"),
                         message.received_at);
}

/// Send the body and its attributes to the same queue, and only then delete the message. Do not let
/// the client repeat that send. On a FIFO queue, give the copy a message group of its own.
struct Copy {
  /// The value for NOTE_ATTRIBUTE.
  std::string note;
  /// For DelaySeconds, which a FIFO queue does not take.
  std::chrono::seconds delay;
};

/// Nothing if the message has no room for a note.
[[nodiscard]] inline std::optional<Copy> copy_of(const Message& message, const broker::Note& note,
                                                 const QueueSettings& queue,
                                                 TimePoint now = std::chrono::system_clock::now()) {
  const std::size_t room = room_for_note(message, queue);
  if (room < broker::MIN_NOTE_SIZE) return std::nullopt;
  return Copy{broker::retry_note(note, room), detail::sqs_wait(note, queue, MAX_DELAY, now)};
}

}  // namespace deadletter::sqs
