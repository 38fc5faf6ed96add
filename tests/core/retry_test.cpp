#include "tests/support/catch.hpp"

#include <thread>

namespace {

struct FakeTimer {
  dl::TimePoint time = T0;
  dl::Milliseconds oversleep{};
  [[nodiscard]] dl::TimePoint now() const { return time; }
  void sleep(dl::Milliseconds delay, const std::stop_token& /*stop*/) { time += delay + oversleep; }
};

dl::Result<int> unavailable(const dl::Attempt& /*attempt*/) { return dl::HttpError{.status = 503}; }

}  // namespace

TEST_CASE("retry rides out a 30 min outage, and tells the callable the time left") {
  FakeTimer timer;
  const auto result = dl::retry(
      {.budget = 2h, .repeat = dl::Repeat::unsafe},
      [&](const dl::Attempt& attempt) -> dl::Result<int> {
        CHECK(attempt.time_left == T0 + 2h - timer.time);
        if (timer.time < T0 + 30min) return dl::TransportError{dl::Transport::not_sent};
        return attempt.number;
      },
      dl::RetryDecider{}, timer);
  REQUIRE(result);
  CHECK(*result > 10);
}

TEST_CASE("max_attempts of 3 with no age floor runs exactly three times") {
  const auto result =
      dl::retry({.budget = 1h, .repeat = dl::Repeat::safe}, unavailable,
                dl::RetryDecider{dl::AttemptAndAgeDeadLetterPolicy{3, 0s}}, FakeTimer{});
  CHECK(result.error().attempts.count == 3);
  CHECK(result.error().decision.reason == dl::Reason::attempts_and_age);
}

TEST_CASE("retry never starts an attempt past its budget") {
  FakeTimer timer;
  const dl::RetryOptions options{.budget = 1min, .repeat = dl::Repeat::safe};
  CHECK(dl::retry(options, unavailable, dl::RetryDecider{}, timer).error().decision.reason ==
        dl::Reason::deadline);
  CHECK(timer.time <= T0 + 1min);
  CHECK(dl::retry(options, unavailable, dl::RetryDecider{}, FakeTimer{.oversleep = 1h})
            .error()
            .attempts.count == 1);
  CHECK(contains(complaint_of([] {
                   return dl::retry({.budget = 0s, .repeat = dl::Repeat::safe}, unavailable);
                 }),
                 "budget"));
}

TEST_CASE("an exception leaves the outcome unknown") {
  const auto result =
      dl::retry({.budget = 1h, .repeat = dl::Repeat::unsafe},
                [](const dl::Attempt&) -> dl::Result<int> { throw std::runtime_error{"boom"}; });
  CHECK(result.error().decision.reason == dl::Reason::outcome_unknown);
  CHECK(result.error().attempts.errors.at(0).error == "exception: boom");
}

TEST_CASE("a stop request ends a real sleep", "[threads]") {
  std::stop_source source;
  std::jthread stopper;
  const auto result =
      dl::retry({.budget = 48h, .repeat = dl::Repeat::safe, .stop = source.get_token()},
                [&](const dl::Attempt&) -> dl::Result<int> {
                  stopper = std::jthread{[&] { source.request_stop(); }};
                  return dl::HttpError{.status = 429, .wait = 20h};
                });
  CHECK(result.error().decision.reason == dl::Reason::cancelled);
}

TEST_CASE("a repair happens once, and is shown the error") {
  std::vector<std::string> shown;
  const auto result = dl::retry({.budget = 1h, .repeat = dl::Repeat::keyed, .repair = true},
                                [&](const dl::Attempt& attempt) -> dl::Result<int> {
                                  if (attempt.repair) shown.emplace_back(attempt.last_error);
                                  return dl::HttpError{.status = 422, .message = "bad date"};
                                });
  CHECK(shown == std::vector{"HTTP 422: bad date"s});
  CHECK(result.error().attempts.count == 2);
  CHECK(result.error().attempts.repaired);
}

TEST_CASE("Attempts keeps the first and last errors, within a bound, and remembers doubt") {
  dl::Attempts attempts;
  for (int n = 1; n <= 1000; ++n) {
    const dl::HttpError error{.status = n == 100 ? 504 : 529,
                              .message = std::to_string(n) + std::string(5000, '.')};
    REQUIRE(attempts.fail(dl::RetryDecider{}, error, {dl::Repeat::safe}, T0).action ==
            dl::Action::backoff);
  }
  CHECK(attempts.errors.size() == 20);
  CHECK(attempts.errors.front().error.starts_with("HTTP 529: 1."));
  CHECK(attempts.errors.back().error.starts_with("HTTP 529: 1000."));
  CHECK(attempts.errors.back().error.size() <= dl::Attempts::MAX_ERROR_SIZE);
  CHECK(attempts.errors.back().n == 1000);
  CHECK(attempts.in_doubt()->n == 100);
  CHECK(attempts.obstacle({dl::Repeat::keyed}, T0 + 24h) == dl::Reason::outcome_unknown);
  CHECK_FALSE(attempts.obstacle({dl::Repeat::keyed}, T0 + 23h));
}

