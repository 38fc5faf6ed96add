#pragma once

// A broker keeps nothing about a message but a count of its deliveries. So a call that must wait
// is stored again as a copy, and its history travels with the copy as JSON: the note.

#include <deadletter/decision/scrub.hpp>
#include <deadletter/loop/call.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace deadletter::broker {

/// The attribute, header or field that holds the note.
inline constexpr std::string_view NOTE_NAME = "deadletter";
/// Any note can be shortened to this.
inline constexpr std::size_t MIN_NOTE_SIZE = 640;
inline constexpr std::size_t MAX_NOTE_SIZE = 16384;

struct Note {
  /// Has a `due` time only if the message is a copy that was put back to wait.
  CallProgress progress{};
  /// How many consumers have been lost with the call in hand since its last finished attempt.
  int crashes = 0;
  /// When the copy should next be delivered. An earlier delivery does no harm.
  TimePoint wake{};

  /// Records that the call may have been sent, at some time after its message was `stored`.
  void doubt(std::string why, TimePoint stored, TimePoint now) {
    Attempts& attempts = progress.attempts;
    if (!attempts.key_first_used) attempts.key_first_used = progress.due.value_or(stored);
    attempts.note({0, now, error_class::unknown, std::move(why), true});
  }
};

}  // namespace deadletter::broker

namespace deadletter::detail {

/// The JSON in an attribute, or a discarded value.
inline nlohmann::json small_json(std::string_view text) {
  return nlohmann::json::parse(text.size() <= broker::MAX_NOTE_SIZE ? text : "", nullptr, false);
}

/// Unix milliseconds, or null.
inline nlohmann::json note_time(std::optional<TimePoint> time) {
  return time ? nlohmann::json(to_ms(time->time_since_epoch()).count()) : nlohmann::json();
}

/// Adds the history to `note`, cutting the errors until it fits. The text is pure ASCII, because
/// SQS refuses control characters and invalid UTF-8.
inline std::string write_note(nlohmann::json note, const Attempts& attempts, std::size_t room) {
  note["attempts"] = attempts.count;
  if (attempts.outcome_unknown) {
    note["in_doubt_since"] = note_time(attempts.key_first_used.value_or(TimePoint{}));
  }
  const std::string last_error = scrub(attempts.last_error());
  for (std::size_t size = Attempts::MAX_ERROR_SIZE;; size /= 2) {
    note["error"] = clip(last_error, size);
    note.erase("errors");
    for (const FailedAttempt& failure : attempts.errors) {
      if (size < 64) break;  // what room there is goes to the last error
      note["errors"].push_back({failure.n, note_time(failure.time), failure.error_class.name(),
                                scrubbed_clip(failure.error, size), failure.outcome_unknown});
    }
    std::string text = note.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    if (text.size() <= lesser(room, broker::MAX_NOTE_SIZE)) return text;
    if (size == 0) return {};
  }
}

}  // namespace deadletter::detail

namespace deadletter::broker {

/// The note for a copy that is put back to wait. Empty if it cannot fit in `room` bytes.
[[nodiscard]] inline std::string retry_note(const Note& note, std::size_t room = MAX_NOTE_SIZE) {
  using detail::note_time;
  const CallProgress& progress = note.progress;
  const nlohmann::json retry{{"arrived", note_time(progress.arrived.value_or(note.wake))},
                             {"due", note_time(progress.due.value_or(note.wake))},
                             {"wake", note_time(note.wake)},
                             {"first_seen", note_time(progress.attempts.first_seen)},
                             {"key_first_used", note_time(progress.attempts.key_first_used)},
                             {"held", progress.attempts.held.count()},
                             {"crashes", note.crashes}};
  return detail::write_note({{"retry", retry}}, progress.attempts, room);
}

/// The note for a letter, which says why it was parked. Empty if it cannot fit in `room` bytes.
[[nodiscard]] inline std::string letter_note(const Decision& decision, const Attempts& attempts,
                                             std::size_t room = MAX_NOTE_SIZE) {
  return detail::write_note(
      {{"reason", to_string(decision.reason)}, {"class", decision.error_class.name()}}, attempts,
      room);
}

/// Reads either kind. A letter that is sent back starts its count and age afresh, but keeps its
/// doubt. A damaged note may have held doubt, so its call is in doubt, with an expired key.
[[nodiscard]] inline Note read_note(std::string_view text) try {
  using Json = nlohmann::json;
  const auto number = [](const Json& item, std::int64_t least, std::int64_t most) {
    detail::require(item.is_number_integer(), "not a whole number");
    return std::clamp(item.get<std::int64_t>(), least, most);
  };
  const auto count = [&](const Json& item) { return static_cast<int>(number(item, 0, 1 << 30)); };
  const auto span = [&](const Json& item, std::int64_t least) {
    return Milliseconds{number(item, least, Milliseconds{std::chrono::years{250}}.count())};
  };
  const auto time = [&](const Json& item) { return TimePoint{span(item, 1)}; };  // 0 means "none"

  if (text.empty()) return {};
  const Json json = detail::small_json(text);
  detail::require(json.is_object(), "not an object");
  Note note;
  Attempts& attempts = note.progress.attempts;
  if (const auto errors = json.find("errors"); errors != json.end()) {
    for (const Json& item : *errors) {
      attempts.note({count(item.at(0)), time(item.at(1)), ErrorClass{item.at(2).get<std::string>()},
                     item.at(3).get<std::string>(), item.at(4).get<bool>()});
    }
  }
  if (const auto retry = json.find("retry"); retry != json.end()) {
    const auto optional_time = [&](const char* name) {
      return retry->at(name).is_null() ? std::nullopt : std::optional{time(retry->at(name))};
    };
    note.progress.arrived = time(retry->at("arrived"));
    note.progress.due = time(retry->at("due"));
    note.wake = time(retry->at("wake"));
    note.crashes = count(retry->at("crashes"));
    attempts.count = count(json.at("attempts"));
    attempts.first_seen = optional_time("first_seen");
    attempts.key_first_used = optional_time("key_first_used");
    attempts.held = span(retry->at("held"), 0);
  }
  if (attempts.outcome_unknown || json.contains("in_doubt_since")) {
    attempts.outcome_unknown = true;
    attempts.key_first_used = time(json.at("in_doubt_since"));
  }
  return note;
} catch (const std::exception&) {
  constexpr TimePoint long_ago{Milliseconds{1}};
  Note note;
  note.doubt("its note was damaged", long_ago, long_ago);
  return note;
}

}  // namespace deadletter::broker
