#include <deadletter/agent.hpp>

#include "tests/support/catch.hpp"

namespace {

dl::Decision decided(dl::Result<std::string> result) {
  return dl::RetryDecider{}.decide(dl::FailureRecord{result.error(), 1, T0, T0, dl::Repeat::safe});
}

std::string tool_said(std::string_view text) {
  return nlohmann::json{{"result", {{"content", {{{"text", text}}}}, {"isError", true}}},
                        {"jsonrpc", "2.0"}}
      .dump();
}

}  // namespace

TEST_CASE("a result is its text, over either transport") {
  const std::string response =
      R"({"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"a"},{"type":"image","data":"AA"}]}})";
  CHECK(*dl::mcp::result_of(response) == "a\n[image]");
  CHECK(*dl::mcp::result_of(200, {},
                            "data: {\"jsonrpc\":\"2.0\",\"method\":\"n\"}\n\ndata: " + response +
                                "\n\n") == "a\n[image]");
  const std::string log = R"(data: {"jsonrpc":"2.0","method":"n","params":{"finish_reason":"x"}})";
  CHECK(*dl::mcp::result_of(200, {}, log + "\n\ndata: " + response + "\n\n: ping\n\n") ==
        "a\n[image]");
  CHECK(dl::mcp::result_of(R"({"jsonrpc":"2.0","result":{"content":[{"text":"cut \ud83d"}]}})"));
}

TEST_CASE("structured content is kept, unless the text says the same") {
  const auto result = [](std::string_view text, std::string_view structured, bool failed = false) {
    return dl::mcp::result_of(fmt::format(
        R"({{"result":{{"isError":{},"content":[{{"text":{}}}],"structuredContent":{}}}}})", failed,
        nlohmann::json(text).dump(), structured));
  };
  CHECK(*result("Booked", R"({"seat":"4A"})") == "Booked\n{\"seat\":\"4A\"}");
  CHECK(*result(R"({ "b": 2, "a": 1 })", R"({"a":1,"b":2})") == R"({ "b": 2, "a": 1 })");
  CHECK(*result("a file", R"({"content":"a file"})") == "a file");
  CHECK(*result("7", R"({"result":7})") == "7");
  CHECK(*result("Booked", "null") == "Booked");
  CHECK(*result("a", R"({"content":[{"text":"a"}]})") == "a");
  CHECK(result("Deep", std::string(200'000, '[') + std::string(200'000, ']'))->ends_with("]]}}"));

  const dl::Result<std::string> failure = result("No seat", R"({"why":"deadlock"})", true);
  CHECK(dl::describe(failure.error()) == "No seat\n{\"why\":\"deadlock\"}");
  CHECK(decided(failure).error_class == cls::tool_error);
}

TEST_CASE("anything but a response is a failure of unknown outcome") {
  for (const char* text : {"", "Segmentation fault", "[1]", R"({"jsonrpc":"2.0","method":"n"})",
                           R"({"result":{"content":[{"te)",
                           R"({"jsonrpc":"2.0","result":{"resultType":"input_required"}})"}) {
    INFO(text);
    CHECK(decided(dl::mcp::result_of(text)).outcome_unknown);
    CHECK(decided(dl::mcp::result_of(200, {{"content-type", "application/json"}}, text))
              .outcome_unknown);
  }
}

TEST_CASE("a tool's error is final unless it names a passing fault, in its own words") {
  CHECK(decided(dl::mcp::result_of(tool_said("Seat 4A is for crew"))).error_class ==
        cls::tool_error);
  const std::string locked = tool_said("No match for database is locked");
  CHECK(decided(dl::mcp::result_of(locked)).action == dl::Action::backoff);
  CHECK(decided(dl::mcp::result_of(locked, R"({"q":["database is locked"]})")).action ==
        dl::Action::dead_letter);
  CHECK_FALSE(
      decided(dl::mcp::result_of(tool_said("Output validation error"), R"({"q":"validation"})"))
          .verdict);

  const auto rpc = [](int code) {
    return decided(dl::mcp::result_of(fmt::format(
        R"({{"jsonrpc":"2.0","id":1,"error":{{"code":{},"message":"Seat 4A is for crew"}}}})",
        code)));
  };
  CHECK((rpc(-32603).action == dl::Action::dead_letter && rpc(-32603).outcome_unknown));
  CHECK((rpc(-32602).error_class == cls::invalid_request && !rpc(-32602).outcome_unknown));
}

