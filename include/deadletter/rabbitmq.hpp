#pragma once

// Calls on RabbitMQ's quorum queues. Pure functions, with no AMQP dependency. Needs nlohmann/json.

#include <deadletter/broker/arrival.hpp>
#include <deadletter/deadletter.hpp>

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace deadletter::rabbitmq {

/// What basic.get says about a message.
struct Message {
  /// Its header `broker::NOTE_NAME`, if it has one.
  std::string note{};
  bool redelivered = false;
};

[[nodiscard]] inline broker::Arrival arrival(const Message& message,
                                             TimePoint now = std::chrono::system_clock::now()) {
  return broker::arrival(broker::read_note(message.note), message.redelivered, std::nullopt, now);
}

/// A copy waits in a plain queue that consumers sweep once a period, and moves to shorter periods
/// as its time nears. A TTL with a dead-letter exchange would be less work, but RabbitMQ's own move
/// can either lose a message or double it, and nothing would mark the double.
inline constexpr std::array WAIT_PERIODS{Milliseconds{250},    Milliseconds{1'000},
                                         Milliseconds{4'000},  Milliseconds{16'000},
                                         Milliseconds{64'000}, Milliseconds{256'000}};

/// The longest period that cannot make a copy late, or else the shortest.
[[nodiscard]] constexpr Milliseconds wait_period(Milliseconds delay) noexcept {
  Milliseconds chosen = WAIT_PERIODS.front();
  for (const Milliseconds period : WAIT_PERIODS) chosen = period <= delay ? period : chosen;
  return chosen;
}

[[nodiscard]] inline std::string wait_queue(std::string_view queue, Milliseconds period) {
  return fmt::format("{}.wait.{}ms", queue, period.count());
}

[[nodiscard]] inline std::string dead_letter_queue(std::string_view queue) {
  return fmt::format("{}.dead", queue);
}

/// Whether a copy or a letter keeps this header. CC and BCC would route it to more queues.
[[nodiscard]] constexpr bool is_copied(std::string_view header) noexcept {
  return header != broker::NOTE_NAME && header != "CC" && header != "BCC" &&
         header != "x-delivery-count" && header != "x-acquired-count";
}

}  // namespace deadletter::rabbitmq
