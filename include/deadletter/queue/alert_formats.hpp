#pragma once

// Request bodies for the services that people get alerts through. POST each as application/json.

#include <deadletter/decision/scrub.hpp>
#include <deadletter/queue/alert.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>
#include <chrono>
#include <string>
#include <string_view>

namespace deadletter {

/// "2026-06-01T12:00:00.000Z"
[[nodiscard]] inline std::string format_time(TimePoint time) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{midnight};
  const std::chrono::hh_mm_ss clock{std::chrono::floor<Milliseconds>(time - midnight)};
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

namespace detail {

/// An error may quote bytes that are not UTF-8, and those become U+FFFD.
inline std::string ascii_text(const nlohmann::json& json) {
  return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace detail

/// The alert's own fields, for a receiver that you write.
[[nodiscard]] inline std::string json_body(const Alert& alert) {
  nlohmann::json json{{"id", alert.id},
                      {"kind", to_string(alert.kind)},
                      {"time", format_time(alert.time)},
                      {"tool", scrub(alert.tool)}};
  if (alert.kind != AlertKind::hold_ended) {
    json.update({{"class", alert.error_class.name()}, {"error", alert.error}});
  }
  if (!alert.task_id.empty()) json["task_id"] = alert.task_id;
  if (!alert.shape.empty()) json["shape"] = alert.shape;
  if (alert.count > 0) json.update({{"reason", to_string(alert.reason)}, {"count", alert.count}});
  return detail::ascii_text(json);
}

/// For Alertmanager's /api/v2/alerts. Alerts with the same labels are one alert there, so a shape's
/// letters share theirs, and the end of a hold resolves its start.
[[nodiscard]] inline std::string alertmanager_body(const Alert& alert) {
  constexpr std::array names{"DeadLetter", "ToolOutage", "ToolOutage", "HandlerStalled",
                             "CallsCancelled"};
  nlohmann::json json{{"labels",
                       {{"alertname", names[static_cast<std::size_t>(alert.kind)]},
                        {"service", "deadletter"},
                        {"tool", scrub(alert.tool)}}},
                      {"annotations", {{"summary", scrub(to_string(alert))}}}};
  if (!alert.task_id.empty()) json["annotations"]["task_id"] = alert.task_id;
  if (alert.kind == AlertKind::dead_letter) {
    json["labels"].update({{"shape", alert.shape},
                           {"class", alert.error_class.name()},
                           {"reason", to_string(alert.reason)}});
  } else if (alert.kind == AlertKind::hold_started || alert.kind == AlertKind::hold_ended) {
    // With no end, Alertmanager would call a hold resolved after a few minutes.
    const std::chrono::days lasts{alert.kind == AlertKind::hold_started ? 7 : 0};
    json.update(
        {{"startsAt", format_time(alert.time)}, {"endsAt", format_time(alert.time + lasts)}});
  }
  return detail::ascii_text(nlohmann::json::array({json}));
}

/// For a Slack incoming webhook. The text is shown as it is, so an error cannot mention anyone.
[[nodiscard]] inline std::string slack_body(std::string_view text) {
  constexpr std::string_view special = "&<>";
  constexpr std::array entities{"&amp;", "&lt;", "&gt;"};
  std::string escaped;
  for (const char c : scrub(text)) {
    const std::size_t index = special.find(c);
    escaped += index == detail::npos ? std::string_view{&c, 1} : entities[index];
  }
  return detail::ascii_text(
      {{"text", escaped}, {"mrkdwn", false}, {"unfurl_links", false}, {"unfurl_media", false}});
}

}  // namespace deadletter
