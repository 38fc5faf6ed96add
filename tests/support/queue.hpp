#pragma once

#include <deadletter/queue.hpp>

#include "examples/tools/support/open_store.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

#include <string>
#include <vector>

inline dl::ToolCall call_named(std::string task_id, dl::Repeat repeat = dl::Repeat::keyed,
                               std::string tool = "tool") {
  std::string arguments = nlohmann::json{{"id", task_id}}.dump();
  return {std::move(task_id), std::move(tool), std::move(arguments), repeat};
}

inline std::vector<dl::ToolCall> calls_named(const std::string& prefix, int count,
                                             dl::Repeat repeat = dl::Repeat::keyed,
                                             const std::string& tool = "tool") {
  std::vector<dl::ToolCall> calls;
  calls.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    calls.push_back(call_named(prefix + std::to_string(i), repeat, tool));
  }
  return calls;
}

inline dl::Outcome succeed(const dl::Delivery& /*call*/) { return dl::Outcome::success("ok"); }

inline dl::Handler fail_with(dl::Error error) {
  return [error = std::move(error)](const dl::Delivery&) { return dl::Outcome{error}; };
}

/// Gives up after `attempts`, without waiting in between.
inline dl::RetryDecider<> impatient(int attempts) {
  return dl::RetryDecider{dl::AttemptAndAgeDeadLetterPolicy{attempts, 0s},
                          dl::ExponentialBackoff{0s}};
}

inline std::vector<dl::Alert> take_alerts(dl::Store& store) {
  std::vector<dl::Alert> alerts;
  dl::Inbox{store}.deliver_alerts(
      [&](const dl::Alert& alert) { return alerts.push_back(alert), true; });
  return alerts;
}

/// Runs a worker until it goes out of scope.
inline std::jthread in_background(dl::Worker& worker) {
  return std::jthread{[&worker](const std::stop_token& stop) { worker.run(stop); }};
}
