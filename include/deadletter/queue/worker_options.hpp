#pragma once

// What a worker is given, and what it gives its handler.

#include <deadletter/loop/outage_gate.hpp>
#include <deadletter/loop/result.hpp>
#include <deadletter/queue/alert.hpp>
#include <deadletter/queue/tool_call.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace deadletter {

/// One attempt at one call. It is valid while the handler runs.
struct Delivery {
  const std::string& task_id;
  const std::string& tool;
  const std::string& arguments;
  const std::string& idempotency_key;
  /// From 1, and from 1 again after a replay.
  int attempt;
  std::optional<TimePoint> deadline;
  /// True once the call may be another worker's. Nothing that this attempt returns will be
  /// recorded, so a long handler should check it and stop.
  std::function<bool()> lease_lost;
};

/// `Outcome::success(result)`, or any built-in error.
using Outcome = Result<std::string>;
using Handler = std::function<Outcome(const Delivery&)>;

struct WorkerOptions {
  /// How many calls run at once. With more than one, the handler must be thread-safe.
  int threads = 1;
  /// How long after a worker dies its calls are taken up by another. It renews while a handler
  /// runs.
  Milliseconds lease = std::chrono::seconds{30};
  /// The handler's own limit on a request, if it has one. A keyed call that is in doubt is sent
  /// again only while its key has this long to live.
  Milliseconds timeout{};
  /// How long a done call, and so the memory of its task id, is kept.
  Milliseconds keep_done = std::chrono::days{7};
  /// Empty turns the outage gate off.
  std::optional<GateOptions> gate = GateOptions{};
  /// Asks for new arguments, once, after an `invalid_request`. It may decline.
  std::function<std::optional<std::string>(const ToolCall&, std::string_view error)> repair{};
  /// Delivers an alert, on a thread of its own, and returns whether it did.
  std::function<bool(const Alert&)> on_alert{};
  /// Is told of trouble that the worker is riding out, such as a locked or unreachable store.
  std::function<void(std::string_view)> on_trouble{};
};

}  // namespace deadletter
