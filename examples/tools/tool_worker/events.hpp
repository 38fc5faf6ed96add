#pragma once

// What the worker writes to its log.

#include "examples/tools/support/log.hpp"

#include <deadletter/queue.hpp>

#include <string>

namespace worker {

namespace dl = deadletter;

inline void log_failure(const support::Log& log, const dl::ToolCall& call,
                        const dl::Attempts& attempts, const dl::Decision& decision) {
  const bool slowed = attempts.age_slowed && decision.action != dl::Action::dead_letter;
  const std::string error = support::shortened(attempts.last_error(), 200);
  log.write("failure",
            fmt::format("{} to {}, attempt {}: {} -> {}{}", call.task_id, call.tool, attempts.count,
                        error, decision,
                        slowed ? "; its age is slowed, because the tool looks down" : ""),
            {{"task_id", call.task_id},
             {"tool", call.tool},
             {"attempt", attempts.count},
             {"class", decision.error_class.name()},
             {"error", error},
             {"action", to_string(decision.action)},
             {"delay_ms", decision.delay.count()}});
}

inline void log_event(const support::Log& log, dl::Alert alert) {
  alert.error = support::shortened(alert.error, 200);
  support::Json fields{{"tool", alert.tool}};
  if (!alert.task_id.empty()) fields["task_id"] = alert.task_id;
  if (alert.kind == dl::AlertKind::dead_letter) {
    fields.update({{"class", alert.error_class.name()},
                   {"reason", to_string(alert.reason)},
                   {"shape", alert.shape}});
  }
  log.write(to_string(alert.kind), to_string(alert), fields);
}

inline void log_stats(const support::Log& log, const dl::Stats& stats) {
  std::string line = fmt::format("{} queued, {} running, {} done, {} dead", stats.queued,
                                 stats.running, stats.done, stats.dead);
  const auto add = [&](std::string_view what, const std::vector<dl::Hold>& keys) {
    if (keys.empty()) return;
    line += fmt::format("; {} {}", what, keys[0].gate);
    if (keys.size() > 1) line += fmt::format(" and {} more", keys.size() - 1);
  };
  add("holding", stats.holds);
  add("paused", stats.pauses);
  log.write("stats", line,
            {{"queued", stats.queued},
             {"running", stats.running},
             {"done", stats.done},
             {"dead", stats.dead}});
}

}  // namespace worker
