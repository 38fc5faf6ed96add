#pragma once

#include <deadletter/broker/arrival.hpp>

#include <optional>
#include <stdexcept>
#include <string>

namespace consumer {

namespace dl = deadletter;

struct Message {
  std::string body;
  dl::broker::Arrival arrival;
  /// A key that came beside the body, and replaces the body's own.
  std::optional<std::string> idempotency_key{};
  /// Why it cannot be a call, if the broker can tell. `body` is then all that the message held.
  std::string fault{};
};

/// The broker has turned a message away, and the one in hand is still in hand.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A queue from which one message at a time is in hand: a batch would put calls in doubt that a
/// crash never reached. On trouble, each function throws std::runtime_error, and the broker later
/// delivers the message again.
class Broker {
 public:
  virtual ~Broker() = default;

  /// Waits briefly for a message.
  virtual std::optional<Message> receive() = 0;
  /// Stores a copy of the message to wait for the note's `wake` time, and then removes the message.
  /// It tries only once. If the message cannot wait, it returns the reason to park it.
  virtual std::optional<dl::Reason> put_back(const dl::broker::Note& note, dl::Repeat repeat) = 0;
  /// Stores a copy of the message as a letter. Returns once the broker has confirmed it.
  virtual void store_letter(const dl::Decision& decision, const dl::Attempts& attempts) = 0;
  virtual void remove() = 0;
  /// Whether no call is waiting, after a `receive` that found nothing.
  virtual bool is_empty() = 0;
};

}  // namespace consumer
