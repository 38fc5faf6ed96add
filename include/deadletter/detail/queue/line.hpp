#pragma once

// Queued calls wait in lines, one for each gate key and lane. A lane groups calls by what sending
// them risks, so a worker can skip a million held calls, or find a safe probe, without a scan.

#include <deadletter/detail/gate/hold.hpp>

#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace deadletter::detail {

struct Lane {
  /// The first character of a line's name. It is stored, so it must not change.
  char letter;
  Stake stake;
  /// Its calls have never been sent.
  bool fresh;
  /// Its calls may be claimed before a thread is free, since a crash would not cost them.
  bool batched;
};

inline constexpr char lapsed_lane = 'S';   // its lease has lapsed once, which may be chance
inline constexpr char suspect_lane = 'A';  // it may be killing workers, so it runs alone

inline constexpr std::array<Lane, 8> lanes{{{'E', Stake::none, true, true},
                                            {'F', Stake::key, true, true},
                                            {'f', Stake::call, true, false},
                                            {'R', Stake::none, false, true},
                                            {'K', Stake::key, false, true},
                                            {'r', Stake::call, false, false},
                                            {lapsed_lane, Stake::none, false, false},
                                            {suspect_lane, Stake::none, false, false}}};

constexpr char lane_for(Stake stake, bool fresh) noexcept {
  return lanes[static_cast<std::size_t>(stake) + (fresh ? 0 : 3)].letter;
}

constexpr std::size_t lane_index(std::string_view line) noexcept {
  std::size_t index = 0;
  while (index + 1 < lanes.size() && lanes[index].letter != line[0]) ++index;
  return index;
}

/// Where the calls of a line wait while `key` is paused, so that others in that line can go.
inline std::string aside_line(std::string_view key, std::string_view line) {
  return fmt::format("P{:04}{}{}", key.size(), key, line);
}

struct LineParts {
  /// Empty unless the line is set aside.
  std::string_view paused_key;
  std::string_view home;
};

inline LineParts parts_of(std::string_view line) {
  if (!line.starts_with('P')) return {{}, line};
  const std::size_t size = std::stoul(std::string{line.substr(1, 4)});
  return {line.substr(5, size), line.substr(5 + size)};
}

constexpr std::string_view gate_of(std::string_view line) noexcept { return line.substr(1); }

inline std::string line_name(char lane, std::string_view gate) {
  return std::string(1, lane).append(gate);
}

}  // namespace deadletter::detail