TEST_CASE("a resend must arrive before its key expires, by a clock that has not stepped back") {
  dl::Attempts attempts;
  attempts.start(T0);
  (void)attempts.fail(dl::RetryDecider{}, dl::HttpError{504}, {dl::Repeat::keyed}, T0 + 20h);
  CHECK(attempts.may_send({dl::Repeat::keyed}, T0 + 23h));
  CHECK_FALSE(attempts.may_send({.repeat = dl::Repeat::keyed, .timeout = 1h}, T0 + 23h));
  CHECK_FALSE(attempts.may_send({dl::Repeat::keyed}, T0 + 24h - 1min));
  CHECK_FALSE(attempts.may_send({dl::Repeat::keyed}, T0 + 10h));

  dl::Milliseconds time_left{};
  (void)dl::retry(
      {.budget = 1h, .repeat = dl::Repeat::keyed, .key_lifetime = 1min},
      [&](const dl::Attempt& attempt) -> dl::Result<int> {
        time_left = attempt.time_left;
        return attempt.number == 1 ? dl::Result<int>{dl::HttpError{504}} : 0;
      },
      dl::RetryDecider{}, FakeTimer{});
  CHECK((time_left > 50s && time_left < 1min));
}

TEST_CASE("Attempts holds no credential, even one that straddles its cut") {
  for (std::size_t padding = 2000; padding < 2050; ++padding) {
    dl::Attempts attempts;
    const std::string message = std::string(padding, ' ') + "amqp://bo:Tr0ub4dor@mq/";
    (void)attempts.fail(dl::RetryDecider{}, dl::HttpError{500, "", message}, {dl::Repeat::safe});
    CHECK_FALSE(contains(attempts.errors.at(0).error, "Tr0"));
  }
}

TEST_CASE("retry logs each retry, stops at its cap, and keeps the last error as it was") {
  std::vector<int> logged;
  const auto result =
      dl::retry({.budget = 1h,
                 .repeat = dl::Repeat::safe,
                 .max_attempts = 3,
                 .on_retry = [&](const dl::FailedAttempt& failure,
                                 const dl::Decision&) { logged.push_back(failure.n); }},
                unavailable, dl::RetryDecider{}, FakeTimer{});
  CHECK(logged == std::vector{1, 2});
  CHECK(std::get<dl::HttpError>(result.error().error.value()).status == 503);
}

TEST_CASE("an exception goes to the classifier that takes its type, and is kept") {
  const auto by_type = [](const std::domain_error&) { return cls::refused; };
  const auto by_text = [](const std::exception& error) -> std::optional<dl::ErrorClass> {
    return contains(error.what(), "key") ? std::optional{cls::credential} : std::nullopt;
  };
  const auto ending = [&](const auto& thrown) {
    return dl::retry(
               {.budget = 1s, .repeat = dl::Repeat::unsafe},
               [&](const dl::Attempt&) -> dl::Result<int> { throw thrown; },
               dl::RetryDecider{dl::chain(by_type, by_text)}, FakeTimer{})
        .error();
  };
  CHECK(ending(std::domain_error{"key"}).decision.error_class == cls::refused);
  CHECK(ending(std::runtime_error{"key"}).decision.error_class == cls::credential);
  CHECK(ending(std::runtime_error{"key"}).attempts.outcome_unknown);
  CHECK(ending(std::system_error{std::make_error_code(std::errc::operation_canceled)})
            .decision.error_class == cls::refused);
  CHECK_THROWS_AS(std::rethrow_exception(ending(7).exception), int);
}

TEST_CASE("a cancelled request is reported as one") {
  const dl::Error error =
      GENERATE(as<dl::Error>{}, dl::TransportError{dl::Transport::cancelled}, dl::GrpcError{1},
               std::make_error_code(std::errc::operation_canceled));
  const auto result = dl::retry({.budget = 1h, .repeat = dl::Repeat::safe},
                                [&](const dl::Attempt&) -> dl::Result<int> { return error; });
  CHECK(result.error().decision.reason == dl::Reason::cancelled);
}

TEST_CASE("a remedy is opt-in and bounded, and obeys never twice") {
  const auto asked = [](dl::Remedy needed, dl::Remedy offered, bool in_doubt = false) {
    int times = 0;
    const auto result = dl::retry(
        {.budget = 1h, .repeat = dl::Repeat::keyed, .remedies = offered},
        [&](const dl::Attempt& attempt) -> dl::Result<int> {
          times += attempt.remedy == needed ? 1 : 0;
          return dl::ToolError{
              {.error_class = cls::refused, .outcome_unknown = in_doubt, .remedy = needed}};
        });
    CHECK(result.error().decision.remedy == needed);
    return times;
  };
  using enum dl::Remedy;
  CHECK(asked(refresh_token, new_session) == 0);
  CHECK(asked(refresh_token, new_session | refresh_token, true) == 1);
  CHECK(asked(shrink_input, shrink_input) == 3);
  CHECK(asked(shrink_input, shrink_input, true) == 0);
}
