#pragma once

#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/loop/attempts.hpp>
#include <deadletter/loop/result.hpp>
#include <deadletter/loop/timer.hpp>

#include <optional>
#include <stop_token>
#include <string_view>
#include <type_traits>
#include <utility>

namespace deadletter {

struct RetryOptions {
  /// No attempt starts once this much time has passed.
  Required<Milliseconds> budget;
  Required<Repeat> repeat;
  Milliseconds key_lifetime = DEFAULT_KEY_LIFETIME;
  /// Allows one attempt with new arguments after an `invalid_request`.
  bool repair = false;
  std::stop_token stop{};
};

/// What `retry` tells the callable about the attempt that it is to make.
struct Attempt {
  /// From 1.
  int number = 1;
  /// What is left of the budget, at least 1 ms: use it as the request's timeout.
  Milliseconds time_left{};
  /// Get new arguments, and with them a new idempotency key, before this attempt.
  bool repair = false;
  /// The previous failure, to show the model in a repair.
  std::string_view last_error{};
  std::stop_token stop{};
};

/// How a call ended without a value: all that an inbox needs to park it.
struct GaveUp {
  Decision decision{};
  Attempts attempts{};
};

template <class F>
concept Attemptable = requires(F& call, const Attempt& attempt) {
  typename std::invoke_result_t<F&, const Attempt&>::value_type;
  call(attempt).has_value();
  call(attempt).error();
};

/// Calls `call` until it succeeds or the decider gives up, sleeping in between. `call` returns a
/// Result or a std::expected. An exception from it is a failure of unknown outcome.
template <Attemptable F, Decider D = RetryDecider<>, Timer T = SteadyTimer>
auto retry(const RetryOptions& options, F call, const D& decider = D{}, T&& timer = T{})
    -> Result<typename std::invoke_result_t<F&, const Attempt&>::value_type, GaveUp> {
  detail::require(options.budget.value.count() > 0, "retry: budget must be positive");
  const TimePoint deadline = detail::later(TimePoint{timer.now()}, options.budget);
  const CallTerms terms{options.repeat, options.key_lifetime, deadline, options.repair};
  Attempts attempts;
  Decision decision;
  while (true) {
    const TimePoint now = timer.now();
    const auto obstacle =
        options.stop.stop_requested() ? Reason::cancelled : attempts.obstacle(terms, now);
    if (obstacle) return GaveUp{attempts.give_up(*obstacle), std::move(attempts)};

    Milliseconds left = detail::to_ms(deadline - now);
    if (attempts.outcome_unknown && terms.repeat == Repeat::keyed) {
      const Milliseconds key_left =
          terms.key_lifetime - detail::to_ms(now - attempts.key_first_used.value_or(now));
      if (key_left < left) left = key_left;
    }
    // Never zero, which many HTTP clients read as "no timeout".
    const Attempt attempt{
        attempts.count + 1, left.count() > 0 ? left : Milliseconds{1},
        decision.reason == Reason::repair,
        attempts.errors.empty() ? std::string_view{} : attempts.errors.back().error, options.stop};
    attempts.start(now);
    std::optional<std::invoke_result_t<F&, const Attempt&>> reply;
    try {
      reply.emplace(call(attempt));
    } catch (...) {
      decision = attempts.fail(decider, detail::current_exception_error(), terms, timer.now());
    }
    if (reply && reply->has_value()) return std::move(**reply);
    if (reply) decision = attempts.fail(decider, std::move(reply->error()), terms, timer.now());

    if (decision.action == Action::dead_letter) return GaveUp{decision, std::move(attempts)};
    if (decision.action == Action::backoff) timer.sleep(decision.delay, options.stop);
  }
}

}  // namespace deadletter
