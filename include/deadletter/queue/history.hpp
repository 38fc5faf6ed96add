#pragma once

#include <deadletter/decision/scrub.hpp>
#include <deadletter/loop/attempts.hpp>
#include <deadletter/queue/store.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace deadletter {

/// All that has happened to a stored call.
struct History {
  /// The original, and the latest others.
  static constexpr std::size_t EARLIER_ARGUMENTS_KEPT = 4;

  Attempts attempts{};
  /// Why it was last dead-lettered.
  Reason reason = Reason::retry;
  ErrorClass error_class{};
  /// Leases that lapsed while it ran alone.
  int crashes = 0;
  int replays = 0;
  /// The arguments that a repair or a replay replaced, oldest first.
  std::vector<std::string> earlier_arguments{};

  [[nodiscard]] std::string_view last_error() const noexcept { return attempts.last_error(); }

  void retire_arguments(std::string arguments) {
    if (earlier_arguments.size() == EARLIER_ARGUMENTS_KEPT) {
      earlier_arguments.erase(earlier_arguments.begin() + 1);
    }
    earlier_arguments.push_back(std::move(arguments));
  }
};

namespace detail {

/// Stands for a time that is not known. Zero would be read as no time at all.
inline constexpr TimePoint long_ago{Milliseconds{1}};

/// Stored times are Unix milliseconds.
constexpr std::int64_t to_stored(TimePoint time) noexcept {
  return to_ms(time.time_since_epoch()).count();
}
constexpr TimePoint from_stored(std::int64_t time) noexcept {
  return later(TimePoint{}, Milliseconds{time});
}

// A history is stored as a CBOR array. Add to it only at the end. Text that may not be UTF-8 is
// stored as bytes.
inline std::string encode(const History& history) {
  using Json = nlohmann::json;
  const auto bytes = [](std::string_view text) {
    return Json::binary(std::vector<std::uint8_t>(text.begin(), text.end()));
  };
  const auto time = [](std::optional<TimePoint> stamp) {
    return stamp ? Json(to_stored(*stamp)) : Json();
  };
  const auto list = []<class... Items>(Items&&... items) {
    Json::array_t array;
    array.reserve(sizeof...(items));
    (array.emplace_back(std::forward<Items>(items)), ...);
    return array;
  };
  const Attempts& attempts = history.attempts;
  Json::array_t errors;
  for (const FailedAttempt& failure : attempts.errors) {
    errors.emplace_back(list(failure.n, to_stored(failure.time), bytes(failure.error_class.name()),
                             bytes(failure.error), failure.outcome_unknown));
  }
  Json::array_t earlier;
  for (const std::string& arguments : history.earlier_arguments) {
    earlier.push_back(bytes(arguments));
  }

  Json::array_t all = list(attempts.count, time(attempts.first_seen), time(attempts.key_first_used),
                           attempts.held.count(), attempts.repaired, attempts.outcome_unknown,
                           std::move(errors), history.reason, bytes(history.error_class.name()),
                           history.crashes, history.replays, std::move(earlier));
  if (attempts.age_slowed) all.emplace_back(true);
  std::string encoded;
  Json::to_cbor(std::move(all), encoded);
  return encoded;
}

/// Nothing is known of a call whose history is damaged, so it is in doubt, with an expired key.
inline History decode(std::string_view encoded) try {
  using Json = nlohmann::json;
  if (encoded.empty()) return {};
  const auto bytes = [](const Json& item) {
    return std::string(item.get_binary().begin(), item.get_binary().end());
  };
  const auto time = [](const Json& item) {
    return item.is_null() ? std::nullopt : std::optional{from_stored(item)};
  };
  const Json all = Json::from_cbor(encoded);
  History history{{all.at(0), time(all.at(1)), time(all.at(2)),
                   Milliseconds{all.at(3).get<std::int64_t>()}, all.at(4), all.at(5)},
                  all.at(7),
                  ErrorClass{bytes(all.at(8))},
                  all.at(9),
                  all.at(10)};
  require(static_cast<std::size_t>(history.reason) < reason_names.size(), "unknown reason");
  for (const Json& item : all.at(6)) {
    history.attempts.errors.push_back({item.at(0), from_stored(item.at(1)),
                                       ErrorClass{bytes(item.at(2))}, bytes(item.at(3)),
                                       item.at(4)});
  }
  for (const Json& item : all.at(11)) history.earlier_arguments.push_back(bytes(item));
  history.attempts.age_slowed = all.size() > 12 && all[12] == true;
  return history;
} catch (const std::exception& error) {
  History history{{.key_first_used = long_ago}};
  history.attempts.note({0, long_ago, error_class::unknown,
                         std::string{"its stored history was damaged: "} + error.what(), true});
  return history;
}

}  // namespace detail
}  // namespace deadletter
