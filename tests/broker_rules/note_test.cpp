#include <deadletter/rabbitmq.hpp>
#include <deadletter/redis.hpp>
#include <deadletter/sqs.hpp>

#include "tests/support/catch.hpp"

namespace {

namespace broker = dl::broker;

/// After `failures` failures with this status, the first at T0.
broker::Note waiting_after(int status, int failures = 1, const std::string& message = "") {
  broker::Note note{{.arrived = T0, .due = T0 + 1min}, 0, T0 + 2min};
  for (int i = 0; i < failures; ++i) {
    (void)note.progress.attempts.fail(dl::RetryDecider{}, dl::HttpError{status, "", message},
                                      {dl::Repeat::keyed}, T0);
  }
  return note;
}

bool may_send(const broker::Arrival& arrival, dl::Repeat repeat, dl::TimePoint now = T0 + 1h) {
  return arrival.note.progress.attempts.may_send({repeat}, now);
}

std::string unix_ms(dl::TimePoint time) {
  return std::to_string(dl::detail::to_ms(time.time_since_epoch()).count());
}

}  // namespace

TEST_CASE("a retry's note carries the whole history") {
  broker::Note note = waiting_after(504, 2);
  note.crashes = 1;
  note.progress.attempts.hold(5s);
  const broker::Note read = broker::read_note(broker::retry_note(note));
  const dl::Attempts& attempts = read.progress.attempts;
  CHECK((read.progress.arrived == T0 && read.progress.due == T0 + 1min && read.wake == T0 + 2min));
  CHECK((read.crashes == 1 && attempts.count == 2 && attempts.held == 5s));
  CHECK((attempts.first_seen == T0 && attempts.key_first_used == T0 && attempts.outcome_unknown));
  CHECK((attempts.errors.size() == 2 && attempts.last_error() == "HTTP 504"));
}

TEST_CASE("a note is shortened to any room, and its doubt is the last thing to go") {
  const broker::Note note = waiting_after(504, 30, std::string(3000, '\x01'));
  for (const std::size_t room : {broker::MIN_NOTE_SIZE, std::size_t{3000}, std::size_t{1} << 20U}) {
    const std::string text = broker::retry_note(note, room);
    CHECK(text.size() <= std::min(room, broker::MAX_NOTE_SIZE));
    const dl::Attempts attempts = broker::read_note(text).progress.attempts;
    CHECK((attempts.count == 30 && attempts.outcome_unknown && attempts.key_first_used == T0));
  }
}

TEST_CASE("a letter that is sent back keeps only its doubt, also in the first release's form") {
  const std::string first_release =
      R"({"attempts":3,"class":"transient","error":"HTTP 504","in_doubt_since":)" + unix_ms(T0) +
      R"(,"reason":"attempts_and_age"})";
  for (const std::string& text :
       {first_release, broker::letter_note({}, waiting_after(504, 3).progress.attempts)}) {
    const dl::CallProgress read = broker::read_note(text).progress;
    CHECK((read.attempts.count == 0 && !read.attempts.first_seen && !read.due));
    CHECK((read.attempts.outcome_unknown && read.attempts.key_first_used == T0));
  }
}

TEST_CASE("a damaged note leaves only a safe call free to go") {
  for (const char* text : {"{", "[]", R"({"retry":{}})", R"({"in_doubt_since":1e300})"}) {
    const broker::Arrival arrival = dl::rabbitmq::arrival({text}, T0);
    CHECK((may_send(arrival, dl::Repeat::safe) && !may_send(arrival, dl::Repeat::keyed)));
  }
}

TEST_CASE("of a message and its copy, only the copy may send an unsafe call") {
  const std::string note = broker::retry_note(waiting_after(429));
  CHECK(may_send(dl::rabbitmq::arrival({note, false}, T0), dl::Repeat::unsafe));
  const broker::Arrival again = dl::rabbitmq::arrival({note, true}, T0);
  CHECK_FALSE(may_send(again, dl::Repeat::unsafe));
  CHECK_FALSE(
      may_send(dl::rabbitmq::arrival({broker::retry_note(again.note)}), dl::Repeat::unsafe));
}

