#include "tests/support/queue.hpp"

// These numbers are on users' disks.
static_assert(static_cast<int>(dl::Reason::queue_limit) == 10 &&
              static_cast<int>(dl::State::dead) == 3);
static_assert(static_cast<int>(dl::Repeat::unsafe) == 2 &&
              static_cast<int>(dl::AlertKind::hold_ended) == 2);

TEST_CASE("a history as version 1 stores it") {
  const std::string stored =
      "\x8C\x01\x19\x03\xE8\xF6\x05\xF4\xF5\x81\x85\x01\x19\x07\xD0\x49transient\x41x\xF5\x06\x47unknown\x00\x02\x81\x42{}"s;
  const dl::History history = dl::detail::decode(stored);
  CHECK(history.attempts.first_seen == dl::TimePoint{1s});
  CHECK(history.attempts.held == 5ms);
  CHECK((history.attempts.outcome_unknown && !history.attempts.repaired));
  CHECK(history.attempts.errors.at(0).time == dl::TimePoint{2s});
  CHECK(history.last_error() == "x");
  CHECK(history.reason == dl::Reason::outcome_unknown);
  CHECK(history.replays == 2);
  CHECK(history.earlier_arguments.at(0) == "{}");
  CHECK(dl::detail::encode(history) == stored);
  CHECK(contains(dl::detail::decode(stored.substr(0, 20)).last_error(), "damaged"));
}
