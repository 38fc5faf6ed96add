#include "tests/support/catch.hpp"

#include <climits>
#include <limits>
#include <random>
#include <set>

TEST_CASE("the default backoff doubles from 1 s to 15 min, in the upper half of each step") {
  constexpr dl::ExponentialBackoff backoff;
  STATIC_REQUIRE(backoff(1, 0) == 500ms);
  CHECK(backoff(1, 0.9999999) == 1s);
  CHECK(backoff(4, 0) == 4s);
  CHECK(backoff(10, 0.5) == 384s);
  CHECK(backoff(11, 0) == 450s);
}

TEST_CASE("no attempt count overflows the backoff") {
  const int attempts = GENERATE(INT_MIN, -1, 0, 1, 63, 64, 1024, 1025, INT_MAX);
  const dl::Milliseconds delay = dl::ExponentialBackoff{}(attempts, 0.999999999);
  CHECK(delay >= 500ms);
  CHECK(delay <= 15min);
  CHECK(dl::ExponentialBackoff{0s}(attempts, 0.5) == 0s);
  CHECK(dl::ExponentialBackoff{1ms, dl::Milliseconds::max(), 1000}(attempts, 0.999999999) >= 1ms);
}

TEST_CASE("bad backoff options are refused by name") {
  const double factor = GENERATE(std::numeric_limits<double>::quiet_NaN(),
                                 std::numeric_limits<double>::infinity(), -2.0, 0.0);
  CHECK(contains(complaint_of([&] { return dl::ExponentialBackoff{1s, 1min, factor}; }), "factor"));
  CHECK(contains(complaint_of([] { return dl::ExponentialBackoff{-1s}; }), "base"));
  CHECK(contains(complaint_of([] { return dl::ExponentialBackoff{2s, 1s}; }), "cap"));
  CHECK(contains(complaint_of([] { return dl::WaitCeiling{-1s}; }), "WaitCeiling"));
}

TEST_CASE("jitter survives at the cap, and a seed repeats it") {
  const auto delays = [](const dl::RetryDecider<>& decider) {
    std::set<dl::Milliseconds> seen;
    const dl::FailureRecord record{.error = dl::HttpError{.status = 503},
                                   .attempts = 100,
                                   .first_seen = T0,
                                   .now = T0,
                                   .repeat = dl::Repeat::keyed};
    for (int i = 0; i < 10'000; ++i) seen.insert(decider.decide(record).delay);
    return seen;
  };
  const std::set<dl::Milliseconds> unseeded = delays({});
  CHECK(unseeded.size() > 9000);
  CHECK((*unseeded.begin() >= 450s && *unseeded.begin() < 460s));
  CHECK((*unseeded.rbegin() <= 900s && *unseeded.rbegin() > 890s));
  CHECK((unseeded != delays({})));
  CHECK((delays(dl::RetryDecider{dl::Seed{7}}) == delays(dl::RetryDecider{dl::Seed{7}})));
  CHECK((delays(dl::RetryDecider{dl::Seed{7}}) != delays(dl::RetryDecider{dl::Seed{8}})));
}

TEST_CASE("property: a delay is within its cap, and does not shrink with attempts") {
  std::mt19937_64 random{2};
  std::uniform_real_distribution<double> unit;
  for (int i = 0; i < 50'000; ++i) {
    const dl::Milliseconds cap{random() >> (random() % 63 + 1)};
    const dl::Milliseconds base{cap.count() >> (random() % 63)};
    const dl::ExponentialBackoff backoff{base, cap, 1.01 + 9 * unit(random)};
    const auto attempts = static_cast<int>(random() >> (random() % 30 + 34));
    const double draw = unit(random);
    const dl::Milliseconds delay = backoff(attempts, draw);
    REQUIRE((delay >= 0ms && delay <= cap && delay <= backoff(attempts + 1, draw)));
  }
}
