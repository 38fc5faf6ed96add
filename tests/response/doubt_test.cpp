#include "tests/support/catch.hpp"

#include <deadletter/response.hpp>

#include <random>

namespace {

struct Reply {
  int status;
  std::string body{};
  dl::Headers headers{};
};

bool in_doubt(const Reply& reply) {
  return dl::classify(dl::failure_in(reply.status, reply.headers, reply.body).value(), T0)
      .outcome_unknown;
}

std::string tool_error(std::string_view text) {
  return nlohmann::json{{"jsonrpc", "2.0"},
                        {"id", 1},
                        {"result", {{"isError", true}, {"content", {{{"text", text}}}}}}}
      .dump();
}

std::string rpc_error(int code, std::string_view text) {
  return nlohmann::json{
      {"jsonrpc", "2.0"}, {"id", 1}, {"error", {{"code", code}, {"message", text}}}}
      .dump();
}

const dl::Headers EVENTS{{"Content-Type", "text/event-stream"}};
const std::string THROTTLED_EVENT = "event: error\ndata: {\"error\":{\"code\":\"throttled\"}}\n\n";

}  // namespace

TEST_CASE("what proves that a call was turned away") {
  const Reply table[] = {{400},
                         {400, "timeout must be a number"},
                         {400, "The Idempotency-Key header is missing"},
                         {408},
                         {409, "That name is taken"},
                         {429},
                         {529},
                         {521},
                         {503, "", {{"Retry-After", "4"}}},
                         {503, "<Error><Code>SlowDown</Code></Error>"},
                         {503, "no healthy upstream"},
                         {502, "", {{"Proxy-Status", "edge; error=connection_refused"}}},
                         {200, rpc_error(-32602, "amount must be a number")},
                         {200, rpc_error(-32700, "")},
                         {200, tool_error("MCP error -32602: Tool pay not found")},
                         {200, tool_error("Input validation error: 'amount' is required")},
                         {200, R"({"errors":[{"message":"Cannot query field x"}]})"},
                         {200, R"({"ok":false,"error":"missing_scope","needed":"chat:write"})"},
                         {200, R"({"error":{"code":429,"message":"Later"}})"},
                         {200, R"({"promptFeedback":{"blockReason":"OTHER"},"responseId":"r1"})"},
                         {200, ": hello\n\nevent: message_start\ndata: {}\n\n" + THROTTLED_EVENT}};
  for (const Reply& reply : table) {
    INFO(reply.status << ' ' << reply.body);
    CHECK_FALSE(in_doubt(reply));
  }
}

TEST_CASE("what does not") {
  const Reply table[] = {
      {0},
      {302},
      {409},
      {501},
      {503},
      {400, "upstream timed out"},
      {400, R"({"error":{"code":"IdempotentParameterMismatch"}})"},
      {400, "amount too low", {{"Idempotent-Replayed", "true"}}},
      {408, "ModelTimeoutException"},
      {409, "This request was already processed"},
      {422, "", {{"Link", "<https://example.com/idempotency>"}}},
      {500, R"({"code":429})"},
      {502, "rate limited"},
      {503, "saving the receipt: connection refused"},
      {503,
       "<html><title>503 Service Unavailable</title>",
       {{"Retry-After", "5"}, {"Server", "Varnish"}}},
      {503, "overloaded: timed out waiting for the backend"},
      {200, rpc_error(-32603, "rate limit exceeded")},
      {200, rpc_error(429, "rate limit exceeded")},
      {200, rpc_error(-32602, "Structured content does not match the tool's output schema")},
      {200, tool_error("Paid. Then: unknown tool receipt")},
      {200, tool_error("MCP error -32602: Output validation error: Invalid input")},
      {200, R"({"jsonrpc":"2.0","id":1,"result":{"resultType":"input_required"}})"},
      {200, R"({"data":null,"errors":[{"message":"Throttled"}]})"},
      {200, R"({"errors":[{"message":"Throttled","path":["pay"]}]})"},
      {200, R"({"errors":[{"message":"Something went wrong"}]})"},
      {200, R"({"errors":["The receipt was rate limited"]})"},
      {200, R"({"error":"Request failed with status code 429"})"},
      {200, R"({"ok":false,"error":"ratelimited","sent":3})"},
      {200, R"({"success":false,"error":"throttled","data":{"charge":"c1"}})"},
      {200, R"({"errorType":"ThrottlingException"})", {{"X-Amz-Function-Error", "Unhandled"}}},
      {200, "data: mapping done\n\n" + THROTTLED_EVENT},
      {200, "x-trace: 1\rdata: paid\r\r" + THROTTLED_EVENT}};
  for (const Reply& reply : table) {
    INFO(reply.status << ' ' << reply.body);
    CHECK(in_doubt(reply));
  }
}

