#pragma once

#include <deadletter/decision/format.hpp>
#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/sqs/queue_settings.hpp>
#include <deadletter/sqs/step.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace deadletter::sqs {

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
