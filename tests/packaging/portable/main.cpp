// Uses each entry header that must work without exceptions, on libc++ and for Windows.
#ifdef _WIN32
#include <windows.h>
#endif

#include <deadletter/deadletter.hpp>
#include <deadletter/policy.hpp>
#include <deadletter/response.hpp>
#if __has_include(<deadletter/agent.hpp>)
#include <deadletter/agent.hpp>
#endif

#include <cstdio>

namespace dl = deadletter;
using namespace std::chrono_literals;

namespace {

int failures = 0;

template <class T>
  requires std::constructible_from<bool, T>
void check(T holds, const char* what) {
  if (!holds) ++failures, std::fprintf(stderr, "failed: %s\n", what);
}

dl::Decision decide(dl::Error error, dl::TimePoint now = {}) {
  return dl::RetryDecider{}.decide(
      dl::FailureRecord<dl::Error>{std::move(error), 1, now, now, dl::Repeat::safe});
}

// The system clock's tick, and so its range, differs between standard libraries.
void check_time() {
  constexpr dl::TimePoint noon = std::chrono::sys_days{2026y / 6 / 1} + 12h;
  const dl::AttemptAndAgeDeadLetterPolicy policy{3, 60s};
  check(policy.should_dead_letter(3, noon, noon + 60s), "old enough");
  check(!policy.should_dead_letter(3, noon, noon + 60s - dl::TimePoint::duration{1}),
        "one tick too young");
  check(policy.should_dead_letter(3, (dl::TimePoint::min)(), (dl::TimePoint::max)()),
        "the whole clock");

  const auto wait = [&](const char* date) {
    return decide(*dl::failure_in(503, {{"Retry-After", date}}, ""), noon).wait;
  };
  check(wait("Mon, 01 Jun 2026 12:00:30 GMT") == 30s, "a date");
  check(wait("Fri, 31 Dec 9999 23:59:59 GMT") > 24h * 365, "a distant date");
}

void check_loop(dl::Milliseconds budget) {
  dl::OutageGate gate;
  const auto result = dl::retry(
      {.budget = budget, .repeat = dl::Repeat::keyed, .gate = &gate},
      [](const dl::Attempt& attempt) -> dl::Result<int> {
        const char* body = attempt.number == 1 ? R"({"error":{"code":"overloaded_error"}})" : "{}";
        if (auto error = dl::failure_in(200, {}, body)) return *error;
        return attempt.number;
      },
      dl::RetryDecider{dl::ExponentialBackoff{1ms, 2ms}});
  check(result && *result == 2, "a retry");
}

void check_errors() {
  check(dl::failure_in(500, {}, "{\"error\":\"\xff\\ud800 1e999").has_value(), "broken JSON");
  check(fmt::to_string(decide(dl::HttpError{.status = 401})) ==
            "dead_letter (credential, permanent_error)",
        "formatting");
  const auto same = [](int native, std::errc twin) {
    const dl::Decision a = decide(std::error_code{native, std::system_category()});
    const dl::Decision b = decide(std::make_error_code(twin));
    return a.error_class == b.error_class && a.outcome_unknown == b.outcome_unknown;
  };
#ifdef _WIN32
  check(same(WSAECONNREFUSED, std::errc::connection_refused), "WSAECONNREFUSED");
  check(same(WSAECONNRESET, std::errc::connection_reset), "WSAECONNRESET");
  check(same(WSAECONNABORTED, std::errc::connection_aborted), "WSAECONNABORTED");
  check(same(WSAETIMEDOUT, std::errc::timed_out), "WSAETIMEDOUT");
  check(same(WSAEHOSTUNREACH, std::errc::host_unreachable), "WSAEHOSTUNREACH");
  check(same(WSAEADDRNOTAVAIL, std::errc::address_not_available), "WSAEADDRNOTAVAIL");
#else
  check(same(ECONNREFUSED, std::errc::connection_refused), "ECONNREFUSED");
#endif
}

void check_agent() {
#if __has_include(<deadletter/agent.hpp>)
  dl::LoopGuard guard;
  int sent = 0;
  const auto send = [&](const dl::Attempt&, const std::string&) -> dl::Result<std::string> {
    return ++sent, dl::TransportError{dl::Transport::timed_out};
  };
  for (const char* id : {"call-1", "call-2"}) {
    const dl::ToolCall call{id, "charge", R"({"amount":5.5})", dl::Repeat::unsafe};
    check(!guard.run(call, 1min, send).text.empty(), "a reply for the model");
  }
  check(sent == 1, "never twice");
  const auto result = dl::mcp::result_of(
      R"({"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"hi"}]}})");
  check(result && *result == "hi", "an MCP result");
  check(!dl::mcp::result_of(R"({"result":)"), "a broken MCP result");
#endif
}

}  // namespace

int main() {
  static_assert(DEADLETTER_VERSION > 0);
  check_time();
  check_loop(1min);
  check_loop((dl::Milliseconds::max)());
  check_errors();
  check_agent();
  return failures;
}
