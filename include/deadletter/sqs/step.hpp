#pragma once

#include <deadletter/decision/scrub.hpp>
#include <deadletter/loop/attempts.hpp>
#include <deadletter/sqs/message.hpp>
#include <deadletter/sqs/queue_settings.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <variant>

namespace deadletter::detail {

/// In pure ASCII, because SQS refuses control characters and invalid UTF-8.
inline std::string sqs_note(const Decision& decision, const Attempts& attempts,
                            const sqs::Message& message) {
  const sqs::Attributes& attributes = message.message_attributes;
  const auto count = static_cast<std::size_t>(std::distance(attributes.begin(), attributes.end()));
  if (count >= sqs::MAX_MESSAGE_ATTRIBUTES && !attributes.find(sqs::NOTE_ATTRIBUTE)) return {};

  nlohmann::json note{{"reason", to_string(decision.reason)},
                      {"class", decision.error_class.name()},
                      {"attempts", message.receive_count()}};
  if (attempts.outcome_unknown) {
    note["in_doubt_since"] =
        to_ms(attempts.key_first_used.value_or(TimePoint{}).time_since_epoch()).count();
  }
  const std::string error = scrub(attempts.last_error());
  constexpr std::size_t overhead = sqs::NOTE_ATTRIBUTE.size() + std::string_view{"String"}.size();
  for (std::size_t size = (std::min)(error.size(), Attempts::MAX_ERROR_SIZE);; size /= 2) {
    note["error"] = clip(error, size);
    std::string text = note.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    if (message.size + overhead + text.size() <= sqs::MAX_MESSAGE_SIZE) return text;
    if (size == 0) return {};
  }
}

}  // namespace deadletter::detail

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
    return Park{decision, detail::sqs_note(decision, attempts, message)};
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
