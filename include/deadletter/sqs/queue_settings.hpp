#pragma once

// The settings by which SQS itself ends a message, and whether they leave a policy room.

#include <deadletter/broker/note.hpp>
#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/detail/require.hpp>
#include <deadletter/detail/wait/durations.hpp>
#include <deadletter/errors/headers.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter::detail {

/// SQS sends numbers as text.
inline std::int64_t whole_number(std::optional<std::string_view> text, std::string_view name,
                                 std::int64_t least, std::int64_t most) {
  if (!text) {
    throw std::invalid_argument{std::string{name} + " is missing: ask SQS for that attribute"};
  }
  const double number = parse_number(*text).value_or(-1);
  if (number >= static_cast<double>(least) && number <= static_cast<double>(most) &&
      text->find('.') == npos) {
    return static_cast<std::int64_t>(number);
  }
  throw std::invalid_argument{
      fmt::format("{} must be a whole number from {} to {}", name, least, most)};
}

}  // namespace deadletter::detail

namespace deadletter::sqs {

// SQS's own limits.
inline constexpr int MAX_RECEIVE_COUNT = 1000;
inline constexpr std::chrono::seconds MAX_DELAY = std::chrono::minutes{15};
inline constexpr std::chrono::seconds MAX_VISIBILITY = std::chrono::hours{12};
inline constexpr std::chrono::seconds MAX_RETENTION = std::chrono::days{14};
inline constexpr std::size_t MAX_MESSAGE_SIZE = std::size_t{1} << 20U;
inline constexpr std::size_t MAX_MESSAGE_ATTRIBUTES = 10;

/// A message is parked rather than left until this close to the end of its retention.
inline constexpr std::chrono::seconds RETENTION_MARGIN = std::chrono::hours{1};

/// Attributes by name, from any container of string pairs.
using Attributes = Headers;

struct RedrivePolicy {
  std::string dead_letter_target_arn{};
  /// A message is delivered this many times. The next receive moves it, unseen.
  int max_receive_count = 10;

