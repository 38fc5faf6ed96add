#pragma once

#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/loop/call.hpp>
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
  /// Share one among the calls to a tool, and they learn of its outages and limits together.
  OutageGate* gate = nullptr;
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
  /// Where `report_headers` puts them.
  Headers* reported = nullptr;

  /// Passes a success's headers to the gate, which keeps within the allowance that they state.
  void report_headers(Headers headers) const {
    if (reported != nullptr) *reported = std::move(headers);
  }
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

/// Calls `send` until it succeeds or the decider gives up, sleeping in between. `send` returns a
/// Result or a std::expected. An exception from it is a failure of unknown outcome.
template <Attemptable F, Decider D = RetryDecider<>, Timer T = SteadyTimer>
auto retry(const RetryOptions& options, F send, const D& decider = D{}, T&& timer = T{})
    -> Result<typename std::invoke_result_t<F&, const Attempt&>::value_type, GaveUp> {
  detail::require(options.budget.value.count() > 0, "retry: budget must be positive");
  const TimePoint deadline = detail::later(TimePoint{timer.now()}, options.budget);
  Call<D> call{{options.repeat, options.key_lifetime, deadline, options.repair, {}, options.gate},
               decider};
  while (true) {
    const Step step =
        options.stop.stop_requested() ? call.give_up(Reason::cancelled) : call.next(timer.now());
    if (step.park) return GaveUp{*step.park, std::move(call).progress().attempts};
    if (step.wait) {
      timer.sleep(*step.wait, options.stop);
      continue;
    }

    Headers headers;
    std::optional<std::invoke_result_t<F&, const Attempt&>> reply;
    try {
      reply.emplace(send(Attempt{call.attempts().count + 1, *step.time_left, step.repair,
                                 call.attempts().last_error(), options.stop, &headers}));
    } catch (...) {
      call.failed(detail::current_exception_error(), timer.now());
      continue;
    }
    if (reply->has_value()) {
      call.succeeded(headers, timer.now());
      return std::move(**reply);
    }
    call.failed(std::move(reply->error()), timer.now());
  }
}

}  // namespace deadletter
