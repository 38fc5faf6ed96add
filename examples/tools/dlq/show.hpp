#pragma once

#include <deadletter/queue/inbox.hpp>

#include "examples/support/terminal.hpp"
#include "examples/tools/dlq/stats.hpp"

#include <string>
#include <string_view>

namespace dlq {

/// Copies JSON onto one ASCII line. Going through a tree would round long numbers.
inline std::string on_one_line(std::string_view json) {
  std::string line;
  bool in_string = false;
  for (std::size_t i = 0, size = 1; i < json.size(); i += size) {
    const auto is_plain = [&](std::size_t at) {
      return static_cast<unsigned char>(json[at]) < 0x7F;
    };
    size = json[i] == '\\' ? 2 : 1;
    if (!is_plain(i)) {
      while (!is_plain(i + size)) ++size;
      const std::string escaped = support::to_text(json.substr(i, size));
      line.append(escaped, 1, escaped.size() - 2);
    } else if (in_string || json[i] > ' ') {
      line += json.substr(i, size);
      in_string = in_string != (json[i] == '"');
    }
  }
  return line;
}

inline Json time_or_null(std::optional<dl::TimePoint> time) {
  return time ? Json(dl::format_time(*time)) : Json();
}

inline std::string why(const dl::Waiting& waiting) {
  const std::string until = waiting.until ? dl::format_time(*waiting.until) : "";
  const std::string also = waiting.until ? "; it is also backing off until " + until : "";
  switch (waiting.cause) {
    case dl::Waiting::Cause::pause:
      return fmt::format("{0} is paused, until `dlq resume {0}`{1}", waiting.key, also);
    case dl::Waiting::Cause::hold:
      return fmt::format("{} is held in an outage, until a probe succeeds{}", waiting.key, also);
    case dl::Waiting::Cause::backoff: return "it failed, and is backing off until " + until;
    case dl::Waiting::Cause::pace:
      return fmt::format("it is due, and in line under the rate limit of {}", waiting.key);
    default: return "it is due, and in line until a worker has a thread free";
  }
}

/// One call, whole, with its credentials masked unless `reveal` is set.
struct Show {
  const dl::CallRecord& record;
  /// What a replay would answer now.
  dl::Verdict replay;
  /// Only for a queued call.
  std::optional<dl::Waiting> waiting;
  bool reveal;

  [[nodiscard]] std::string masked(std::string_view text) const {
    return reveal ? std::string{text} : dl::scrub(text);
  }
  [[nodiscard]] bool dead() const { return record.state == dl::State::dead; }

  /// JSON text as a JSON value, and any other text as a string.
  [[nodiscard]] std::string embedded(std::string_view payload) const {
    const std::string text = masked(payload);
    return support::is_json(text) ? on_one_line(support::tidy(text)) : support::to_text(text);
  }

  void print_json() const {
    const auto& [call, state, history, result, shape, queued_at, time, ref] = record;
    Json attempts = Json::array();
    for (const dl::FailedAttempt& failure : history.attempts.errors) {
      attempts.push_back({{"n", failure.n},
                          {"time", dl::format_time(failure.time)},
                          {"class", failure.error_class.name()},
                          {"error", failure.error},
                          {"outcome_unknown", failure.outcome_unknown}});
    }
    Json json{{"task_id", call.task_id},
              {"tool", call.tool},
              {"state", to_string(state)},
              {"repeat", to_string(call.repeat.value)},
              {"gate", call.gate},
              {"deadline", time_or_null(call.deadline)},
              {"traceparent", call.traceparent.empty() ? Json() : Json(call.traceparent)},
              {"waiting", nullptr},
              {"idempotency_key", call.idempotency_key},
              {"queued_at", dl::format_time(queued_at)},
              {"replays", history.replays},
              {"attempts", attempts},
              {"outcome_unknown", history.attempts.outcome_unknown},
              {"age_slowed", history.attempts.age_slowed},
              {"dead_lettered_at", nullptr}};
    if (dead()) {
      json.update({{"dead_lettered_at", dl::format_time(time)},
                   {"reason", to_string(history.reason)},
                   {"class", history.error_class.name()},
                   {"shape", shape},
                   {"replay_safe", static_cast<bool>(replay)}});
    }
    if (waiting) {
      json["waiting"] = {{"cause", to_string(waiting->cause)},
                         {"until", time_or_null(waiting->until)},
                         {"why", why(*waiting)}};
    }
    std::string earlier;
    for (const std::string& arguments : history.earlier_arguments) {
      earlier.append(earlier.empty() ? "" : ",").append(embedded(arguments));
    }
    std::string text = support::to_text(json);
    text.pop_back();
    fmt::print(R"({},"arguments":{},"earlier_arguments":[{}],"messages":{},"result":{}}})"
               "\n",
               text, embedded(call.arguments), earlier,
               call.messages.empty() ? "null" : embedded(call.messages),
               state == dl::State::done ? embedded(result) : "null");
  }

