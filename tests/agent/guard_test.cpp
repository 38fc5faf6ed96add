#include <deadletter/agent.hpp>

#include "tests/support/catch.hpp"

namespace {

using enum dl::Repeat;

const dl::Error TIMEOUT = dl::TransportError{dl::Transport::timed_out};
const dl::Error FAILING_TESTS =
    dl::mcp::result_of(R"({"result":{"content":[{"text":"2 failed"}],"isError":true}})").error();

struct Conversation {
  struct Clock {
    dl::TimePoint time = T0;
    [[nodiscard]] dl::TimePoint now() const { return time; }
    void sleep(dl::Milliseconds delay, const dl::StopToken& /*stop*/) { time += delay; }
  } clock;
  dl::LoopGuard guard;
  std::vector<std::string> keys;  // of the requests that were sent
  int ids = 0;

  dl::ToolReply ask(std::string tool, dl::Repeat repeat, const std::optional<dl::Error>& error = {},
                    std::string arguments = "{}") {
    return guard.run(
        {fmt::format("call-{}", ++ids), std::move(tool), std::move(arguments), repeat},
        {.budget = 1min, .repeat = repeat, .max_attempts = 1},
        [&](const dl::Attempt&, const std::string& key) {
          keys.push_back(key);
          return error ? dl::Result<std::string>{*error} : "ok";
        },
        dl::RetryDecider{}, clock);
  }
};

}  // namespace

TEST_CASE_METHOD(Conversation,
                 "an unsafe call in doubt is not sent again, however it is spelt, until settled") {
  CHECK(ask("pay", unsafe, TIMEOUT, R"({"a":1,"b":2})").in_doubt);
  CHECK_FALSE(ask("edit", unsafe).failed);
  clock.time += 1000h;
  for (const bool stuck : {false, false, true}) {
    const dl::ToolReply reply = ask("pay", unsafe, {}, R"({ "b":2.0, "a":1 })");
    CHECK((reply.refused && reply.stuck == stuck && contains(reply.text, "call-1")));
  }
  guard.settle({"", "pay", R"({"a":1,"b":2})", unsafe}, false);
  CHECK(ask("pay", unsafe, {}, R"({"a":1,"b":2})").text == "ok");
}

TEST_CASE_METHOD(Conversation, "a keyed call in doubt goes under its first key, while that lives") {
  (void)ask("pay", keyed, TIMEOUT);
  const dl::ToolReply second = ask("pay", keyed, dl::HttpError{429});
  CHECK((second.in_doubt && second.ending.value().key == keys[0]));
  clock.time += 1min;
  CHECK(ask("pay", keyed).key_of == "call-1");
  CHECK(ask("pay", keyed, TIMEOUT).key_of == "call-4");  // a second purchase
  CHECK((keys[0] == keys[1] && keys[1] == keys[2] && keys[2] != keys[3]));
  clock.time += 24h;
  CHECK(ask("pay", keyed).refused);
  CHECK(Conversation{}.ask("pay", keyed).key != keys[0]);
}

TEST_CASE_METHOD(Conversation, "a call that failed twice waits for a change, or for a minute") {
  for (int i = 0; i < 2; ++i) {
    CHECK_FALSE(ask("test", unsafe, FAILING_TESTS).refused);
    CHECK_FALSE(ask("read", safe).failed);
  }
  CHECK(contains(ask("test", unsafe).text, "failed 2 times"));
  clock.time += 1min;
  CHECK_FALSE(ask("test", unsafe, FAILING_TESTS).refused);
  for (int edits = 0; edits < 9; ++edits) {
    CHECK_FALSE(ask("edit", unsafe).failed);
    CHECK_FALSE(ask("test", unsafe, FAILING_TESTS).refused);
  }
}

TEST_CASE_METHOD(Conversation, "memory is bounded, and no doubt is forgotten to keep it so") {
  (void)ask("pay", unsafe, TIMEOUT);
  const dl::ToolCall slow{"slow", "ship", "{}", unsafe};
  const dl::ToolReply cleared = guard.check(slow, T0);
  for (int i = 0; i < 1100; ++i) (void)ask("read", safe, FAILING_TESTS, std::to_string(i));
  CHECK((ask("pay", unsafe).refused && ask("ship", unsafe).refused));
  guard.succeeded(slow, cleared);
  for (int i = 0; i < 1100; ++i) (void)ask("pay", unsafe, TIMEOUT, std::to_string(i));
  CHECK(keys.size() == 1100 + 1024);
  CHECK_FALSE(ask("read", safe).failed);
}

