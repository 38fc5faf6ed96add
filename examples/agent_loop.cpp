// An agent's own retry loop, on a simulated clock.

#include <deadletter/agent.hpp>

#include <fmt/format.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace dl = deadletter;
using namespace std::chrono_literals;

namespace {

using Reply = std::optional<dl::Error>;  // empty on success
using Tool = std::function<Reply(int attempt, std::string_view arguments)>;

std::string ask_model_to_repair(std::string_view /*error*/) { return R"({"date":"2027-03-01"})"; }

void run_call(std::string_view title, std::string arguments, const Tool& tool) {
  const dl::RetryDecider decider{dl::Seed{1}};  // seeded only to make this output repeatable
  dl::Call call{{.repeat = dl::Repeat::keyed, .repair = true}, decider};
  const dl::TimePoint start = std::chrono::system_clock::now();
  dl::TimePoint now = start;

  const auto say = [&](int attempt, std::string_view what) {
    const auto elapsed = std::chrono::duration_cast<dl::Milliseconds>(now - start);
    fmt::print("  {:>7}  attempt {:<3} {}\n", dl::format_duration(elapsed), attempt, what);
  };

  fmt::print("{}\n", title);
  while (true) {
    const dl::Step step = call.next(now);
    if (step.park) return;  // a real agent parks the call here
    if (step.wait) {
      now += *step.wait;  // and waits here
      continue;
    }
    if (step.repair) arguments = ask_model_to_repair(call.attempts().last_error());

    const int attempt = call.attempts().count + 1;
    const Reply error = tool(attempt, arguments);
    if (!error) return call.succeeded(now), say(attempt, "succeeded");
    const dl::Decision decision = call.failed(*error, now);
    if (attempt <= 5 || decision.action == dl::Action::dead_letter) {
      say(attempt, fmt::format("{} -> {}", dl::describe(*error), decision));
    }
  }
}

/// A retry loop cannot see this one: the model itself sends the call again, under a new id.
void run_doom_loop() {
  fmt::print("A doom loop: a charge times out, and the model keeps asking for it\n");
  dl::LoopGuard guard;
  int charges = 0;
  for (int n = 1; n <= 30; ++n) {
    const dl::ToolCall call{fmt::format("call-{}", n), "charge", R"({"amount":500})",
                            dl::Repeat::unsafe};
    const dl::ToolReply reply = guard.run(
        call, 60s, [&](const dl::Attempt&, const std::string&) -> dl::Result<std::string> {
          return ++charges, dl::TransportError{dl::Transport::timed_out};
        });
    fmt::print("  {}: {}\n", call.task_id, reply.text.substr(0, reply.text.find_first_of(",\n")));
    if (reply.stuck) {
      return fmt::print("  The model is stuck, so the turn ends. Charges sent: {}\n", charges);
    }
  }
}

}  // namespace

int main() {
  run_call("A blip", "{}", [](int attempt, std::string_view) -> Reply {
    if (attempt == 1) return dl::TransportError{dl::Transport::dropped};
    if (attempt == 2) return dl::HttpError{.status = 503};
    return std::nullopt;
  });
  run_call("A rate limit", "{}", [](int attempt, std::string_view) -> Reply {
    if (attempt == 1) return dl::HttpError{.status = 429, .headers = {{"Retry-After", "20"}}};
    return std::nullopt;
  });
  run_call("A revoked key", "{}", [](int, std::string_view) -> Reply {
    return dl::HttpError{.status = 401, .code = "invalid_api_key"};
  });
  run_call("Bad arguments, repaired once", R"({"date":"soon"})",
           [](int, std::string_view arguments) -> Reply {
             if (arguments.find("soon") == std::string_view::npos) return std::nullopt;
             return dl::HttpError{.status = 422, .message = "date must be YYYY-MM-DD"};
           });
  run_call("A poison call: five failures are not enough, it must also be 6 h old", "{}",
           [](int, std::string_view) -> Reply { return dl::HttpError{.status = 500}; });
  run_doom_loop();
}
