#pragma once

// `dlq stats --prometheus`.

#include "examples/tools/dlq/stats.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace dlq {

class Gauge {
 public:
  Gauge(std::string_view name, std::string_view help) : name_(name) {
    fmt::print("# HELP deadletter_{0} {1}\n# TYPE deadletter_{0} gauge\n", name, help);
  }

  void set(std::string_view labels, double value) const {
    fmt::print("deadletter_{}{} {}\n", name_, labels.empty() ? "" : fmt::format("{{{}}}", labels),
               value);
  }

 private:
  std::string_view name_;
};

/// A model may have made the name up. Once it is printable, only " and \ need escaping.
inline std::string tool_label(std::string_view tool) {
  std::string label = "tool=\"";
  for (const char c : support::printable(tool)) {
    label.append(c == '"' || c == '\\' ? "\\" : "") += c;
  }
  return label + '"';
}

inline void print_metrics(const dl::Stats& stats, const std::vector<dl::ToolCount>& tools) {
  const auto of = [](dl::State state) { return fmt::format("state=\"{}\"", state); };
  using enum dl::State;
  const Gauge calls{"calls", "Calls in each state."};
  for (const auto& [state, count] : {std::pair{queued, stats.queued},
                                     {running, stats.running},
                                     {done, stats.done},
                                     {dead, stats.dead}}) {
    calls.set(of(state), static_cast<double>(count));
  }
  const Gauge oldest{"oldest_seconds", "Age of the oldest waiting call and of the oldest letter."};
  oldest.set(of(queued), seconds_since(stats.oldest_queued, stats.now));
  oldest.set(of(dead), seconds_since(stats.oldest_letter, stats.now));
  Gauge{"alerts", "Alerts not yet delivered."}.set("", static_cast<double>(stats.alerts));

  const Gauge depth{"tool_calls", "Each tool's calls that are queued, running or dead."};
  for (const dl::ToolCount& each : tools) {
    depth.set(tool_label(each.tool) + ',' + of(each.state), static_cast<double>(each.count));
  }
  const Gauge age{"tool_oldest_seconds", "Age of the oldest of those calls."};
  for (const dl::ToolCount& each : tools) {
    age.set(tool_label(each.tool) + ',' + of(each.state), seconds_since(each.oldest, stats.now));
  }
  const Gauge held{"hold_seconds", "How long each outage gate has been holding."};
  for (const auto& [key, since] : stats.holds) {
    held.set(tool_label(key), seconds_since(since, stats.now));
  }
  const Gauge paused{"pause_seconds", "How long each tool or gate key has been paused."};
  for (const auto& [key, since] : stats.pauses) {
    paused.set(tool_label(key), seconds_since(since, stats.now));
  }
  const Gauge paced{"pace_per_second", "The rate limit that the workers keep to, all together."};
  for (const auto& [key, pace] : stats.paces) paced.set(tool_label(key), pace);
}

}  // namespace dlq
