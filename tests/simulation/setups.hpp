#pragma once

#include "examples/tools/simulate/scenario.hpp"
#include "tests/support/catch.hpp"

#include <cstdlib>

using simulate::Call;
using simulate::Reply;
using simulate::Scenario;
using simulate::Time;

inline std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any
  return value == nullptr ? fallback : std::stoull(value);
}

inline dl::Seed any_seed() { return {setting("SIMULATION_SEED", 1)}; }

inline simulate::Setup by_default(const Scenario& scenario, dl::Seed seed) {
  return {.calls = scenario.calls(), .service = scenario.service(seed), .seed = seed};
}

inline long parked(const simulate::Outcome& outcome) {
  return std::ranges::count_if(outcome.calls,
                               [](const Call& call) { return call.parked && !call.poison; });
}

inline long holds_started(const simulate::Outcome& outcome) {
  return std::ranges::count(outcome.alerts, dl::AlertKind::hold_started, &dl::Alert::kind);
}

/// The longest time from arrival to success. A good call that never succeeded waits for ever.
inline Time longest_wait(const simulate::Outcome& outcome) {
  Time longest{};
  for (const Call& call : outcome.calls) {
    if (call.poison) continue;
    longest =
        std::max(longest, call.parked || !call.ended ? Time::max() : *call.ended - call.arrives);
  }
  return longest;
}
