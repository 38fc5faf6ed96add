#pragma once

#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/detail/thrown.hpp>
#include <deadletter/loop/call.hpp>
#include <deadletter/loop/result.hpp>
#include <deadletter/loop/timer.hpp>

#include <exception>
#include <functional>
#include <optional>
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
  StopToken stop{};
  /// Share one among the calls to a tool, and they learn of its outages and limits together.
  OutageGate* gate = nullptr;
  /// The remedies that the callable can apply when `Attempt::remedy` asks.
  Remedy remedies = Remedy::none;
  /// Zero means as many as fit in the budget.
  int max_attempts = 0;
  /// Is told of each failure that will be tried again, for a log.
  std::function<void(const FailedAttempt&, const Decision&)> on_retry{};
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
  StopToken stop{};
  /// Apply this before the attempt.
  Remedy remedy = Remedy::none;
  /// Where `report_headers` puts them.
  Headers* reported = nullptr;

  /// Passes a success's headers to the gate, which keeps to the rate limit that they state.
  void report_headers(Headers headers) const {
    if (reported != nullptr) *reported = std::move(headers);
  }
};

/// How a call ended without a value: all that an inbox needs to park it.
struct GaveUp {
  Decision decision{};
  /// `attempts.outcome_unknown` says whether any attempt may have taken effect.
  Attempts attempts{};
  /// The last attempt's error as it was returned, unscrubbed, if it is one of the built-in types.
  std::optional<Error> error{};
  /// What the last attempt threw, if it threw.
  std::exception_ptr exception{};
  /// The idempotency key that was sent, if a `LoopGuard` chose it. `Inbox::park` keeps it.
  std::string key{};
};

template <class F>
concept Attemptable = requires(F& call, const Attempt& attempt) {
  typename std::invoke_result_t<F&, const Attempt&>::value_type;
  call(attempt).has_value();
  call(attempt).error();
};

namespace detail {

/// The part that `retry` and `async_retry` share: everything but sending and sleeping.
template <class D>
class Retrier {
 public:
  Retrier(const RetryOptions& options, const D& decider, TimePoint now)
      : options_(options),
        call_({options.repeat,
               options.key_lifetime,
               later(now, options.budget),
               options.repair,
               {},
               options.gate,
               options.remedies,
               options.max_attempts},
              decider) {
    require(options.budget.value.count() > 0, "retry: budget must be positive");
  }

  Step next(TimePoint now, bool cancelled = false) {
    return cancelled || options_.stop.stop_requested() ? call_.give_up(Reason::cancelled)
                                                       : call_.next(now);
  }

  [[nodiscard]] Attempt attempt(const Step& step) {
    return {call_.attempts().count + 1,
            *step.time_left,
            step.repair,
            call_.attempts().last_error(),
            options_.stop,
            step.remedy,
            &headers_};
  }

  /// Returns whether the reply is a success.
  template <class Reply>
  bool take(Reply& reply, TimePoint now) {
    if (reply.has_value()) return call_.succeeded(headers_, now), true;
    ending_ = {};
    if constexpr (std::constructible_from<Error, decltype(reply.error())>) {
      ending_.error = reply.error();
    }
    return failed(std::move(reply.error()), now), false;
  }

  /// Records an exception. An adapter that knows the exception's type gives its `meaning`.
  void caught(const std::exception_ptr& exception, TimePoint now,
              std::optional<Error> meaning = {}) {
    ending_ = {.exception = exception};
    if (meaning) {
      failed(std::move(*meaning), now);
    } else if constexpr (Decider<D, Thrown>) {
      failed(Thrown{exception}, now);
    } else {
      failed(Error{error_of(Thrown{exception})}, now);
    }
  }

  [[nodiscard]] GaveUp gave_up(const Decision& decision) && {
    ending_.decision = decision;
    ending_.attempts = std::move(call_).progress().attempts;
    return std::move(ending_);
  }

 private:
  template <class E>
  void failed(E error, TimePoint now) {
    const Decision& decision = call_.failed(std::move(error), now);
    if (options_.on_retry && decision.action != Action::dead_letter) {
      options_.on_retry(call_.attempts().errors.back(), decision);
    }
  }

  const RetryOptions& options_;
  Call<D> call_;
  Headers headers_;
  GaveUp ending_;
};

}  // namespace detail

/// Calls `send` until it succeeds or the decider gives up, sleeping in between. `send` returns a
/// Result or a std::expected. An exception from it is a failure of unknown outcome, which a
/// classifier that takes its type can classify.
template <Attemptable F, Decider D = RetryDecider<>, Timer T = SteadyTimer>
auto retry(const RetryOptions& options, F send, const D& decider = D{}, T&& timer = T{})
    -> Result<typename std::invoke_result_t<F&, const Attempt&>::value_type, GaveUp> {
  detail::Retrier<D> loop{options, decider, timer.now()};
  while (true) {
    const Step step = loop.next(timer.now());
    if (step.park) return std::move(loop).gave_up(*step.park);
    if (step.wait) {
      timer.sleep(*step.wait, options.stop);
      continue;
    }
    std::optional<std::invoke_result_t<F&, const Attempt&>> reply;
    if (const auto thrown = detail::catching([&] { reply.emplace(send(loop.attempt(step))); })) {
      loop.caught(thrown, timer.now());
    } else if (loop.take(*reply, timer.now())) {
      return std::move(**reply);
    }
  }
}

}  // namespace deadletter
