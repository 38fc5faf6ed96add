#include <deadletter/asio.hpp>

#include "tests/adapters/failures.hpp"
#include "tests/adapters/scripted_server.hpp"

namespace {

#ifndef ASIO_STANDALONE
namespace asio = boost::asio;
#endif

using Ending = dl::Result<std::string, dl::GaveUp>;

/// Throws Asio's errors, as `use_awaitable` does.
asio::awaitable<dl::Result<std::string>> ask(std::uint16_t port) {
  asio::ip::tcp::socket socket{co_await asio::this_coro::executor};
  const asio::ip::tcp::endpoint endpoint{asio::ip::address_v4::loopback(), port};
  co_await socket.async_connect(endpoint, asio::use_awaitable);
  std::string text = "GET / HTTP/1.1\r\n\r\n";
  co_await asio::async_write(socket, asio::buffer(text), asio::use_awaitable);
  co_await asio::async_read(socket, asio::buffer(text, 12), asio::use_awaitable);
  const int status = std::stoi(text.substr(9, 3));
  if (status == 200) co_return "done";
  co_return dl::HttpError{.status = status, .wait = status == 429 ? 20s : 1ms};
}

struct Loop {
  /// Calls `interrupt`, if there is one, soon after the server has seen a request.
  Ending run(const ScriptedServer& server, const dl::RetryOptions& options,
             const std::function<void()>& interrupt = {}) {
    std::optional<Ending> ending;
    const auto call = [&]() -> asio::awaitable<void> {
      ending = co_await dl::async_retry(
          options, [&](const dl::Attempt&) { return ask(server.port); }, decider);
    };
    asio::co_spawn(context, call, asio::bind_cancellation_slot(signal.slot(), asio::detached));
    if (interrupt) {
      while (server.requests == 0) context.run_for(10ms);
      context.run_for(200ms);
      interrupt();
    }
    context.run_for(10s);
    REQUIRE(ending);
    return std::move(*ending);
  }

  Ending cancelled(const ScriptedServer& server, dl::Repeat repeat) {
    return run(server, {.budget = 1min, .repeat = repeat},
               [&] { signal.emit(asio::cancellation_type::terminal); });
  }

  dl::RetryDecider<> decider{dl::ExponentialBackoff{1ms, 2ms}};
  asio::cancellation_signal signal;
  asio::io_context context;
};

}  // namespace

TEST_CASE_METHOD(Loop, "asio: a safe call is tried until it succeeds") {
  const ScriptedServer server{{reply(503), hang_up(), reply(200)}};
  CHECK(*run(server, {.budget = 1min, .repeat = dl::Repeat::safe}) == "done");
  CHECK(server.requests == 3);
}

TEST_CASE_METHOD(Loop, "asio: an unsafe call is not sent again after an exception") {
  const ScriptedServer server{{hang_up()}};
  const dl::GaveUp end = run(server, {.budget = 1min, .repeat = dl::Repeat::unsafe}).error();
  CHECK(end.decision.reason == dl::Reason::outcome_unknown);
  CHECK(end.decision.error_class == cls::disconnected);
  CHECK((end.exception && server.requests == 1));
}

TEST_CASE_METHOD(Loop, "asio: cancelling leaves doubt only if a request was in flight") {
  const bool in_flight = GENERATE(true, false);
  const ScriptedServer server{{in_flight ? stay_silent() : reply(429)}};
  const dl::GaveUp end = cancelled(server, GENERATE(dl::Repeat::safe, dl::Repeat::unsafe)).error();
  CHECK(end.decision.reason == dl::Reason::cancelled);
  CHECK(end.attempts.outcome_unknown == in_flight);
  CHECK(server.requests == 1);
}

TEST_CASE_METHOD(Loop, "asio: a stop token ends a wait") {
  const ScriptedServer server{{reply(429)}};
  std::stop_source source;
  const auto end =
      run(server, {.budget = 1min, .repeat = dl::Repeat::safe, .stop = source.get_token()},
          [&] { source.request_stop(); });
  CHECK(end.error().decision.reason == dl::Reason::cancelled);
}

TEST_CASE_METHOD(Loop, "asio: the call owns its options and its callable") {
  const ScriptedServer server{{reply(503), reply(200)}};
  int retries = 0;
  auto ending = asio::co_spawn(
      context,
      [&]() -> asio::awaitable<std::string> {
        auto call = dl::async_retry(
            {.budget = 1min, .repeat = dl::Repeat::safe, .on_retry = [&](auto&&...) { ++retries; }},
            [port = std::make_shared<std::uint16_t>(server.port)](const dl::Attempt&) {
              return ask(*port);
            });
        co_return *co_await std::move(call);
      },
      asio::use_future);
  context.run();
  CHECK((ending.get() == "done" && retries == 1));
}

TEST_CASE("asio: error codes") {
  namespace error = asio::error;
  CHECK(is(dl::from_asio(error::host_not_found), dl::Transport::not_sent));
  CHECK(is(dl::from_asio(error::host_not_found_try_again), dl::Transport::not_sent));
  CHECK(is(dl::from_asio(error::connection_refused), dl::Transport::not_sent));
  CHECK(is(dl::from_asio(error::eof), dl::Transport::dropped));
  CHECK(is(dl::from_asio(error::timed_out), dl::Transport::timed_out));
  CHECK(decision_on(dl::from_asio(error::operation_aborted)).reason == dl::Reason::cancelled);
  CHECK(decision_on(dl::from_asio(error::connection_reset)).error_class == cls::disconnected);
  CHECK(in_doubt(dl::from_asio(error::host_unreachable)));
  CHECK(in_doubt(dl::from_asio(error::not_found)));
}
