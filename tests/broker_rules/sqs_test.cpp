#include <deadletter/sqs.hpp>

#include "tests/support/catch.hpp"

#include <map>

namespace {

namespace sqs = dl::sqs;

/// Sent and first received at T0.
sqs::Message received(int count, dl::TimePoint now = T0) {
  const std::string stamp = std::to_string(dl::detail::to_ms(T0.time_since_epoch()).count());
  return {.system_attributes =
              std::map<std::string, std::string>{{"ApproximateReceiveCount", std::to_string(count)},
                                                 {"ApproximateFirstReceiveTimestamp", stamp},
                                                 {"SentTimestamp", stamp}},
          .received_at = now};
}

sqs::Step step_after(const sqs::Message& message, const dl::HttpError& error,
                     const sqs::QueueSettings& queue = {}, dl::Repeat repeat = dl::Repeat::keyed,
                     const dl::RetryDecider<>& decider = {}) {
  dl::Attempts attempts = sqs::attempts_before(message);
  const dl::Decision decision = attempts.fail(decider, error, {repeat}, message.received_at);
  return sqs::next_step(decision, attempts, {repeat}, message, queue, message.received_at);
}

dl::Reason reason_of(const sqs::Step& step) {
  return std::holds_alternative<sqs::Park>(step) ? std::get<sqs::Park>(step).decision.reason
                                                 : dl::Reason::retry;
}

}  // namespace

TEST_CASE("a message's attributes make a failure record") {
  const dl::FailureRecord record =
      sqs::failure_record(received(5), dl::HttpError{503}, {dl::Repeat::keyed}, T0 + 6h);
  CHECK(record.attempts == 5);
  CHECK(record.outcome_unknown);
  CHECK(dl::RetryDecider{}.decide(record).reason == dl::Reason::attempts_and_age);
  CHECK(contains(complaint_of([] { return sqs::attempts_before({}); }),
                 "ApproximateReceiveCount is missing"));
}

TEST_CASE("a delay is rounded up, and kept within SQS's limit") {
  const auto timeout = [](dl::Milliseconds wait) {
    return std::get<sqs::ChangeVisibility>(step_after(received(1), {.status = 429, .wait = wait}))
        .timeout;
  };
  CHECK(timeout(0s) == 1s);
  CHECK(timeout(10'001ms) == 11s);
  CHECK(timeout(20h) == 12h - 1min);
}

TEST_CASE("the consumer parks a message itself before SQS would end it") {
  const sqs::QueueSettings five{sqs::RedrivePolicy{"arn", 5}};
  CHECK(reason_of(step_after(received(4), {503}, five)) == dl::Reason::retry);
  CHECK(reason_of(step_after(received(5), {503}, five)) == dl::Reason::queue_limit);
  CHECK(reason_of(step_after(received(7), {503}, five)) ==
        dl::Reason::queue_limit);  // counts can skip
  CHECK(reason_of(step_after(received(1, T0 + 50s), {503}, {.retention = 60s})) ==
        dl::Reason::queue_limit);
}

TEST_CASE("an unsafe call gets one receive, and doubt survives a redrive") {
  CHECK(sqs::attempts_before(received(2)).obstacle({dl::Repeat::unsafe}, T0) ==
        dl::Reason::outcome_unknown);
  CHECK(reason_of(step_after(received(1), {503}, {}, dl::Repeat::unsafe)) ==
        dl::Reason::outcome_unknown);
  for (const int status : {429, 504}) {
    sqs::Message redriven = received(1);
    redriven.message_attributes = {
        {sqs::KEY_ATTRIBUTE, "k"},
        {sqs::NOTE_ATTRIBUTE,
         std::get<sqs::Park>(step_after(received(1), {status}, {}, dl::Repeat::unsafe)).note}};
    CHECK(sqs::idempotency_key(redriven) == "k");
    CHECK(sqs::attempts_before(redriven).may_send({dl::Repeat::unsafe}, T0) == (status == 429));
    CHECK(sqs::attempts_before(redriven).may_send({dl::Repeat::keyed}, T0 + 23h));
    CHECK(sqs::attempts_before(redriven).may_send({dl::Repeat::keyed}, T0 + 24h) ==
          (status == 429));
  }
  CHECK_FALSE(sqs::idempotency_key(received(1)));
}

TEST_CASE("the note is scrubbed ASCII, and never pushes a message past a limit") {
  sqs::Message message = received(1);
  const auto note = [&] {
    return std::get<sqs::Park>(
               step_after(message, {400, "", "\0\xFF password=hunter2 "s + std::string(900, 'x')}))
        .note;
  };
  CHECK(note().starts_with(
      R"({"attempts":1,"class":"invalid_request","error":"HTTP 400: \u0000\ufffd password=[redacted] x)"));
  message.size = sqs::MAX_MESSAGE_SIZE - 200;
  CHECK((note().size() <= 184 && contains(note(), "permanent_error")));
  message.size = sqs::MAX_MESSAGE_SIZE;
  CHECK(note().empty());
  message.size = 0;
  for (int i = 0; i < 10; ++i) message.message_attributes.add(std::to_string(i), "x");
  CHECK(note().empty());
}

TEST_CASE("a RedrivePolicy is read with its count as a number or a string") {
  const sqs::RedrivePolicy policy{"arn:aws:sqs:r:1:dead", 7};
  CHECK(sqs::parse_redrive_policy(to_string(policy)) == policy);
  CHECK(sqs::parse_redrive_policy(
            R"({"maxReceiveCount":"7","deadLetterTargetArn":"arn:aws:sqs:r:1:dead"})") == policy);
  CHECK(sqs::parse_redrive_policy(R"({"deadLetterTargetArn":"a"})").max_receive_count == 10);
  for (const char* count : {"0", "1001", "2.5", "\"x\"", "[1]", "-1"}) {
    CHECK(contains(complaint_of([&] {
                     return sqs::parse_redrive_policy(fmt::format(
                         R"({{"deadLetterTargetArn":"a","maxReceiveCount":{}}})", count));
                   }),
                   "maxReceiveCount"));
  }
  CHECK(contains(complaint_of([] { return sqs::parse_redrive_policy("[}"); }), "JSON object"));
}

TEST_CASE("property: under the backstop's settings, the policy always acts first") {
  const dl::RetryDecider decider{dl::Seed{1}};
  const sqs::Backstop needed = sqs::backstop(decider.policy(), decider.backoff()).value();
  CHECK(needed.max_receive_count == 58);
  const sqs::QueueSettings queue{sqs::RedrivePolicy{"arn", needed.max_receive_count},
                                 needed.retention};
  CHECK(sqs::conflicts(queue, decider.policy(), decider.backoff()).empty());
  for (int run = 0; run < 50; ++run) {
    dl::TimePoint now = T0;
    sqs::Step step = sqs::ChangeVisibility{0s};
    for (int count = 1; reason_of(step) == dl::Reason::retry; ++count) {
      now += std::get<sqs::ChangeVisibility>(step).timeout;
      step = step_after(received(count, now), {500}, queue, dl::Repeat::keyed, decider);
    }
    REQUIRE(reason_of(step) == dl::Reason::attempts_and_age);
  }
  CHECK(sqs::conflicts({sqs::RedrivePolicy{"arn", 5}, 1h}, decider.policy(), decider.backoff())
            .size() == 2);
  CHECK_FALSE(sqs::backstop(decider.policy(), dl::ExponentialBackoff{1s, 2s}));
}
