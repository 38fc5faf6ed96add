#include "tests/support/catch.hpp"

namespace {

constexpr dl::Milliseconds NO_WAIT = -1ms;

}  // namespace

TEST_CASE("waits in headers") {
  const std::pair<dl::Headers, dl::Milliseconds> table[] = {
      {{{"Retry-After", "120"}}, 120s},
      {{{"Retry-After", "1.5"}}, 1500ms},
      {{{"Retry-After", "0"}}, 0s},
      {{{"Retry-After", "5, 30"}}, 30s},
      {{{"Retry-After", std::string(400, '9')}}, dl::Milliseconds::max()},
      {{{"Retry-After", "-5"}}, NO_WAIT},
      {{{"Retry-After", "soon"}}, NO_WAIT},
      {{{"Retry-After", "Mon, 01 Jun 2026 12:00:30 GMT"}}, 30s},
      {{{"Retry-After", "Monday, 01-Jun-26 12:00:30 GMT"}}, 30s},
      {{{"Retry-After", "Mon Jun  1 12:00:30 2026"}}, 30s},
      {{{"Retry-After", "mon, 01 jun 2026 12:00:60 +0000"}}, 60s},
      {{{"Retry-After", "Monday, 01-Jun-76 12:00:00 GMT"}}, std::chrono::days{18263}},
      {{{"Retry-After", "Wednesday, 01-Jun-77 12:00:00 GMT"}}, 0s},
      {{{"Retry-After", "Mon, 31 Jun 2026 12:00:30 GMT"}}, NO_WAIT},
      {{{"Retry-After", "2026-06-01T17:31:00+05:30"}}, 60s},
      {{{"Retry-After", "Mon, 01 Jun 2020 08:00:09 GMT"},
        {"Date", "Mon, 01 Jun 2020 08:00:00 GMT"}},
       9s},
      {{{"Retry-After", "2"}, {"retry-after-ms", "1250"}}, 1250ms},
      {{{"Retry-After", "2"}, {"RateLimit", R"("a";r=0;t=50)"}}, 2s},
      {{{"RateLimit", R"("day";r=9;t=900, "burst";r=0;t=5)"}}, 5s},
      {{{"RateLimit", R"("day";t=900)"}, {"RateLimit", R"("burst";t=4;r=0)"}}, 4s},
      {{{"RateLimit", "limit=10, remaining=0, reset=6"}}, 6s},
      {{{"RateLimit-Reset", "8"}}, 8s},
      {{{"X-RateLimit-Remaining", "0"}, {"X-RateLimit-Reset", "1780315260"}}, 60s},
      {{{"X-RateLimit-Remaining", "0"}, {"X-RateLimit-Reset", "1780315260500"}}, 60500ms},
      {{{"X-RateLimit-Remaining", "3"}, {"X-RateLimit-Reset", "60"}}, NO_WAIT},
      {{{"X-RateLimit-Remaining", "0, 90"}, {"X-RateLimit-Reset", "1, 86400"}}, 1s},
      {{{"X-RateLimit-Remaining", "0"},
        {"X-RateLimit-Reset", "1880315260"},
        {"X-RateLimit-Reset-After", "2.5"}},
       2500ms},
      {{{"x-ratelimit-remaining-requests", "9"},
        {"x-ratelimit-reset-requests", "20m"},
        {"x-ratelimit-remaining-tokens", "0"},
        {"x-ratelimit-reset-tokens", "6m0.5s"}},
       360500ms},
      {{{"anthropic-ratelimit-tokens-remaining", "0"},
        {"anthropic-ratelimit-tokens-reset", "2026-06-01T12:00:20Z"}},
       20s}};
  for (const auto& [headers, expected] : table) {
    INFO(headers.begin()->first << ": " << headers.begin()->second);
    CHECK(
        dl::classify(dl::HttpError{.status = 429, .headers = headers}, T0).wait.value_or(NO_WAIT) ==
        expected);
  }
  const dl::Headers spent{{"X-RateLimit-Remaining", "0"}, {"X-RateLimit-Reset", "60"}};
  CHECK_FALSE(dl::classify(dl::HttpError{.status = 500, .headers = spent}, T0).wait);
}

TEST_CASE("waits in prose") {
  const std::pair<std::string, dl::Milliseconds> table[] = {
      {"Please try again in 1m2.5s.", 62500ms},
      {"try again in 20ms", 20ms},
      {"Retry after 47", 47s},
      {"Please retry your request in about 1 hour, 2 minutes and 3 seconds", 3723s},
      {"Wait 20 seconds", 20s},
      {"Your limit resets in 1.02:00:03.", 26h + 3s},
      {"Retry after 2026-06-01T12:15:00.000Z", 15min},
      {R"(upstream: {"retryDelay": "12s"})", 12s},
      {"Timed out after 30 seconds, try again", NO_WAIT},
      {"Only 5 calls in 60 seconds", NO_WAIT},
      {"Will not retry after 3 attempts", NO_WAIT}};
  for (const auto& [message, expected] : table) {
    INFO(message);
    CHECK(
        dl::classify(dl::HttpError{.status = 429, .message = message}, T0).wait.value_or(NO_WAIT) ==
        expected);
  }
}

TEST_CASE("no unit or second hint makes a wait far too long or too short") {
  const auto wait = [](const dl::HttpError& error) { return dl::classify(error, T0).wait; };
  CHECK(wait({429, "", "retry after 2400.5\xC2\xB5s"}) == 2ms);
  CHECK(wait({429, "", "retry after 7000us"}) == 7ms);
  CHECK_FALSE(wait({429, "", "retry after 3 fortnights"}));
  CHECK(wait({429, "", "", {{"retry-after-ms", "0"}, {"Retry-After", "3"}}}) == 3s);
  CHECK(wait({429, "", "", {{"Retry-After", "0"}}, 2s}) == 2s);
}
