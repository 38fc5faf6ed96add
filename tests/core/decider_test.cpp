#include "tests/support/catch.hpp"

#include <thread>

namespace {

using Record = dl::FailureRecord<dl::Error>;

Record first_failure(dl::Error error) {
  return {.error = std::move(error),
          .attempts = 1,
          .first_seen = T0,
          .now = T0,
          .repeat = dl::Repeat::keyed};
}

dl::HttpError wait_for(std::string_view seconds) {
  return {.status = 429, .headers = {{"retry-after", seconds}}};
}

constexpr dl::Repeat SAFE = dl::Repeat::safe;
template <class R>
concept CompleteWithoutAttempts = requires { R{.error = {}, .first_seen = T0, .repeat = SAFE}; };
template <class R>
concept CompleteWithoutFirstSeen = requires { R{.error = {}, .attempts = 1, .repeat = SAFE}; };
template <class R>
concept CompleteWithoutRepeat = requires { R{.error = {}, .attempts = 1, .first_seen = T0}; };
static_assert(!CompleteWithoutAttempts<Record> && !CompleteWithoutFirstSeen<Record> &&
              !CompleteWithoutRepeat<Record>);

}  // namespace

TEST_CASE("only a first disconnection, or a zero delay, retries at once") {
  Record dropped = first_failure(dl::TransportError{dl::Transport::dropped});
  CHECK(dl::RetryDecider{}.decide(dropped).action == dl::Action::retry);
  dropped.attempts = 2;
  CHECK(dl::RetryDecider{}.decide(dropped).action == dl::Action::backoff);
  CHECK(dl::RetryDecider{dl::ExponentialBackoff{0s}}.decide(dropped).action == dl::Action::retry);
}