  friend bool operator==(const RedrivePolicy&, const RedrivePolicy&) = default;
};

/// Reads the count as a number or as a string. Throws std::invalid_argument, naming the fault.
[[nodiscard]] inline RedrivePolicy parse_redrive_policy(std::string_view text) {
  const nlohmann::json json = detail::small_json(text);
  detail::require(json.is_object(), "RedrivePolicy must be a JSON object of at most 16 KiB");
  const auto arn = json.find("deadLetterTargetArn");
  detail::require(arn != json.end() && arn->is_string(),
                  "RedrivePolicy needs a deadLetterTargetArn");
  RedrivePolicy policy{arn->get<std::string>()};
  if (const auto count = json.find("maxReceiveCount"); count != json.end()) {
    const std::string digits = count->is_string()   ? count->get<std::string>()
                               : count->is_number() ? count->dump()
                                                    : "";
    policy.max_receive_count =
        static_cast<int>(detail::whole_number(digits, "maxReceiveCount", 1, MAX_RECEIVE_COUNT));
  }
  return policy;
}

/// The value for the queue's RedrivePolicy attribute.
[[nodiscard]] inline std::string to_string(const RedrivePolicy& policy) {
  detail::require(policy.max_receive_count >= 1 && policy.max_receive_count <= MAX_RECEIVE_COUNT,
                  "maxReceiveCount must be from 1 to 1000");
  return nlohmann::json{{"deadLetterTargetArn", policy.dead_letter_target_arn},
                        {"maxReceiveCount", policy.max_receive_count}}
      .dump();
}

struct QueueSettings {
  std::optional<RedrivePolicy> redrive{};
  std::chrono::seconds retention = std::chrono::days{4};
  /// The lower of the queue's limit and its dead-letter queue's.
  std::size_t max_message_size = MAX_MESSAGE_SIZE;
  bool fifo = false;
};

/// From the replies to GetQueueAttributes, for a queue and for its dead-letter queue.
[[nodiscard]] inline QueueSettings queue_settings(const Attributes& attributes,
                                                  const Attributes& dead_letter_attributes = {}) {
  constexpr std::string_view retention = "MessageRetentionPeriod";
  QueueSettings settings{.retention = std::chrono::seconds{detail::whole_number(
                             attributes.find(retention), retention, 1, MAX_RETENTION.count())}};
  if (const std::string_view policy = attributes.find("RedrivePolicy").value_or("");
      !policy.empty()) {
    settings.redrive = parse_redrive_policy(policy);
  }
  constexpr std::string_view size = "MaximumMessageSize";
  for (const auto limit : {attributes.find(size), dead_letter_attributes.find(size)}) {
    if (!limit) continue;
    settings.max_message_size =
        (std::min)(settings.max_message_size,
                   static_cast<std::size_t>(detail::whole_number(limit, size, 1, 1 << 30)));
  }
  settings.fifo = attributes.find("FifoQueue") == "true";
  return settings;
}

/// The least settings under which SQS acts only after the policy has had its say.
struct Backstop {
  int max_receive_count;
  std::chrono::seconds retention;
};

/// For the worst draws of jitter, and leaving aside servers' own waits. Nothing if the policy needs
/// more than SQS allows.
template <DeadLetterPolicy Policy, Backoff Delays>
[[nodiscard]] std::optional<Backstop> backstop(const Policy& policy, const Delays& backoff) {
  using std::chrono::seconds;
  const auto visibility = [&](int receives, double draw) {
    return std::chrono::ceil<seconds>(
        std::min<Milliseconds>(backoff(receives, draw), MAX_VISIBILITY));
  };
  const auto is_final = [&](int receives, seconds age) {
    constexpr TimePoint start{std::chrono::days{1}};
    return static_cast<bool>(
        policy.should_dead_letter(receives, start, start + age, error_class::transient));
  };
  // The shortest delays need the most receives. The first may be none at all, after a
  // disconnection.
  int most_receives = 1;
  for (seconds age{}; !is_final(most_receives, age); ++most_receives) {
    if (most_receives == MAX_RECEIVE_COUNT) return std::nullopt;
    if (most_receives > 1) age += visibility(most_receives, 0);
  }
  // The longest need the most time, and luck can add one whole delay to them.
  constexpr double longest = 1 - 0x1p-53;
  seconds age{};
  for (int receives = 1; !is_final(receives, age) && receives < most_receives; ++receives) {
    age += visibility(receives, longest);
  }
  const seconds retention = age + visibility(most_receives, longest) + RETENTION_MARGIN;
  if (retention > MAX_RETENTION) return std::nullopt;
  return Backstop{most_receives, retention};
}

/// Each way in which the queue's settings would end a message before the policy does, as a
/// sentence.
template <DeadLetterPolicy Policy, Backoff Delays>
[[nodiscard]] std::vector<std::string> conflicts(const QueueSettings& queue, const Policy& policy,
                                                 const Delays& backoff) {
  const std::optional<Backstop> needed = backstop(policy, backoff);
  if (!needed) {
    return {
        "the policy needs more than SQS's 1000 receives or 14 days: lengthen the backoff, or "
        "shorten the age"};
  }
  std::vector<std::string> found;
  if (queue.redrive && queue.redrive->max_receive_count < needed->max_receive_count) {
    found.push_back(
        fmt::format("maxReceiveCount is {}, so an outage can park good messages before the policy "
                    "would: raise it to {}",
                    queue.redrive->max_receive_count, needed->max_receive_count));
  }
  if (queue.retention < needed->retention) {
    found.push_back(
        fmt::format("MessageRetentionPeriod is {} s, so messages can expire before the policy "
                    "would park them: raise it to {} s",
                    queue.retention.count(), needed->retention.count()));
  }
  return found;
}

}  // namespace deadletter::sqs
