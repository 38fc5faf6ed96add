#pragma once

// `dlq stats` and `dlq poison`.

#include <deadletter/decision/format.hpp>
#include <deadletter/decision/scrub.hpp>
#include <deadletter/queue/store.hpp>

#include "examples/support/terminal.hpp"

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
  const auto listed = [&](const std::vector<dl::Hold>& holds) {
    Json list = Json::array();
    for (const auto& [key, since] : holds) {
      list.push_back(
          {{"tool", key}, {"since", dl::format_time(since)}, {"seconds", seconds(since)}});
    }
    return list;
  };
  Json paces = Json::array();
  for (const auto& [key, pace] : stats.paces) {
    paces.push_back({{"tool", key}, {"per_second", pace}});
  }
  fmt::print("{}\n", support::to_text({{"queued", stats.queued},
                                       {"running", stats.running},
                                       {"done", stats.done},
                                       {"dead", stats.dead},
                                       {"alerts", stats.alerts},
                                       {"oldest_queued_seconds", seconds(stats.oldest_queued)},
                                       {"oldest_letter_seconds", seconds(stats.oldest_letter)},
                                       {"holds", listed(stats.holds)},
                                       {"pauses", listed(stats.pauses)},
                                       {"paces", paces}}));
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
  for (const auto& [key, since] : stats.pauses) {
    fmt::print("Paused: {}, for {}\n", support::printable(key), oldest(since));
  }
  for (const auto& [key, pace] : stats.paces) {
    fmt::print("Paced: {}, at {:.3g} calls a second\n", support::printable(key), pace);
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
                                           {"first_at", dl::format_time(shape.first_time)},
                                           {"last_at", dl::format_time(shape.last_time)}}));
    } else {
      table.add({std::to_string(shape.count), shape.shape, shape.tool,
                 fmt::to_string(shape.error_class), dl::format_time(shape.last_time),
                 shortened(shape.error)});
    }
  }
  if (shapes.empty()) {
    return fmt::print(json ? stderr : stdout, "No call has been dead-lettered.\n");
  }
  if (!json) table.print();
}

}  // namespace dlq