TEST_CASE("a server's wait is a floor, up to the ceiling") {
  const dl::RetryDecider decider;
  for (const int seconds : {0, 60, 61, 86'400}) {
    const dl::Decision decision = decider.decide(first_failure(wait_for(std::to_string(seconds))));
    CHECK(decision.wait == std::chrono::seconds{seconds});
    CHECK(decision.delay >= decision.wait);
    CHECK(decision.delay <= std::chrono::seconds{seconds + 4});
  }
  Record endless = first_failure(wait_for("99999999999999999999999"));
  CHECK(decider.decide(endless).delay == 24h);
  endless.outcome_unknown = true;
  endless.repeat = dl::Repeat::safe;
  CHECK(dl::RetryDecider{dl::WaitCeiling{dl::Milliseconds::max()}}.decide(endless).delay ==
        dl::Milliseconds::max());
}

TEST_CASE("a server's no, and a deadline, each end the call with their own reason") {
  const dl::RetryDecider decider;
  CHECK(decider
            .decide(first_failure(
                dl::HttpError{.status = 503, .headers = {{"x-should-retry", "false"}}}))
            .reason == dl::Reason::do_not_retry);
  Record record = first_failure(wait_for("60"));
  record.deadline = T0 + 59s;
  CHECK(fmt::to_string(decider.decide(record)) == "dead_letter (rate_limited, deadline)");
  CHECK(dl::RetryDecider{dl::WaitCeiling{1s}}.decide(record).reason == dl::Reason::deadline);
  record.deadline = T0 + 64s;
  CHECK(decider.decide(record).action == dl::Action::backoff);
}

TEST_CASE("never twice") {
  const auto reason = [](int status, dl::Repeat repeat, dl::Milliseconds age,
                         bool doubt_before = false) {
    return dl::RetryDecider{}
        .decide(dl::FailureRecord{.error = dl::HttpError{.status = status},
                                  .attempts = 2,
                                  .first_seen = T0,
                                  .now = T0 + age,
                                  .repeat = repeat,
                                  .outcome_unknown = doubt_before,
                                  .may_repair = true})
        .reason;
  };
  using enum dl::Repeat;
  using enum dl::Reason;
  CHECK(reason(429, unsafe, 0s) == retry);
  CHECK(reason(503, unsafe, 0s) == outcome_unknown);
  CHECK(reason(504, unsafe, 0s) == outcome_unknown);
  CHECK(reason(504, keyed, 23h) == retry);
  CHECK(reason(504, keyed, 24h - 20min) == outcome_unknown);  // it could arrive too late
  CHECK(reason(504, keyed, -2h) == outcome_unknown);          // the clock has stepped back
  CHECK(reason(429, keyed, 25h, true) == outcome_unknown);
  CHECK(reason(504, safe, 25h) == retry);
  CHECK(reason(400, unsafe, 0s) == repair);
  CHECK(reason(400, keyed, 0s, true) == outcome_unknown);
  CHECK(reason(400, safe, 0s, true) == repair);
}

TEST_CASE("repair is opt-in, and only for bad arguments") {
  CHECK(dl::RetryDecider{}.decide(first_failure(dl::HttpError{400})).reason ==
        dl::Reason::permanent_error);
  Record broke =
      first_failure(dl::HttpError{400, "invalid_request_error", "Your credit balance is too low"});
  broke.may_repair = true;
  CHECK(fmt::to_string(dl::RetryDecider{}.decide(broke)) ==
        "dead_letter (quota_exhausted, permanent_error)");
}

TEST_CASE("a user's rules chain in front of the built-in ones") {
  struct DbError {
    bool busy;
  };
  const auto teapot = [](const dl::HttpError& error) -> std::optional<dl::ErrorClass> {
    return error.code == "brewing" ? std::optional{cls::rate_limited} : std::nullopt;
  };
  const auto database = [](const DbError& error) {
    return dl::Classification{.error_class = error.busy ? cls::transient : cls::refused,
                              .wait = 1min};
  };
  STATIC_REQUIRE(dl::ErrorClassifier<decltype(teapot), dl::HttpError>);
  STATIC_REQUIRE(!dl::ErrorClassifier<decltype(teapot), DbError>);
  const dl::RetryDecider decider{dl::chain(teapot, database)};

  const dl::Decision renamed =
      decider.decide(first_failure(dl::HttpError{500, "brewing", "", {{"retry-after", "9"}}}));
  CHECK(renamed.error_class == cls::rate_limited);
  CHECK(renamed.wait == 9s);
  CHECK(renamed.outcome_unknown);
  CHECK(decider.decide(first_failure(dl::HttpError{404})).error_class == cls::permanent_target);
  CHECK(decider.decide(first_failure(dl::GrpcError{16})).error_class == cls::credential);
  CHECK(decider
            .decide(dl::FailureRecord{.error = DbError{true},
                                      .attempts = 1,
                                      .first_seen = T0,
                                      .now = T0,
                                      .repeat = dl::Repeat::keyed})
            .delay >= 1min);
}

TEST_CASE("a decider is built from parts in any order, and copies") {
  struct Twice {
    [[nodiscard]] static dl::DeadLetterDecision should_dead_letter(int attempts, dl::TimePoint,
                                                                   dl::TimePoint, dl::ErrorClass) {
      return {attempts >= 2, dl::Reason::attempts_and_age};
    }
  };
  const dl::RetryDecider original{[](int, double) { return 7s; }, dl::Seed{1}, Twice{},
                                  [](const auto&) { return cls::transient; }};
  const dl::RetryDecider copy{original};  // NOLINT(performance-unnecessary-copy-initialization)
  Record record = first_failure(dl::HttpError{404});
  CHECK(copy.decide(record).delay == 7s);
  record.attempts = 2;
  CHECK(copy.decide(record).action == dl::Action::dead_letter);
}

TEST_CASE("threads share a decider", "[threads]") {
  const dl::RetryDecider decider{dl::Seed{3}};
  std::atomic<int> backoffs = 0;
  const auto work = [&] {
    for (int i = 0; i < 1000; ++i) {
      backoffs += decider.decide(first_failure(dl::HttpError{403, "SlowDown"})).action ==
                          dl::Action::backoff
                      ? 1
                      : 0;
    }
  };
  {
    const std::jthread other{work};
    work();
  }
  CHECK(backoffs == 2000);
}

TEST_CASE("public values format") {
  CHECK(fmt::format("{:>8}|{}|{}|{}", cls::refused, dl::Action::backoff, dl::Reason::outage,
                    dl::Repeat::keyed) == " refused|backoff|outage|keyed");
  CHECK(fmt::to_string(dl::HttpError{429, "slow_down", "Easy"}) == "HTTP 429 slow_down: Easy");
  CHECK(fmt::to_string(dl::Classification{.wait = 90s}) == "unknown, wait 1m 30s, outcome unknown");
  CHECK(fmt::to_string(dl::DeadLetterDecision{true, dl::Reason::permanent_error}) ==
        "dead_letter (permanent_error)");
}
