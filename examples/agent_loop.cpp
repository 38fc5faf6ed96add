// An agent's own retry loop, on a simulated clock. It needs only the core.

#include <deadletter/deadletter.hpp>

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
  const dl::CallTerms terms{.repeat = dl::Repeat::keyed, .repair = true};
  const dl::TimePoint start = std::chrono::system_clock::now();
  dl::TimePoint now = start;
  dl::Attempts attempts;
  const auto say = [&](int attempt, std::string_view what) {
    const auto elapsed = std::chrono::duration_cast<dl::Milliseconds>(now - start);
    fmt::print("  {:>7}  attempt {:<3} {}\n", dl::format_duration(elapsed), attempt, what);
  };

  fmt::print("{}\n", title);
  while (true) {
    attempts.start(now);
    const Reply error = tool(attempts.count + 1, arguments);
    if (!error) return say(attempts.count + 1, "succeeded");

    const dl::Decision decision = attempts.fail(decider, *error, terms, now);
    if (attempts.count <= 5 || decision.action == dl::Action::dead_letter) {
      say(attempts.count, fmt::format("{} -> {}", dl::describe(*error), decision));
    }
    switch (decision.action) {
      case dl::Action::retry:
        if (decision.reason == dl::Reason::repair) {
          arguments = ask_model_to_repair(dl::describe(*error));
        }
        break;
      case dl::Action::backoff: now += decision.delay; break;  // a real agent waits here
      case dl::Action::dead_letter: return;                    // and here it parks the call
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
}
