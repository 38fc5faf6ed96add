#pragma once

#include <deadletter/detail/require.hpp>
#include <deadletter/detail/wait/durations.hpp>
#include <deadletter/errors/headers.hpp>

#include <nlohmann/json.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace deadletter::sqs {

// SQS's own limits.
inline constexpr int MAX_RECEIVE_COUNT = 1000;
inline constexpr std::chrono::seconds MAX_VISIBILITY = std::chrono::hours{12};
inline constexpr std::chrono::seconds MAX_RETENTION = std::chrono::days{14};
inline constexpr std::size_t MAX_MESSAGE_SIZE = std::size_t{1} << 20U;
inline constexpr std::size_t MAX_MESSAGE_ATTRIBUTES = 10;

/// Attributes by name, from any container of string pairs.
using Attributes = Headers;

}  // namespace deadletter::sqs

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
  throw std::invalid_argument{std::string{name} + " must be a whole number from " +
                              std::to_string(least) + " to " + std::to_string(most)};
}

/// A small, flat JSON object, or a discarded value.
inline nlohmann::json small_object(std::string_view text) {
  constexpr std::size_t max_size = 16384;
  nlohmann::json json = nlohmann::json::parse(text.size() <= max_size ? text : "", nullptr, false);
  return json.is_object() ? json : nlohmann::json(nlohmann::json::value_t::discarded);
}

}  // namespace deadletter::detail

namespace deadletter::sqs {

struct RedrivePolicy {
  std::string dead_letter_target_arn{};
  /// A message is delivered this many times. The next receive moves it, unseen.
  int max_receive_count = 10;

  friend bool operator==(const RedrivePolicy&, const RedrivePolicy&) = default;
};

/// Reads the count as a number or as a string. Throws std::invalid_argument, naming the fault.
[[nodiscard]] inline RedrivePolicy parse_redrive_policy(std::string_view text) {
  const nlohmann::json json = detail::small_object(text);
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

/// The two ways in which SQS ends a message by itself.
struct QueueSettings {
  std::optional<RedrivePolicy> redrive{};
  std::chrono::seconds retention = std::chrono::days{4};
};

/// From the reply to GetQueueAttributes.
[[nodiscard]] inline QueueSettings queue_settings(const Attributes& attributes) {
  constexpr std::string_view retention = "MessageRetentionPeriod";
  QueueSettings settings{.retention = std::chrono::seconds{detail::whole_number(
                             attributes.find(retention), retention, 1, MAX_RETENTION.count())}};
  if (const std::string_view policy = attributes.find("RedrivePolicy").value_or("");
      !policy.empty()) {
    settings.redrive = parse_redrive_policy(policy);
  }
  return settings;
}

}  // namespace deadletter::sqs
