#include "tests/examples/shared_cases.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

#include <deadletter/response.hpp>

using nlohmann::json;

TEST_CASE("decide answers each line, however the file was saved") {
  const Finished done = run(
      {"decide"},
      "\xEF\xBB\xBF"
      R"({"id":"a","error":{"status":429,"headers":{"Retry-After":20}}})"
      "\r\n\r\n"
      R"({"id":12345678901234567890123,"error":{"status":"200","body":{"ok":true}},"extra":[1]})"
      "\n"
      R"({"id":"\u001b[2J","error":{"status":503},"attempts":5,"first_seen":"2026-06-01 06:00","now":"2026-06-01T14:00:00+02:00"})");
  const std::vector<std::string> lines = lines_of(done.out);
  REQUIRE(lines.size() == 3);
  CHECK(done.status == 0);
  CHECK(json::parse(lines[0])["wait_ms"] == 20'000);
  CHECK(json::parse(lines[0])["delay_ms"] >= 20'000);
  CHECK(lines[1].starts_with(R"({"id":12345678901234567890123,"action":"none")"));
  CHECK(json::parse(lines[2])["reason"] == "attempts_and_age");
  CHECK_FALSE(contains(done.out, "\x1B"));
}

TEST_CASE("decide names each bad line, and goes on") {
  const Finished done = run({"decide", "--table"},
                            "{oops\n[1]\n{\"error\":{}}\n"
                            R"({"error":{"status":500},"now":"01/02/2026"})"
                            "\n" +
                                std::string(100'000, '[') +
                                "\n"
                                R"({"id":"\u001bok","error":{"status":404}})");
  CHECK(done.status == 1);
  for (const char* complaint : {"line 1: not JSON at column 2", "line 2: not a JSON object",
                                "line 3: \"status\" is missing",
                                "line 4: \"now\" must be a time like", "line 5: not JSON"}) {
    CHECK(contains(done.err, complaint));
  }
  CHECK(contains(done.out, "\\x1bok  permanent_target  dead_letter"));
  CHECK(contains(run({"decide", "/no/such/file"}).err, "No such file"));
}

TEST_CASE("decide's score on the recorded responses, when they are present") {
  const std::vector<Answered> cases = answers_of("decide", "responses.jsonl");
  std::size_t wrong_actions = 0;
  std::size_t wrong_classes = 0;
  for (const auto& [label, answer] : cases) {
    INFO(label << '\n' << answer);
    const dl::ErrorClass expected{label["class"].get<std::string>()};
    const bool success = expected.name() == "success";
    const bool permanent = dl::PERMANENT_ERROR_CLASSES.contains(expected);
    const bool retried = answer["action"] == "retry" || answer["action"] == "backoff";
    if (success) CHECK(answer["action"] == "none");
    if (!success && !(permanent ? answer["action"] == "dead_letter" : retried)) ++wrong_actions;
    if (answer["class"] != label["class"]) ++wrong_classes;
    if (permanent) continue;
    REQUIRE(answer["wait_ms"].is_null() == label["wait_ms"].is_null());
    if (!label["wait_ms"].is_null()) {
      CHECK(std::abs(answer["wait_ms"].get<double>() - label["wait_ms"].get<double>()) <= 1000);
    }
  }
  CHECK(wrong_actions == 0);
  CHECK(wrong_classes * 10 <= cases.size());
}

TEST_CASE("decide's score on the long tail, when it is present") {
  const auto [file, under_errors, under_successes] =
      GENERATE(table<std::string, int, int>({{"recorded.jsonl", 8, 12}, {"reports.jsonl", 4, 8}}));
  int wrong_errors = 0;
  int wrong_successes = 0;
  for (const auto& [label, answer] : answers_of("decide", file)) {
    INFO(answer);
    const json& action = answer["action"];
    const dl::ErrorClass expected{label["class"].get<std::string>()};
    if (expected.name() == "success") {
      CHECK(action == "none");
    } else if (action == "none" ||
               (action == "dead_letter") != dl::PERMANENT_ERROR_CLASSES.contains(expected)) {
      ++(label["error"]["status"] < 300 ? wrong_successes : wrong_errors);
    }
  }
  CHECK(wrong_errors <= under_errors);
  CHECK(wrong_successes <= under_successes);
}

TEST_CASE("decide reads repeat, and says whether the call may have run") {
  const std::vector<std::string> lines =
      lines_of(run({"decide"}, R"({"error":{"status":503},"repeat":"Unsafe"})"
                               "\n"
                               R"({"error":{"status":429},"repeat":"unsafe"})")
                   .out);
  CHECK(contains(lines.at(0), R"("reason":"outcome_unknown")"));
  CHECK(json::parse(lines.at(0))["outcome_unknown"] == true);
  CHECK(json::parse(lines.at(1))["outcome_unknown"] == false);
}

TEST_CASE("the labelled effects and secrets, when they are present") {
  for (const auto& [label, answer] : answers_of("decide", "effects.jsonl")) {
    INFO(answer);
    CHECK(answer["outcome_unknown"] == label["may_have_run"]);
  }
  for (const std::string& line : shared_cases("secrets.jsonl")) {
    const json label = json::parse(line);
    dl::Attempts attempts;
    (void)attempts.fail(dl::RetryDecider{}, *dl::failure_in(400, {}, label.value("text", "")),
                        {dl::Repeat::safe});
    INFO(label["id"]);
    CHECK(contains(attempts.errors.at(0).error, label.value("keep", "")));
    CHECK_FALSE(contains(attempts.errors.at(0).error, label.value("secret", "(none)")));
  }
}
