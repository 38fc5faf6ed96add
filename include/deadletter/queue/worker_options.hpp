#pragma once

// What a worker is given, and what it gives its handler.

#include <deadletter/detail/thrown.hpp>
#include <deadletter/loop/outage_gate.hpp>
#include <deadletter/loop/result.hpp>
#include <deadletter/queue/alert.hpp>
#include <deadletter/queue/tool_call.hpp>

#include <chrono>
#include <functional>
#include <map>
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
  /// True once the call is another worker's, or the handler is past its time limit. A long handler
  /// should check it, and stop.
  std::function<bool()> lease_lost;
  /// Empty unless the call was given one.
  const std::string& traceparent;
  /// Where `report_headers` puts them.
  Headers* reported = nullptr;
  /// Names this attempt to `Dispatcher::finish`.
  std::int64_t ticket = 0;

  /// Passes a success's headers to the gate, which keeps within the allowance that they state.
  void report_headers(Headers headers) const {
    if (reported != nullptr) *reported = std::move(headers);
  }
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
  AlertSink on_alert{};
  /// Is told of trouble that the worker is riding out, such as a locked or unreachable store.
  std::function<void(std::string_view)> on_trouble{};
  /// Is told of each failed attempt and what follows it, on the handler's thread.
  std::function<void(const ToolCall&, const Attempts&, const Decision&)> on_failure{};
  /// A handler that runs this long is told to stop, and an alert is raised. If it has not returned
  /// a lease later, its call is parked.
  Milliseconds time_limit = std::chrono::hours{1};
  /// Options for particular gate keys, in place of `gate`.
  std::map<std::string, GateOptions, std::less<>> gates{};
  /// Says whether a held gate key's tool is up, on a thread of its own, so that no call need probe.
  std::function<bool(std::string_view gate_key)> health_check{};
  /// Is told of each letter, hold and stall that this worker records, for a log. The alert has no
  /// `id` or `count` yet.
  std::function<void(const Alert&)> on_event{};
};

namespace detail {

inline void validate(const WorkerOptions& options) {
  require(options.threads >= 1 && options.threads <= 4096,
          "worker: threads must be from 1 to 4096");
  require(options.lease >= Milliseconds{50} && options.lease <= std::chrono::hours{24},
          "worker: lease must be from 50 ms to 24 h");
  require(options.timeout.count() >= 0 && options.timeout <= std::chrono::years{1},
          "worker: timeout must be from 0 to a year");
  require(options.time_limit.count() > 0, "worker: time_limit must be positive");
  require(options.keep_done.count() >= 0, "worker: keep_done must not be negative");
  if (options.gate) validate(*options.gate);
  for (const auto& [key, gate] : options.gates) validate(gate);
}

inline void report(const WorkerOptions& options, std::string_view trouble) noexcept try {
  if (options.on_trouble) options.on_trouble(trouble);
} catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
}

/// Reports the exception that is being handled, and returns the report.
inline std::string report_exception(const WorkerOptions& options, std::string_view source) {
  std::string trouble = scrubbed_clip(
      fmt::format("{}: {}", source, to_string(Thrown{std::current_exception()})), 512);
  report(options, trouble);
  return trouble;
}

/// Calls one of the options' listeners, if it is set. Its exception must not stop the worker.
template <class... Arguments>
void notify(const WorkerOptions& options, std::string_view name,
            const std::function<void(const Arguments&...)>& listener,
            const Arguments&... arguments) try {
  if (listener) listener(arguments...);
} catch (...) {
  report_exception(options, name);
}

}  // namespace detail

}  // namespace deadletter
