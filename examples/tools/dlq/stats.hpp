#pragma once

// `dlq stats` and `dlq poison`.

#include <deadletter/decision/format.hpp>
#include <deadletter/decision/scrub.hpp>
#include <deadletter/queue/store.hpp>

#include "examples/support/terminal.hpp"
#include "examples/tools/support/timestamp.hpp"

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace dlq {

namespace dl = deadletter;
using support::Json;
using support::shortened;

inline dl::Milliseconds age(dl::TimePoint since, dl::TimePoint now) {
  return std::chrono::floor<dl::Milliseconds>(std::max(since, now) - since);
}

inline double seconds_since(std::optional<dl::TimePoint> since, dl::TimePoint now) {
  return std::chrono::duration<double>{age(since.value_or(now), now)}.count();
}

inline void print_stats_json(const dl::Stats& stats) {
  const auto seconds = [&](std::optional<dl::TimePoint> since) {
    return since ? Json(seconds_since(since, stats.now)) : Json();
  };
  Json holds = Json::array();
  for (const dl::Hold& hold : stats.holds) {
    holds.push_back({{"tool", hold.gate},
                     {"since", support::timestamp(hold.since)},
                     {"seconds", seconds(hold.since)}});
  }
  fmt::print("{}\n", support::to_text({{"queued", stats.queued},
                                       {"running", stats.running},
                                       {"done", stats.done},
                                       {"dead", stats.dead},
                                       {"alerts", stats.alerts},
                                       {"oldest_queued_seconds", seconds(stats.oldest_queued)},
                                       {"oldest_letter_seconds", seconds(stats.oldest_letter)},
                                       {"holds", holds}}));
}

inline void print_stats_table(const dl::Stats& stats) {
  const auto oldest = [&](std::optional<dl::TimePoint> since) {
    return since ? dl::format_duration(age(*since, stats.now)) : "-";
  };
  support::Table table{{"STATE", "CALLS", "OLDEST"}};
  table.add({"queued", std::to_string(stats.queued), oldest(stats.oldest_queued)});
  table.add({"running", std::to_string(stats.running), "-"});
  table.add({"done", std::to_string(stats.done), "-"});
  table.add({"dead", std::to_string(stats.dead), oldest(stats.oldest_letter)});
  table.print();
  if (stats.alerts > 0) fmt::print("Alerts not yet delivered: {}\n", stats.alerts);
  for (const dl::Hold& hold : stats.holds) {
    fmt::print("Outage: calls to {} have been held for {}\n", support::printable(hold.gate),
               oldest(hold.since));
  }
}

inline void print_stats_prometheus(const dl::Stats& stats) {
  const auto gauge = [](std::string_view name, std::string_view help) {
    fmt::print("# HELP deadletter_{0} {1}\n# TYPE deadletter_{0} gauge\n", name, help);
  };
  gauge("calls", "Calls in each state.");
  for (const auto& [state, count] : {std::pair{"queued", stats.queued},
                                     {"running", stats.running},
                                     {"done", stats.done},
                                     {"dead", stats.dead}}) {
    fmt::print("deadletter_calls{{state=\"{}\"}} {}\n", state, count);
  }
  gauge("oldest_seconds", "Age of the oldest waiting call and of the oldest letter.");
  fmt::print("deadletter_oldest_seconds{{state=\"queued\"}} {}\n",
             seconds_since(stats.oldest_queued, stats.now));
  fmt::print("deadletter_oldest_seconds{{state=\"dead\"}} {}\n",
             seconds_since(stats.oldest_letter, stats.now));
  gauge("alerts", "Alerts not yet delivered.");
  fmt::print("deadletter_alerts {}\n", stats.alerts);
  gauge("hold_seconds", "How long each outage gate has been holding.");
  for (const dl::Hold& hold : stats.holds) {
    fmt::print("deadletter_hold_seconds{{tool={:?}}} {}\n", support::printable(hold.gate),
               seconds_since(hold.since, stats.now));
  }
}

inline void print_poison(const std::vector<dl::ShapeCount>& shapes, bool json) {
  support::Table table{{"COUNT", "SHAPE", "TOOL", "CLASS", "LAST", "ERROR"}};
  for (const dl::ShapeCount& shape : shapes) {
    if (json) {
      fmt::print("{}\n", support::to_text({{"shape", shape.shape},
                                           {"tool", shape.tool},
                                           {"count", shape.count},
                                           {"class", shape.error_class.name()},
                                           {"error", shape.error},
                                           {"first_at", support::timestamp(shape.first_time)},
                                           {"last_at", support::timestamp(shape.last_time)}}));
    } else {
      table.add({std::to_string(shape.count), shape.shape, shape.tool,
                 fmt::to_string(shape.error_class), support::timestamp(shape.last_time),
                 shortened(shape.error)});
    }
  }
  if (!json) table.print();
}

}  // namespace dlq
