#pragma once

// The states of a stored call, and what a store can say about all of its calls.

#include <deadletter/decision/format.hpp>
#include <deadletter/decision/time.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter {

enum class State : std::uint8_t {
  queued,
  running,
  done,
  dead,
  discarded,  ///< A letter that was discarded, and is remembered because it may have taken effect.
};

[[nodiscard]] constexpr std::string_view to_string(State state) noexcept {
  constexpr std::array names{"queued", "running", "done", "dead", "discarded"};
  return names[static_cast<std::size_t>(state)];
}

template <>
inline constexpr bool detail::is_printable<State> = true;

/// A gate key whose calls are kept back. In a pause it may be a tool.
struct Hold {
  std::string gate;
  TimePoint since;
};

/// The rate that workers keep a gate key's calls to, all together.
struct Pace {
  std::string gate;
  double per_second;
};

/// All that keeps calls waiting once they are due.
struct Brakes {
  std::vector<Hold> holds{};
  std::vector<Hold> pauses{};
  std::vector<Pace> paces{};
};

struct Stats : Brakes {
  TimePoint now{};
  std::int64_t queued = 0;
  std::int64_t running = 0;
  std::int64_t done = 0;
  std::int64_t dead = 0;
  /// Alerts not yet delivered.
  std::int64_t alerts = 0;
  std::optional<TimePoint> oldest_queued{};
  std::optional<TimePoint> oldest_letter{};
};

/// One tool's calls in one state, which is `queued`, `running` or `dead`.
struct ToolCount {
  std::string tool;
  State state;
  std::int64_t count;
  TimePoint oldest;
};

/// How often one fault has been dead-lettered. Replays and discards do not lower it.
struct ShapeCount {
  std::string shape;
  std::string tool;
  ErrorClass error_class;
  /// The latest example.
  std::string error;
  std::int64_t count;
  TimePoint first_time;
  TimePoint last_time;
};

}  // namespace deadletter