TEST_CASE("ordinary tool errors start no hold") {
  dl::OutageGate gate;
  for (int i = 0; i < 100; ++i) {
    dl::Call call{{.repeat = dl::Repeat::safe, .gate = &gate}};
    REQUIRE_FALSE(call.next(T0).wait);
    const std::string said =
        tool_said(i < 50 ? "Access denied: /etc is not an allowed folder" : "3 failed");
    call.failed(dl::failure_in(200, {}, said).value(), T0);
  }
}

TEST_CASE("annotations give a Repeat") {
  const auto repeat = [](const char* tool) {
    return dl::mcp::trusted_repeat(nlohmann::json::parse(tool));
  };
  CHECK(repeat(R"({"annotations":{"readOnlyHint":true}})") == dl::Repeat::safe);
  CHECK(repeat(R"({"annotations":{"idempotentHint":true}})") == dl::Repeat::keyed);
  CHECK(repeat(R"({"annotations":{"readOnlyHint":"true"}})") == dl::Repeat::unsafe);
  CHECK(repeat(R"({"annotations":null})") == dl::Repeat::unsafe);
}

TEST_CASE("a tool's own session is not the MCP session") {
  const char* const ended =
      R"({"jsonrpc":"2.0","id":1,"error":{"code":32600,"message":"Session terminated"}})";
  CHECK(decided(dl::mcp::result_of(ended)).remedy == dl::Remedy::new_session);
  for (const char* text : {"Error: session main not found", "Session expired after a timeout"}) {
    const std::string said = tool_said(text);
    for (const dl::Decision& decision :
         {decided(dl::mcp::result_of(said)), decided(dl::failure_in(200, {}, said).value())}) {
      CHECK((decision.remedy == dl::Remedy::none && decision.error_class == cls::permanent_target));
    }
  }
}

TEST_CASE("a date in a tool's error is measured from the time that is given") {
  const std::string said = tool_said("Throttled. Try again at 2026-06-01T12:05:00Z");
  CHECK(decided(dl::mcp::result_of(said, "{}", T0)).wait == 5min);
}

TEST_CASE("a tool that lost a reply from further on gives no plain answer") {
  const auto plain = [](const char* text, const char* arguments = "{}") {
    return decided(dl::mcp::result_of(tool_said(text), arguments)).verdict;
  };
  for (const char* text :
       {"terminated", "TypeError: terminated", "Unrecognized token '<'",
        "Unexpected token < in JSON at position 0", "This operation was aborted",
        "Server disconnected without sending a response.",
        R"(Unexpected token '<', "<html>" is not valid JSON)", R"(Post "http://bank/pay": EOF)",
        "Request failed with status code 524"}) {
    INFO(text);
    CHECK_FALSE(plain(text));
  }
  CHECK(plain("a.c:1:10: fatal error: b.h: No such file or directory\ncompilation terminated."));
  CHECK(plain("command terminated with exit code 1"));
  CHECK_FALSE(plain("The request timed out", R"({"memo":"timed out"})"));
  CHECK(plain("Nothing matches 'timed out'", R"({"q":"timed out"})"));
}

TEST_CASE("an error with no words is still an error") {
  for (const char* content : {R"([{"type":"text","text":""}])", "[]", R"([{"type":"image"}])"}) {
    INFO(content);
    const std::string result = fmt::format(R"({{"isError":true,"content":{}}})", content);
    CHECK_FALSE(dl::mcp::result_of(R"({"jsonrpc":"2.0","id":1,"result":)" + result + "}"));
  }
}
