#pragma once

// Calls, the service that answers them, and what a fleet makes of the two.

#include "examples/tools/simulate/simulation.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace simulate {

struct Call {
  Time arrives{};
  bool poison = false;
  dl::Repeat repeat = dl::Repeat::keyed;
  std::string tool = "tool";

  // What became of it:
  int sends = 0;
  std::optional<Time> ended{};
  /// Empty if it succeeded, or never ended.
  std::optional<dl::Reason> parked{};
};

using Service = std::function<Reply(const Call&, Time now)>;

/// Refills at `rate` a second, and holds at most `burst`.
struct TokenBucket {
  double rate;
  double burst;
  double tokens = burst;
  Time filled{};

  bool take(Time now) {
    tokens = std::min(burst, tokens + rate * std::chrono::duration<double>{now - filled}.count());
    filled = now;
    if (tokens < 1) return false;
    --tokens;
    return true;
  }
};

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
  /// The requests a second that it takes when it is up, beyond a `burst`. Zero means no limit.
  double rate_limit = 0;
  double burst = 10;
  Time latency{100};
  dl::Repeat repeat = dl::Repeat::keyed;

  [[nodiscard]] std::vector<Call> calls() const {
    std::vector<Call> calls;
    for (int n = 1; every * (n - 1) < outage + after; ++n) {
      calls.push_back({every * (n - 1), poison_one_in > 0 && n % poison_one_in == 0, repeat});
    }
    return calls;
  }

  [[nodiscard]] Service service(dl::Seed seed) const {
    return [*this, random = std::mt19937_64{seed.value}, bucket = TokenBucket{rate_limit, burst}](
               const Call& call, Time now) mutable -> Reply {
      if (now < outage && std::bernoulli_distribution{failure_rate}(random)) {
        return {dl::HttpError{status}, latency};
      }
      if (rate_limit > 0 && !bucket.take(now)) return {dl::HttpError{429}, latency};
      return call.poison ? Reply{dl::HttpError{500}, latency} : Reply{.latency = latency};
    };
  }
};

struct Setup {
  /// In order of arrival.
  std::vector<Call> calls;
  Service service;
  dl::Seed seed{1};
  std::size_t workers = 1;
  dl::RetryDecider<> decider{};
  dl::WorkerOptions options{.threads = 32};
  /// The run ends here, if the calls have not.
  Time limit = std::chrono::years{1};
};

struct Outcome {
  std::vector<Call> calls;
  long failed_requests = 0;
  /// The starts and ends of holds.
  std::vector<dl::Alert> alerts{};
};

/// Runs the calls through real workers, until each has succeeded or been parked.
inline Outcome run(Setup setup) {
  Outcome outcome{std::move(setup.calls)};
  std::vector<Call>& calls = outcome.calls;
  std::size_t left = calls.size();
  Fleet fleet{setup.workers, setup.seed};
  fleet.decider = setup.decider;
  fleet.options = setup.options;
  fleet.service = [&](const dl::Delivery& delivery, std::size_t) {
    Call& call = calls[std::stoul(delivery.task_id)];
    ++call.sends;
    Reply reply = setup.service(call, fleet.now());
    if (reply.outcome) call.ended = fleet.now() + reply.latency;
    reply.outcome ? void(--left) : void(++outcome.failed_requests);
    return reply;
  };
  for (std::size_t first = 0, end = 0; first < calls.size(); first = end) {
    while (end < calls.size() && calls[end].arrives == calls[first].arrives) ++end;
    fleet.at(calls[first].arrives, [&, first, end] {
      std::vector<dl::ToolCall> batch;
      for (std::size_t i = first; i < end; ++i) {
        batch.push_back({std::to_string(i), calls[i].tool, "{}", calls[i].repeat});
      }
      dl::Queue{fleet.store}.enqueue(batch);
      fleet.changed();
    });
  }
  const auto note = [&](const dl::Alert& alert) {
    if (alert.kind != dl::AlertKind::dead_letter) return outcome.alerts.push_back(alert), true;
    Call& call = calls[std::stoul(alert.task_id)];
    call.parked = alert.reason;
    call.ended = std::chrono::floor<Time>(alert.time - START);
    return --left, true;
  };
  const std::function<void()> read_alerts = [&] {
    dl::Inbox{fleet.store}.deliver_alerts(note);
    fleet.at(fleet.now() + std::chrono::minutes{10}, read_alerts);
  };
  fleet.start();
  read_alerts();
  fleet.run(setup.limit, [&] { return left == 0; });
  read_alerts();
  return outcome;
}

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

}  // namespace simulate
