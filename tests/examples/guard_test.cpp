#include "tests/examples/shared_cases.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

#include <nlohmann/json.hpp>

using nlohmann::json;

TEST_CASE("guard keeps conversations apart, and names the key that is sent") {
  std::string lines;
  for (const auto& [conversation, id, repeat] : {std::array{"a", "1", "keyed"},
                                                 {"b", "2", "unsafe"},
                                                 {"a", "3", "keyed"},
                                                 {"b", "4", "unsafe"}}) {
    lines += json{{"conversation", conversation}, {"task_id", id},    {"tool", "pay"},
                  {"arguments", json::object()},  {"repeat", repeat}, {"error", {{"status", 504}}}}
                 .dump() +
             "\r\n";
  }
  const std::vector<std::string> answers = lines_of(run({"guard"}, lines).out);
  CHECK(json::parse(answers.at(1))["sent"] == true);
  CHECK(json::parse(answers.at(2))["key_of"] == "1");
  CHECK(json::parse(answers.at(3))["sent"] == false);
}

TEST_CASE("guard on recorded conversations, when they are present") {
  const std::vector<Answered> calls = answers_of("guard", "conversations.jsonl");
  int refused = 0;
  for (const auto& [call, answer] : calls) {
    if (answer["sent"] == true) continue;
    ++refused;
    CHECK(call.contains("error"));
  }
  CHECK((calls.empty() || refused >= 5));
}
