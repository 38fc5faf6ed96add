#include "tests/support/catch.hpp"

#include <climits>
#include <fstream>
#include <random>
#include <set>
#include <sstream>
#include <unordered_set>

static_assert(dl::AttemptAndAgeDeadLetterPolicy{}.should_dead_letter(1, T0, T0, cls::credential));
static_assert(dl::AttemptAndAgeDeadLetterPolicy{3, 10min}.should_dead_letter(3, T0, T0 + 10min));
static_assert(!dl::PERMANENT_ERROR_CLASSES.without(cls::credential).contains(cls::credential));

TEST_CASE("it takes both the attempts and the age, at the exact limits") {
  const dl::AttemptAndAgeDeadLetterPolicy policy;
  CHECK_FALSE(policy.should_dead_letter(4, T0, T0 + 6h - 1ns));
  CHECK_FALSE(policy.should_dead_letter(5, T0, T0 + 6h - 1ns));
  CHECK_FALSE(policy.should_dead_letter(4, T0, T0 + 6h));
  CHECK(policy.should_dead_letter(5, T0, T0 + 6h).reason == dl::Reason::attempts_and_age);
  CHECK(dl::to_string(policy.should_dead_letter(900, T0, T0 + 30min, std::nullopt).reason) ==
        "retry");
}

TEST_CASE("a permanent class is final at once, and the set is the user's") {
  const dl::ErrorClass stolen{"card_"s + "stolen"};  // the string is gone after this line
  const dl::AttemptAndAgeDeadLetterPolicy policy{dl::PERMANENT_ERROR_CLASSES.with(stolen)};
  CHECK(policy.should_dead_letter(1, T0, T0, dl::ErrorClass{"card_stolen"}).reason ==
        dl::Reason::permanent_error);
  CHECK_FALSE(policy.should_dead_letter(1, T0, T0, dl::ErrorClass{"card_stolem"}));

  struct OnlyUnknown {
    [[nodiscard]] static bool contains(const dl::ErrorClass& kind) { return kind == cls::unknown; }
  };
  const dl::AttemptAndAgeDeadLetterPolicy custom{3, 1min, OnlyUnknown{}};
  CHECK(custom.should_dead_letter(1, T0, T0, cls::unknown));
  CHECK_FALSE(custom.should_dead_letter(1, T0, T0, cls::credential));
  CHECK(dl::AttemptAndAgeDeadLetterPolicy{std::set{stolen, cls::refused}}.should_dead_letter(
      1, T0, T0, stolen));
  CHECK(dl::AttemptAndAgeDeadLetterPolicy{std::unordered_set{stolen, cls::refused}}
            .should_dead_letter(1, T0, T0, stolen));
}

TEST_CASE("age is never negative, and a zero stamp is missing only on the system clock") {
  CHECK(dl::AttemptAndAgeDeadLetterPolicy{3, 0s}.should_dead_letter(3, T0, T0 - 24h));
  CHECK_FALSE(dl::AttemptAndAgeDeadLetterPolicy{3, 1s}.should_dead_letter(3, dl::TimePoint{}, T0));
  const std::chrono::steady_clock::time_point boot{};
  CHECK(dl::AttemptAndAgeDeadLetterPolicy<std::chrono::steady_clock>{3, 1s}.should_dead_letter(
      3, boot, boot + 1s));
}

TEST_CASE("extreme times do not overflow") {
  const auto first = dl::TimePoint::min();
  const auto last = dl::TimePoint::max();
  CHECK(dl::AttemptAndAgeDeadLetterPolicy{}.should_dead_letter(INT_MAX, first, last));
  CHECK_FALSE(dl::AttemptAndAgeDeadLetterPolicy{}.should_dead_letter(INT_MAX, last, first));
  CHECK_FALSE(dl::AttemptAndAgeDeadLetterPolicy{1, std::chrono::seconds::max()}.should_dead_letter(
      INT_MAX, first, last));
}

TEST_CASE("bad policy options are refused by name") {
  CHECK(
      contains(complaint_of([] { return dl::AttemptAndAgeDeadLetterPolicy{0}; }), "max_attempts"));
  CHECK(contains(complaint_of([] { return dl::AttemptAndAgeDeadLetterPolicy{1, -1s}; }),
                 "min_age_seconds"));
  CHECK(contains(complaint_of([] { return dl::ErrorClass{std::string(48, 'x')}; }), "45 bytes"));
  dl::PermanentErrorClasses full;
  for (int i = 0; i < 32; ++i) full = full.with(dl::ErrorClass{std::to_string(i)});
  CHECK(contains(complaint_of([&] { return full.with(cls::unknown); }), "at most 32"));
}

TEST_CASE("property: more attempts or more age never revive a call") {
  std::mt19937_64 random{1};
  const auto any_time = [&] {
    return dl::TimePoint{
        dl::TimePoint::duration{static_cast<std::int64_t>(random()) >> (random() % 40)}};
  };
  int dead = 0;
  for (int i = 0; i < 50'000; ++i) {
    const dl::AttemptAndAgeDeadLetterPolicy policy{
        static_cast<int>(random() % 9) + 1, std::chrono::seconds{random() >> (random() % 63 + 1)}};
    const auto attempts = static_cast<int>(random() % 12);
    const dl::TimePoint first_seen = any_time();
    const dl::TimePoint now = any_time();
    if (!policy.should_dead_letter(attempts, first_seen, now)) continue;
    ++dead;
    REQUIRE(attempts >= policy.max_attempts());
    REQUIRE(policy.should_dead_letter(attempts + 1, first_seen, std::max(now, any_time())));
  }
  CHECK(dead > 1000);
}

TEST_CASE("the reference policy answers, when they are present") {
  std::ifstream file{SHARED_CASES_DIR "/policy.csv"};
  std::string line;
  if (!std::getline(file, line)) {
    WARN("no reference answers beside the checkout");
    return;
  }
  while (std::getline(file, line)) {
    INFO(line);
    std::vector<std::string> cell;
    std::istringstream row{std::string{dl::detail::trim(line)}};
    for (std::string text; std::getline(row, text, ',');) cell.push_back(text);
    const auto time = [&](std::size_t i) {
      return dl::TimePoint{dl::Milliseconds{std::stoll(cell[i])}};
    };
    const dl::AttemptAndAgeDeadLetterPolicy policy{std::stoi(cell[0]),
                                                   std::chrono::seconds{std::stoll(cell[1])}};
    const auto kind = cell[5].empty() ? std::nullopt : std::optional{dl::ErrorClass{cell[5]}};
    const dl::DeadLetterDecision decision =
        policy.should_dead_letter(std::stoi(cell[2]), time(3), time(4), kind);
    CHECK(decision.dead_letter == (cell[6] == "1"));
    CHECK(dl::to_string(decision.reason) == cell[7]);
  }
}
