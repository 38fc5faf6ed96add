#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/detail/require.hpp>

#include <chrono>

namespace deadletter {

struct GateOptions {
  /// How many different calls must fail in a row to start a hold. A quarter as many will do if they
  /// go on failing for two minutes, or if each leaves an `unsafe` call in doubt.
  int failures_to_hold = 20;
  /// During a hold, single calls test the tool. The gap between these probes grows to this.
  Milliseconds probe_interval = std::chrono::seconds{14};
  /// A call held this long is parked as `outage`.
  Milliseconds hold_limit = std::chrono::days{3};
  /// The most calls to start in a second. With zero, the gate learns the tool's limit.
  double max_rate = 0;
  /// The most calls to have in flight. Zero leaves it to be learnt.
  int max_concurrency = 0;
};

namespace detail {

constexpr void validate(const GateOptions& options) {
  require(options.failures_to_hold >= 2 && options.failures_to_hold <= 10'000,
          "gate: failures_to_hold must be from 2 to 10000");
  require(options.probe_interval.count() > 0 && options.probe_interval <= std::chrono::hours{1},
          "gate: probe_interval must be from 1 ms to 1 h");
  require(options.hold_limit.count() > 0, "gate: hold_limit must be positive");
  require(options.max_rate == 0 || (options.max_rate >= 1e-6 && options.max_rate <= 1e9),
          "gate: max_rate must be 0, or from 1e-6 to 1e9 calls a second");
  require(options.max_concurrency >= 0, "gate: max_concurrency must not be negative");
}

}  // namespace detail
}  // namespace deadletter
