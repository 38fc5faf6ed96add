#include "tests/support/queue.hpp"

namespace {

dl::Alert letter(std::string shape, std::string error = "HTTP 404") {
  return {.time = T0,
          .tool = "pay",
          .error = std::move(error),
          .task_id = "a",
          .shape = std::move(shape),
          .count = 1};
}

struct Chat {
  std::vector<std::string> messages;
  dl::Receipt answer = true;
  dl::AlertFolder folder{[this](const std::string& text) {
    if (answer.taken) messages.push_back(text);
    return answer;
  }};
  dl::SteadyTime now{};
};

}  // namespace

TEST_CASE_METHOD(Chat, "an hour of letters is a few messages, whose counts add up") {
  for (int second = 0; second < 3600; ++second, now += 1s) {
    CHECK(folder.offer(letter("one"), now).taken);
    CHECK(folder.flush(false, now));
  }
  CHECK(folder.offer(letter("two"), now).taken);
  CHECK(contains(messages.back(), "shape two"));
  messages.pop_back();
  CHECK(folder.flush(true, now));
  CHECK(messages.size() == 7);
  int total = 1;
  for (const std::string& message : std::span{messages}.subspan(1)) total += std::stoi(message);
  CHECK(total == 3600);

  CHECK(folder.flush(false, now + 1h));
  CHECK(folder.offer(letter("one"), now + 1h).taken);
  CHECK(messages.size() == 8);
}

TEST_CASE_METHOD(Chat, "what the chat does not take is not forgotten") {
  answer = false;
  CHECK_FALSE(folder.offer(letter("one"), now).taken);
  answer = true;
  for (int i = 0; i < 3; ++i) folder.offer(letter("one"), now);
  answer = false;
  CHECK_FALSE(folder.flush(false, now + 1min));
  answer = true;
  CHECK(folder.flush(false, now + 2min));
  CHECK(messages.at(1).starts_with("2 more"));
}

TEST_CASE("an error is only text in a Slack message") {
  const auto body =
      nlohmann::json::parse(dl::slack_body("<!channel> & <http://x|y> \xFF password=hunter2"));
  CHECK(body["text"] == "&lt;!channel&gt; &amp; &lt;http://x|y&gt; \uFFFD password=[redacted]");
  CHECK(body["mrkdwn"] == false);
}

TEST_CASE("an alert as JSON") {
  dl::Alert alert = letter("one");
  alert.id = 7;
  CHECK(
      dl::json_body(alert) ==
      R"({"class":"unknown","count":1,"error":"HTTP 404","id":7,"kind":"dead_letter","reason":"outage",)"
      R"("shape":"one","task_id":"a","time":"2026-06-01T12:00:00.000Z","tool":"pay"})");
}
