#pragma once

#include "examples/tools/simulate/simulation.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <optional>
#include <random>
#include <vector>

namespace simulate {

/// Steady traffic into a service that is down from the start.
struct Scenario {
  Time every = std::chrono::seconds{1};
  Time outage = std::chrono::hours{1};
  /// How long calls keep arriving once the outage is over.
  Time after = std::chrono::minutes{10};
  int status = 503;
  /// The share of requests that fail during the outage.
  double failure_rate = 1;
  /// One call in this many always fails with 500. Zero means none.
  int poison_one_in = 0;
  /// After the outage, more requests than this in a second get 429. Zero means no limit.
  int rate_limit = 0;

  [[nodiscard]] std::vector<Call> calls() const {
    std::vector<Call> calls;
    for (int n = 1; every * (n - 1) < outage + after; ++n) {
      calls.push_back({every * (n - 1), poison_one_in > 0 && n % poison_one_in == 0});
    }
    return calls;
  }

  [[nodiscard]] Service service(dl::Seed seed) const {
    return [*this, random = std::mt19937_64{seed.value}, second = Time::rep{-1}, served = 0](
               const Call& call, Time now) mutable -> std::optional<dl::HttpError> {
      if (now < outage && std::bernoulli_distribution{failure_rate}(random)) {
        return dl::HttpError{status};
      }
      if (std::exchange(second, now.count() / 1000) != now.count() / 1000) served = 0;
      if (rate_limit > 0 && now >= outage && ++served > rate_limit) return dl::HttpError{429};
      return call.poison ? std::optional{dl::HttpError{500}} : std::nullopt;
    };
  }
};

struct Summary {
  long good_calls_parked = 0;
  long failed_calls = 0;
  /// From the end of the outage until the last call that came during it has succeeded.
  Time catch_up{};
};

inline Summary summarise(const Outcome& outcome, Time outage) {
  Summary summary{.failed_calls = outcome.failed_requests};
  for (const Call& call : outcome.calls) {
    if (call.poison) continue;
    if (call.parked) {
      ++summary.good_calls_parked;
    } else if (call.arrives < outage) {
      summary.catch_up = std::max(summary.catch_up, call.ended.value() - outage);
    }
  }
  return summary;
}

/// Another system's rule, modelled from its documented defaults. `delay` gives the seconds to wait
/// after `n` failures, or nothing to park the call.
inline Rule model(std::function<std::optional<double>(int n, Time age)> delay) {
  return [delay = std::move(delay)](dl::Attempts& attempts, const dl::HttpError&,
                                    const dl::CallTerms&, dl::TimePoint now) {
    const std::optional<double> seconds =
        delay(++attempts.count,
              std::chrono::floor<deadletter::Milliseconds>(now - attempts.first_seen.value()));
    if (!seconds) return dl::Decision{.reason = dl::Reason::attempts_and_age};
    return dl::Decision{
        dl::Action::backoff,
        std::chrono::floor<deadletter::Milliseconds>(std::chrono::duration<double>{*seconds}),
        dl::Reason::retry};
  };
}

/// maxReceiveCount 5, with the default visibility timeout.
inline Rule sqs_model() {
  return model([](int n, Time) { return n < 5 ? std::optional{30.0} : std::nullopt; });
}

inline Rule praison_model(dl::Seed seed) {
  return model(
      [random = std::mt19937_64{seed.value}](int n, Time age) mutable -> std::optional<double> {
        if (n >= 5 && age >= std::chrono::hours{6}) return std::nullopt;
        return std::min(2 * std::pow(1.8, std::min(n - 1, 10)), 30.0) *
               std::uniform_real_distribution{0.75, 1.25}(random);
      });
}

inline Rule sidekiq_model() {
  return model(
      [](int n, Time) { return n <= 25 ? std::optional{std::pow(n - 1, 4) + 15} : std::nullopt; });
}

}  // namespace simulate
