#pragma once

#include <deadletter/broker/note.hpp>
#include <deadletter/loop/attempts.hpp>
#include <deadletter/sqs/message.hpp>
#include <deadletter/sqs/queue_settings.hpp>

#include <algorithm>
#include <chrono>
#include <string>
#include <variant>

namespace deadletter::sqs {

/// Call ChangeMessageVisibility with this timeout.
struct ChangeVisibility {
  std::chrono::seconds timeout;
};

/// Send the body and its attributes to the dead-letter queue, and only then delete the message.
struct Park {
  Decision decision;
  /// The value for NOTE_ATTRIBUTE. Empty if SQS's limits leave no room for it.
  std::string note;
};

using Step = std::variant<ChangeVisibility, Park>;

/// What to do with a message, given the decision on its failure and the history that includes it.
/// Where SQS would next end the message by itself, it is parked now, so that its reason is kept.
[[nodiscard]] inline Step next_step(Decision decision, const Attempts& attempts,
                                    const CallTerms& terms, const Message& message,
                                    const QueueSettings& queue,
                                    TimePoint now = std::chrono::system_clock::now()) {
  using std::chrono::seconds;
  const auto park = [&](Reason reason) {
    decision.action = Action::dead_letter;
    decision.delay = {};
    decision.reason = reason;
    Attempts counted = attempts;
    counted.count = message.receive_count();
    return Park{decision, broker::letter_note(decision, counted, room_for_note(message, queue))};
  };
  if (decision.action == Action::dead_letter) return park(decision.reason);
  // A message's body cannot be changed.
  if (decision.reason == Reason::repair) return park(Reason::permanent_error);
  // The next receive could not tell this failure from a crash, and would park it without its error.
  if (terms.repeat == Repeat::unsafe) return park(Reason::outcome_unknown);
  if (queue.redrive && message.receive_count() >= queue.redrive->max_receive_count) {
    return park(Reason::queue_limit);
  }

  // The 12 hours run from the receive, and asking for more than is left is an error.
  const seconds left = MAX_VISIBILITY - std::chrono::minutes{1} -
                       std::chrono::ceil<seconds>(detail::age(message.received_at, now));
  const seconds timeout = (std::max)(
      std::chrono::ceil<seconds>(std::min<Milliseconds>(decision.delay, left)), seconds{0});
  const TimePoint expiry = message.timestamp("SentTimestamp") + queue.retention -
                           (std::min)(RETENTION_MARGIN, queue.retention / 4);
  if (now + timeout > expiry) return park(Reason::queue_limit);
  return ChangeVisibility{timeout};
}

}  // namespace deadletter::sqs
