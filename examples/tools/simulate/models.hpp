#pragma once

// Systems that retry each call by itself, modelled from their documented defaults.

#include "examples/tools/simulate/scenario.hpp"

#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <random>

namespace simulate {

/// A decider made from a rule, which gives the seconds to wait after `n` failures, or nothing to
/// park the call.
struct Model {
  std::function<std::optional<double>(int n, dl::TimePoint::duration age)> rule;

  [[nodiscard]] dl::Decision decide(const dl::FailureRecord<dl::Error>& record) const {
    const std::optional<double> seconds =
        rule(record.attempts, record.now - record.first_seen.value);
    if (!seconds) return {.reason = dl::Reason::attempts_and_age};
    return {dl::Action::backoff, std::chrono::floor<Time>(std::chrono::duration<double>{*seconds}),
            dl::Reason::retry};
  }
};

/// maxReceiveCount 5, with the default visibility timeout.
inline Model sqs_model() {
  return {[](int n, auto) { return n < 5 ? std::optional{30.0} : std::nullopt; }};
}

inline Model praison_model(dl::Seed seed) {
  return {[random = std::mt19937_64{seed.value}](int n, auto age) mutable -> std::optional<double> {
    if (n >= 5 && age >= std::chrono::hours{6}) return std::nullopt;
    return std::min(2 * std::pow(1.8, std::min(n - 1, 10)), 30.0) *
           std::uniform_real_distribution{0.75, 1.25}(random);
  }};
}

inline Model sidekiq_model() {
  return {
      [](int n, auto) { return n <= 25 ? std::optional{std::pow(n - 1, 4) + 15} : std::nullopt; }};
}

/// Runs each call in a loop of its own, with no gate and no limit on how many run at once.
template <dl::Decider D>
Outcome run_apart(std::vector<Call> calls, const Service& service, const D& decider) {
  Outcome outcome{std::move(calls)};
  Events events;
  using Life = std::shared_ptr<dl::Call<D>>;
  const std::function<void(Call*, const Life&)> advance = [&](Call* call, const Life& life) {
    const dl::Step step = life->next(START + events.now());
    if (step.park) return void(call->parked = step.park->reason);
    Time next = events.now() + step.wait.value_or(Time{});
    if (!step.wait) {
      Reply reply = service(*call, events.now());
      if (reply.outcome) return void(call->ended = next + reply.latency);
      ++outcome.failed_requests;
      next += reply.latency;
      next += life->failed(std::move(reply.outcome.error()), START + next).delay;
    }
    events.at(next, [&advance, call, life] { advance(call, life); });
  };
  for (Call& call : outcome.calls) {
    events.at(call.arrives, [&] {
      advance(&call, std::make_shared<dl::Call<D>>(dl::CallTerms{call.repeat}, decider));
    });
  }
  events.run(Time::max(), [] { return false; });
  return outcome;
}

}  // namespace simulate