  void print_for_people(dl::TimePoint now) const {
    const auto& [call, state, history, result, shape, queued_at, time, ref] = record;
    const auto field = [](std::string_view name, std::string_view text) {
      fmt::print("{:<10} {}\n", name, support::printable(text));
    };
    const auto payload = [&](std::string_view name, std::string_view whole) {
      // The end of a long turn is what led to the call.
      constexpr std::size_t shown = 2000;
      const std::string text = masked(whole);
      if (text.size() <= shown) return field(name, text);
      field(name,
            fmt::format("{} ... {} ({} bytes; --json prints them all)", text.substr(0, shown / 4),
                        text.substr(text.size() - shown * 3 / 4), text.size()));
    };
    field("Call", fmt::format("{} to {} ({})", call.task_id, call.tool, call.repeat.value));
    if (dead()) {
      field("State",
            fmt::format("dead for {}: {} ({}), shape {}", dl::format_duration(age(time, now)),
                        history.reason, history.error_class, shape));
      field("Replay", replay ? replay_advice() : "NOT SAFE: " + replay.refusal);
    } else {
      field("State", to_string(state));
    }
    if (waiting) field("Waiting", why(*waiting));
    if (const dl::Attempts& tries = history.attempts;
        state == dl::State::queued && tries.first_seen) {
      field("Age",
            fmt::format("{} counts towards parking it{}",
                        dl::format_duration(age(*tries.first_seen + tries.held, time)),
                        tries.age_slowed ? "; it is slowed, because the tool looks down" : ""));
    }
    field("Gate", call.gate);
    field("Deadline", call.deadline ? dl::format_time(*call.deadline) : "none");
    if (!call.traceparent.empty()) field("Trace", call.traceparent);
    field("Key", call.idempotency_key);
    payload("Arguments", call.arguments);
    for (const std::string& arguments : history.earlier_arguments) payload("Earlier", arguments);
    if (!call.messages.empty()) payload("Messages", call.messages);
    if (state == dl::State::done) payload("Result", result);
    if (!history.attempts.errors.empty()) print_attempts();
  }

  [[nodiscard]] std::string replay_advice() const {
    if (record.call.repeat == dl::Repeat::safe) return "safe: the tool may be repeated";
    if (!record.history.attempts.outcome_unknown) return "safe: no attempt took effect";
    const dl::TimePoint expiry =
        record.history.attempts.key_trusted_until(record.call.key_lifetime);
    return "safe with the same arguments until " + dl::format_time(expiry) +
           ", shortly before its key expires";
  }

  void print_attempts() const {
    support::Table table{{"ATTEMPT", "TIME", "CLASS", "EFFECT", "ERROR"}};
    int previous = 0;
    for (const dl::FailedAttempt& failure : record.history.attempts.errors) {
      if (std::exchange(previous, failure.n) + 1 != failure.n) table.add({"..."});
      table.add({std::to_string(failure.n), dl::format_time(failure.time),
                 fmt::to_string(failure.error_class), failure.outcome_unknown ? "unknown" : "none",
                 failure.error});
    }
    fmt::print("\n");
    table.print();
  }
};

inline void show(dl::Store& store, const std::string& task_id, bool reveal, bool json) {
  const dl::Queue queue{store};
  const std::optional<dl::CallRecord> record = queue.find(task_id);
  if (!record) throw std::runtime_error{task_id + ": there is no such call"};
  const Show view{
      *record, dl::Inbox{store}.replay(task_id, {.dry_run = true}),
      record->state == dl::State::queued ? std::optional{queue.why_waiting(*record)} : std::nullopt,
      reveal};
  json ? view.print_json() : view.print_for_people(store.now());
}

}  // namespace dlq