TEST_CASE("a known stream is a success only when it is whole") {
  const std::string stream = GENERATE(
      as<std::string>{},
      "event: message_start\ndata: {}\n\nevent: content_block_delta\ndata: {}\n\n"
      "event: message_stop\ndata: {}",
      "data: {\"type\":\"response.created\"}\n\ndata: {\"type\":\"response.completed\",\"n\":1}",
      "data: {\"choices\":[{\"delta\":{},\"finish_reason\":null}]}\r\n\r\ndata: [DONE]",
      "data: {\"choices\":[{\"delta\":{}}]}\n\ndata: {\"choices\":[{\"finish_reason\": \"stop\"}]}",
      "data: {\"candidates\":[{\"parts\":[]}]}\n\ndata: "
      "{\"candidates\":[{\"finishReason\":\"X\"}]}",
      "data: {\"jsonrpc\":\"2.0\",\"method\":\"log\",\"params\":{\"result\":1}}\n\n"
      "data: {\"result\":{\"method\":\"card\"},\"jsonrpc\":\"2.0\",\"id\":1}");
  CHECK_FALSE(dl::failure_in(200, EVENTS, stream));
  for (std::size_t size = stream.find('}'); size < stream.size(); ++size) {
    INFO(stream.substr(0, size));
    CHECK(in_doubt({200, stream.substr(0, size), EVENTS}));
  }
}

TEST_CASE("other replies that stop early, and some that only seem to") {
  const dl::Headers json{{"Content-Type", "application/json"}};
  CHECK(in_doubt({200, "", EVENTS}));
  CHECK(in_doubt({200, ": working\n\nevent: ping\ndata: {}\n\n", EVENTS}));
  CHECK(in_doubt({200, R"({"id":"c1","items":[{"text":"\"}]}"})", json}));
  CHECK(in_doubt({200, "{\"model\":\"m\",\"done\":false}\n{\"model\":\"m\",\"done\":false}\n"}));
  CHECK_FALSE(dl::failure_in(200, EVENTS, "data: {\"value\":\"of no known shape\"}\n\n"));
  CHECK_FALSE(dl::failure_in(200, EVENTS, R"({"choices":[{"delta":{},"finish_reason":null}]})"));
  CHECK_FALSE(dl::failure_in(202, EVENTS, ""));
}

TEST_CASE("property: no text but a proof's own removes doubt") {
  namespace detail = dl::detail;
  std::vector<std::string> phrases{"429", "status code 400", "error 401:", "-32602", "retry in 2s"};
  const auto collect = [&](std::string_view rest) {
    while (!rest.empty()) phrases.emplace_back(detail::take_until(rest, '|'));
  };
  for (const auto& rule : detail::wording_rules) collect(rule.phrases);
  for (const auto& wording : detail::sign_wording) collect(wording.phrases);

  std::mt19937 random{9};
  for (int i = 0; i < 3000; ++i) {
    std::string text = "so";
    for (auto n = random() % 4 + 1; n > 0; --n) text += ' ' + phrases[random() % phrases.size()];
    INFO(text);
    for (const Reply& reply : std::initializer_list<Reply>{
             {0, text},
             {500, text},
             {200, tool_error(text)},
             {200, rpc_error(-32603, text)},
             {200, nlohmann::json{{"ok", false}, {"error", text}}.dump()},
             {200, nlohmann::json{{"data", nullptr}, {"errors", {{{"message", text}}}}}.dump()},
             {200, "data: output\n\nevent: error\ndata: " + text}}) {
      REQUIRE(in_doubt(reply));
    }
    REQUIRE(dl::classify(dl::GrpcError{4, text}, T0).outcome_unknown);
    REQUIRE(dl::classify(dl::TransportError{dl::Transport::dropped, text}, T0).outcome_unknown);
    const unsigned signs = detail::match_phrases(text).signs;
    if ((signs & detail::sign::not_connected) != 0) continue;
    REQUIRE((in_doubt({502, text}) && in_doubt({504, text})));
    REQUIRE((in_doubt({503, text}) || (signs & detail::sign::overload) != 0));
  }
}

TEST_CASE("a long message is scrubbed before it is cut") {
  for (std::size_t padding = 2020; padding < 2050; ++padding) {
    const std::string body = std::string(padding, '.') + " amqp://bo:Tr0ub4dor@mq/ is down, sorry";
    CHECK_FALSE(contains(fmt::to_string(dl::scrub(dl::failure_in(500, {}, body)->message)), "Tr0"));
  }
}