TEST_CASE("on RabbitMQ a keyed call is dated before it is sent, so a crash cannot hide its age") {
  broker::Arrival fresh = dl::rabbitmq::arrival({}, T0);
  CHECK((fresh.must_copy_first(dl::Repeat::keyed) && !fresh.must_copy_first(dl::Repeat::unsafe)));
  fresh.note.wake = T0;
  const std::string dated = broker::retry_note(fresh.note);
  CHECK_FALSE(dl::rabbitmq::arrival({dated}, T0).must_copy_first(dl::Repeat::keyed));
  CHECK(may_send(dl::rabbitmq::arrival({dated, true}, T0 + 1h), dl::Repeat::keyed));
  CHECK_FALSE(
      may_send(dl::rabbitmq::arrival({dated, true}, T0 + 25h), dl::Repeat::keyed, T0 + 25h));
}

TEST_CASE("a copy waits in the longest RabbitMQ queue that cannot make it late") {
  CHECK(dl::rabbitmq::wait_period(-1s) == 250ms);
  CHECK(dl::rabbitmq::wait_period(3999ms) == 1s);
  CHECK(dl::rabbitmq::wait_period(4s) == 4s);
  CHECK(dl::rabbitmq::wait_queue("q", dl::rabbitmq::wait_period(24h)) == "q.wait.256000ms");
  CHECK((dl::rabbitmq::is_copied("traceparent") && !dl::rabbitmq::is_copied("CC")));
}

TEST_CASE("a call from before Redis's memory is in doubt") {
  const auto since = [](bool durable, const char* offset) {
    return dl::redis::remembers_since(
        fmt::format("# Server\r\nserver_time_usec:{}000\r\nuptime_in_seconds:60\r\n"
                    "second_repl_offset:{}\r\n",
                    unix_ms(T0), offset),
        durable);
  };
  CHECK(since(true, "-1") == dl::TimePoint{});
  CHECK(since(false, "-1") == T0 - 1min);
  CHECK(since(true, "512") == T0);
  CHECK(since(false, "-1\r\nrdb_last_load_keys_loaded:1") == T0 - 59s);
  CHECK(contains(complaint_of([] { return dl::redis::remembers_since({}, true); }), "6.2"));

  const auto may_go = [](dl::TimePoint added, const std::string& note) {
    return may_send(dl::redis::arrival({unix_ms(added) + "-0", note}, T0 + 1s, T0 + 1h),
                    dl::Repeat::unsafe);
  };
  CHECK_FALSE(may_go(T0, ""));
  CHECK(may_go(T0 + 1s, ""));
  CHECK_FALSE(may_go(T0 + 1min, broker::retry_note(waiting_after(429))));  // it has a new id
}

TEST_CASE("an SQS copy keeps within the queue's limits, and is hidden first on a FIFO queue") {
  broker::Note note = waiting_after(429);
  const auto copy = [&](const char* receives) {
    return dl::sqs::Message{
        {{"ApproximateReceiveCount", receives}, {"ApproximateFirstReceiveTimestamp", unix_ms(T0)}},
        {{"deadletter", broker::retry_note(note)}},
        2000,
        T0};
  };
  const dl::sqs::QueueSettings fifo =
      dl::sqs::queue_settings({{"MessageRetentionPeriod", "86400"}, {"FifoQueue", "true"}},
                              {{"MaximumMessageSize", "4096"}});
  CHECK(fifo.max_message_size == 4096);
  CHECK(dl::sqs::hide_first(copy("1"), fifo) == 2min);
  CHECK((!dl::sqs::hide_first(copy("2"), fifo) && !dl::sqs::hide_first(copy("1"), {})));
  CHECK(may_send(dl::sqs::arrival(copy("2"), fifo), dl::Repeat::unsafe));
  CHECK_FALSE(may_send(dl::sqs::arrival(copy("3"), fifo), dl::Repeat::unsafe));
  CHECK_FALSE(may_send(dl::sqs::arrival(copy("2"), {}), dl::Repeat::unsafe));

  note.wake = T0 + 1h;
  CHECK(dl::sqs::copy_of(copy("1"), note, {}, T0).value().delay == 15min);
  CHECK(dl::sqs::copy_of(copy("1"), note, {.retention = 60s}, T0).value().delay == 30s);
  CHECK_FALSE(dl::sqs::copy_of(copy("1"), note, {.max_message_size = 2000}, T0));
}