TEST_CASE_METHOD(Conversation,
                 "a call with effects is refused while its twin runs, and only then") {
  const dl::Repeat repeat = GENERATE(safe, keyed, unsafe);
  const dl::ToolCall call{"twin", "pay", "{}", repeat};
  const dl::ToolReply cleared = guard.check(call, T0);
  for (int i = 0; i < 4; ++i) {
    const dl::ToolReply twin = ask("pay", repeat);
    CHECK((twin.refused == (repeat != safe) && !twin.stuck && !twin.in_doubt));
  }
  CHECK_FALSE(ask("pay", repeat, {}, R"({"a":1})").refused);
  guard.succeeded(call, cleared);
  CHECK_FALSE(ask("pay", repeat, dl::HttpError{400}).refused);
  CHECK_FALSE(ask("pay", repeat).refused);
}

TEST_CASE_METHOD(Conversation, "the success of a call that was settled early ends no later doubt") {
  const dl::ToolCall call{"slow", "pay", "{}", unsafe};
  const dl::ToolReply cleared = guard.check(call, T0);
  guard.settle(call, false);
  CHECK(ask("pay", unsafe, TIMEOUT).in_doubt);
  guard.succeeded(call, cleared);
  CHECK(ask("pay", unsafe).refused);
}

TEST_CASE_METHOD(Conversation,
                 "the reply says what failed, whether it happened and what to do, briefly") {
  const std::string log = "START " + std::string(100'000, '.') + " password=hunter2 END";
  const std::string text = ask("a", unsafe, dl::ToolError{.message = log}).text;
  CHECK(
      (text.size() < 1500 && contains(text, "START") && contains(text, "password=[redacted] END")));
  CHECK(contains(text, "Do not send it again"));
  CHECK(
      contains(ask("b", unsafe, dl::HttpError{401}).text, "Nothing was changed. Other arguments"));
  CHECK(contains(ask("c", safe, dl::HttpError{.status = 429, .wait = 20min}).text,
                 "may pass in 20m"));
  CHECK(contains(ask("d", unsafe, FAILING_TESTS).text, "The tool ran"));
}

TEST_CASE_METHOD(Conversation, "a refusal ends with the wait that the server stated") {
  const dl::HttpError limited{.status = 429, .headers = {{"retry-after", "30"}}};
  for (const bool refused : {false, false, true}) {
    CHECK(ask("find", safe, limited).refused == refused);
  }
  clock.time += 31s;
  CHECK(ask("find", safe).text == "ok");
}

TEST_CASE("a call past its deadline is not sent, and does not count as a failure") {
  dl::LoopGuard guard;
  const dl::ToolCall call{.task_id = "1",
                          .tool = "pay",
                          .arguments = "{}",
                          .repeat = unsafe,
                          .deadline = dl::TimePoint{1h}};
  for (int i = 0; i < 3; ++i) {
    const dl::ToolReply reply = guard.run(call, 1min, [](const dl::Attempt&, const std::string&) {
      return dl::Result<std::string>{"ok"};
    });
    CHECK(
        (reply.failed && !reply.refused && reply.ending->decision.reason == dl::Reason::deadline));
  }
}

TEST_CASE("a hook that throws does not lose the doubt") {
  dl::LoopGuard guard;
  const dl::ToolCall call{"1", "pay", "{}", keyed};
  std::string first_key;
  CHECK_THROWS(
      guard.run(call,
                {.budget = 1min,
                 .repeat = keyed,
                 .on_retry = [](const auto&, const auto&) { throw std::runtime_error{"log"}; }},
                [&](const dl::Attempt&, const std::string& key) {
                  first_key = key;
                  return dl::Result<std::string>{TIMEOUT};
                }));
  CHECK(guard.check(call).key == first_key);
}
