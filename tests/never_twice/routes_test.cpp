// Every route by which a call can be sent again, against a server that counts its effects.

#include <deadletter/sqs.hpp>

#include "examples/support/http_client.hpp"
#include "examples/support/loopback_server.hpp"
#include "tests/queue/warped.hpp"

#include <map>

namespace {

/// A payment service behind a proxy. The proxy answers with each status of `script` in turn, and
/// for any but a 400 the charge has been made. The service remembers a key for a day.
struct Payments : Warped {
  std::mutex mutex;
  std::vector<int> script{503};
  std::size_t requests = 0;
  std::map<std::string, dl::TimePoint> keys;
  std::map<std::string, int> charges;
  support::LoopbackServer server{[this](const httplib::Request& request, httplib::Response& reply) {
    const std::lock_guard lock{mutex};
    reply.status = requests < script.size() ? script[requests] : 200;
    ++requests;
    if (reply.status == 400) return;
    const std::string key = request.get_header_value("Idempotency-Key");
    const auto [first_use, is_new] = keys.try_emplace(key, store.now());
    if (key.empty() || is_new || store.now() - first_use->second >= 24h) ++charges[request.path];
  }};

  dl::Outcome send(const std::string& id, const std::string& key) const {
    return support::HttpClient{server.url()}.post({id, "{}", key});
  }
  dl::Handler handler(dl::Repeat repeat) const {
    return [this, repeat](const dl::Delivery& call) {
      return send(call.task_id, repeat == dl::Repeat::keyed ? call.idempotency_key : "");
    };
  }
  void work(dl::Repeat repeat) {
    dl::Worker{store, handler(repeat), impatient(5)}.run_until_idle();
  }
  int charged(const std::string& id = "a") {
    const std::lock_guard lock{mutex};
    return charges["/" + id];
  }
};

}  // namespace

TEST_CASE_METHOD(Payments, "route: a retry") {
  const dl::Repeat repeat = GENERATE(dl::Repeat::keyed, dl::Repeat::unsafe);
  const auto result = dl::retry(
      {.budget = 1min, .repeat = repeat},
      [&](const dl::Attempt&) { return send("a", repeat == dl::Repeat::keyed ? "k" : ""); },
      impatient(5));
  CHECK(result.has_value() == (repeat == dl::Repeat::keyed));
  CHECK(charged() == 1);
}

TEST_CASE_METHOD(Payments, "route: a repair, whose new arguments have a new key") {
  script = {503, 400};
  const auto result = dl::retry(
      {.budget = 1min, .repeat = dl::Repeat::keyed, .repair = true},
      [&](const dl::Attempt& attempt) { return send("a", attempt.repair ? "new" : "old"); },
      impatient(5));
  CHECK(result.error().decision.reason == dl::Reason::outcome_unknown);
  CHECK(charged() == 1);
}

TEST_CASE_METHOD(Payments, "route: a lease that lapses after the charge") {
  const dl::Repeat repeat = GENERATE(dl::Repeat::keyed, dl::Repeat::unsafe);
  script = {};
  queue.enqueue(call_named("a", repeat));
  const dl::store::Row row =
      store.claim(std::array{dl::store::Pick{store.survey("", 1).heads.at(0).line}}, 1min).at(0);
  REQUIRE(send("a", repeat == dl::Repeat::keyed ? row.call.idempotency_key : ""));
  warp = 1h;
  work(repeat);
  CHECK(record("a").state == (repeat == dl::Repeat::keyed ? dl::State::done : dl::State::dead));
  CHECK(charged() == 1);
}

TEST_CASE_METHOD(Payments, "route: a hold that outlasts the key") {
  queue.enqueue(call_named("a"));
  attempt(1, handler(dl::Repeat::keyed));
  store.announce(std::array{dl::Alert{.kind = dl::AlertKind::hold_started, .tool = "tool"}});
  warp = 25h;
  work(dl::Repeat::keyed);
  CHECK(record("a").history.reason == dl::Reason::outcome_unknown);
  CHECK(charged() == 1);
}

TEST_CASE_METHOD(Payments, "route: a replay") {
  script = {503, 400};
  queue.enqueue(call_named("a"));
  work(dl::Repeat::keyed);
  CHECK(contains(inbox.replay("a", {.arguments = "{}"}).refusal, "attempt 1 (HTTP 503)"));
  warp = 25h;
  CHECK_FALSE(inbox.replay("a", {.late = true}));
  warp = 1h;
  REQUIRE(inbox.replay("a"));
  work(dl::Repeat::keyed);
  CHECK(record("a").state == dl::State::done);
  CHECK(charged() == 1);
}

TEST_CASE_METHOD(Payments, "route: a discard, and the same enqueue again") {
  const dl::ToolCall call = call_named("a", dl::Repeat::unsafe);
  queue.enqueue(call);
  work(dl::Repeat::unsafe);
  REQUIRE(inbox.discard("a"));
  warp = std::chrono::days{6};
  work(dl::Repeat::unsafe);
  CHECK_FALSE(queue.enqueue(call));
  work(dl::Repeat::unsafe);
  CHECK(charged() == 1);
  CHECK(queue.wait("a", 1h).value().state == dl::State::discarded);
  CHECK((inbox.list().empty() && queue.stats().dead + queue.stats().done == 0));
  warp = std::chrono::days{8};
  work(dl::Repeat::unsafe);
  CHECK_FALSE(queue.find("a"));
}

TEST_CASE_METHOD(Payments, "route: a redrive, which resets SQS's count") {
  const dl::CallTerms terms{dl::Repeat::unsafe};
  const std::string stamp = std::to_string(dl::detail::to_stored(store.now()));
  dl::sqs::Message message{{{"ApproximateReceiveCount", "1"},
                            {"ApproximateFirstReceiveTimestamp", stamp},
                            {"SentTimestamp", stamp}}};
  for (int redrives = 0; redrives < 3; ++redrives) {
    dl::Attempts attempts = dl::sqs::attempts_before(message);
    const auto obstacle = attempts.obstacle(terms, store.now());
    const dl::Decision decision =
        obstacle ? attempts.give_up(*obstacle)
                 : attempts.fail(dl::RetryDecider{}, send("a", "").error(), terms);
    const dl::sqs::Step step = dl::sqs::next_step(decision, attempts, terms, message, {});
    message.message_attributes = {{dl::sqs::NOTE_ATTRIBUTE, std::get<dl::sqs::Park>(step).note}};
  }
  CHECK(charged() == 1);
}
