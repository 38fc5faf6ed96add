#pragma once

// A queued call waits in one line for each gate key and lane, so a worker can pass over a million
// held calls, or reach the newest untried one, without reading any others.

#include <deadletter/queue/tool_call.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace deadletter::detail {

/// The letters are stored.
enum class Lane : char {
  fresh = 'F',
  retry = 'R',
  fresh_single = 'f',  ///< Claimed only by a thread that is ready to run it.
  retry_single = 'r',
  alone = 'A',  ///< It may have killed a worker, so nothing else runs beside it.
};

inline Lane lane_for(Repeat repeat, std::string_view arguments, bool tried) noexcept {
  constexpr std::size_t max_batched_size = std::size_t{32} << 10U;  // bounds a batch's memory
  const bool single = repeat == Repeat::unsafe || arguments.size() > max_batched_size;
  if (tried) return single ? Lane::retry_single : Lane::retry;
  return single ? Lane::fresh_single : Lane::fresh;
}

constexpr bool is_fresh(Lane lane) noexcept {
  return lane == Lane::fresh || lane == Lane::fresh_single;
}
constexpr bool is_batched(Lane lane) noexcept { return lane == Lane::fresh || lane == Lane::retry; }

constexpr Lane lane_of(std::string_view line) noexcept { return static_cast<Lane>(line[0]); }
constexpr std::string_view gate_of(std::string_view line) noexcept { return line.substr(1); }

inline std::string line_name(Lane lane, std::string_view gate) {
  return std::string(1, static_cast<char>(lane)).append(gate);
}

}  // namespace deadletter::detail
