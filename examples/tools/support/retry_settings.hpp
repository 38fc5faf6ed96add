#pragma once

#include <deadletter/deadletter.hpp>

#include "examples/support/command_line.hpp"

#include <algorithm>
#include <chrono>
#include <concepts>

namespace support {

/// The flags for a policy and a backoff.
struct RetrySettings {
  int max_attempts = deadletter::DEFAULT_MAX_ATTEMPTS;
  deadletter::Milliseconds min_age = deadletter::DEFAULT_MIN_AGE_SECONDS;
  deadletter::Milliseconds backoff = std::chrono::seconds{1};

  void add_to(CLI::App& app) {
    app.add_option("--max-attempts", max_attempts, "Dead-letter after this many failures...")
        ->capture_default_str();
    add_duration(app, "--min-age", min_age, "...but only once the call is this old");
    add_duration(app, "--backoff", backoff, "The first delay; it doubles up to 15 min");
  }

  [[nodiscard]] deadletter::RetryDecider<> decider(
      std::same_as<deadletter::Seed> auto... seed) const {
    return deadletter::RetryDecider{
        deadletter::AttemptAndAgeDeadLetterPolicy{max_attempts,
                                                  std::chrono::ceil<std::chrono::seconds>(min_age)},
        deadletter::ExponentialBackoff{
            backoff, std::max<deadletter::Milliseconds>(backoff, std::chrono::minutes{15})},
        seed...};
  }
};

}  // namespace support
