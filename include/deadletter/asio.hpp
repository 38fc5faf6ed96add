#pragma once

// `retry` for Asio's coroutines. It uses Boost.Asio, unless that is missing or ASIO_STANDALONE is
// defined, as it is once <asio.hpp> has been included.

#include <deadletter/deadletter.hpp>

// clang-format off
#if defined(ASIO_STANDALONE) || !__has_include(<boost/asio.hpp>)
#include <asio.hpp>
namespace deadletter::detail { namespace net = ::asio; namespace net_system = ::asio; }
#else
#include <boost/asio.hpp>
namespace deadletter::detail { namespace net = boost::asio; namespace net_system = boost::system; }
#endif
// clang-format on

namespace deadletter {

/// Asio keeps its codes in categories of its own, which the built-in rules cannot read.
[[nodiscard]] inline Error from_asio(const detail::net_system::error_code& code) {
  namespace error = detail::net::error;
  const auto as = [&](Transport kind) { return TransportError{kind, code.message()}; };
  if (code == error::operation_aborted) return as(Transport::cancelled);
  if (code == error::timed_out) return as(Transport::timed_out);
  if (code == error::eof) return as(Transport::dropped);
  if (code == error::connection_refused || code == error::host_not_found ||
      code == error::host_not_found_try_again || code == error::no_data ||
      code == error::no_recovery || code == error::service_not_found) {
    return as(Transport::not_sent);
  }
  if (code.category() != error::get_system_category()) return std::error_code{code};
  return std::error_code{code.value(), std::system_category()};
}

namespace detail {
template <class F>
using AwaitedReply = typename std::invoke_result_t<F&, const Attempt&>::value_type;
}

template <class F>
concept AsyncAttemptable = Attemptable<detail::AwaitedReply<F> (*)(const Attempt&)>;

// g++ 12 wrongly warns that the coroutine's frame holds a local type, the user's lambda.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
/// As `retry`, for a `send` that returns an `asio::awaitable` of a Result. Cancelling it ends the
/// call with `Reason::cancelled`. The decider must outlive the call. Name `options` and `send`
/// first: g++ 12 destroys twice what a temporary inside a `co_await` expression owns.
template <AsyncAttemptable F, Decider D = RetryDecider<>>
detail::net::awaitable<Result<typename detail::AwaitedReply<F>::value_type, GaveUp>> async_retry(
    RetryOptions options, F send, const D& decider = detail::default_decider<D>) {
  namespace net = detail::net;
  constexpr net::cancellation_type none{};
  const SteadyTimer clock;
  detail::Retrier<D> loop{options, decider, clock.now()};
  net::steady_timer timer{co_await net::this_coro::executor};
  while (true) {
    const net::cancellation_state state = co_await net::this_coro::cancellation_state;
    const Step step = loop.next(clock.now(), state.cancelled() != none);
    if (step.park) co_return std::move(loop).gave_up(*step.park);
    if (step.wait) {
      // A stop token is polled, because its callback may run on a thread that is not the timer's.
      const Milliseconds slice = options.stop.stop_possible() ? Milliseconds{50} : *step.wait;
      const SteadyTime end = detail::later(SteadyTime::clock::now(), *step.wait);
      detail::net_system::error_code aborted;
      do {
        timer.expires_at(detail::lesser(end, detail::later(SteadyTime::clock::now(), slice)));
        co_await timer.async_wait(net::redirect_error(net::use_awaitable, aborted));
      } while (timer.expiry() < end && state.cancelled() == none && !options.stop.stop_requested());
      continue;
    }
    const Attempt attempt = loop.attempt(step);
    std::optional<detail::AwaitedReply<F>> reply;
    std::exception_ptr thrown;
    try {
      reply.emplace(co_await send(attempt));
    } catch (...) {
      thrown = std::current_exception();
    }
    if (!thrown && loop.take(*reply, clock.now())) co_return std::move(**reply);
    if (!thrown) continue;
    std::optional<Error> error;
    detail::if_holds<detail::net_system::system_error>({thrown}, [&](const auto& failure) {
      // In doubt whatever the code: it may come from a later step, after the call took effect.
      Classification found =
          detail::classify_with(detail::NoRules{}, from_asio(failure.code()), {});
      found.outcome_unknown = true;
      error = ToolError{found, failure.what()};
    });
    loop.caught(thrown, clock.now(), std::move(error));
  }
}
#pragma GCC diagnostic pop

template <AsyncAttemptable F, Decider D>
void async_retry(RetryOptions, F, const D&&) = delete;  // the decider would dangle

}  // namespace deadletter
