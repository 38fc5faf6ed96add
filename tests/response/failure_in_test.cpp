#include "tests/support/catch.hpp"

#include <deadletter/response.hpp>

#include <map>
#include <random>

namespace {

std::string found_in(int status, std::string_view body) {
  const std::optional<dl::HttpError> error = dl::failure_in(status, {}, body);
  return error ? fmt::format("{} / {}", *error, dl::classify(*error, T0).error_class) : "success";
}

}  // namespace

TEST_CASE("the envelope is found wherever services put it") {
  const std::tuple<int, std::string, std::string> table[] = {
      {0, "", "HTTP 0 / disconnected"},
      {429, R"({"error":{"type":"billing","code":"out_of_credit","message":"Pay"}})",
       "HTTP 429 out_of_credit: Pay / quota_exhausted"},
      {400, R"({"error":{"code":400,"status":"BAD","details":[{"reason":"API_KEY_INVALID"}]}})",
       "HTTP 400 API_KEY_INVALID / credential"},
      {400, R"({"__type":"com.example#ThrottlingException"})",
       "HTTP 400 ThrottlingException / rate_limited"},
      {403, R"([{"errorCode":"CALL_LIMIT","message":"Stop"}])",
       "HTTP 403 CALL_LIMIT: Stop / rate_limited"},
      {422, R"({"detail":[{"msg":"Nope","input":{"message":"rate limit"}}]})",
       "HTTP 422: Nope / invalid_request"},
      {503, "<html><title>Back soon</title><p>invalid api key</html>",
       "HTTP 503: Back soon / transient"},
      {403, " slow down\r\n", "HTTP 403: slow down / rate_limited"},
      {429, R"({"error":{"code":"out_of_credit","message":"Pa)",
       "HTTP 429 out_of_credit / quota_exhausted"},
      {200, "\xEF\xBB\xBF{\"ok\":false,\"error\":\"not_authed\"}",
       "HTTP 200 not_authed / credential"},
      {200, R"({"data":{"a":null},"errors":[{"extensions":{"code":"THROTTLED"}}]})",
       "HTTP 200 THROTTLED / rate_limited"},
      {200, R"({"data":{"add":{"userErrors":[{"message":"Too odd"}],"item":null}}})",
       "HTTP 200 userErrors: Too odd / invalid_request"},
      {200, R"({"promptFeedback":{"blockReason":"OTHER"}})", "HTTP 200 OTHER / refused"},
      {200, R"({"status":"error","message":"Bad gateway"})", "HTTP 200: Bad gateway / transient"},
      {200, R"({"type":"error","code":"server_error","message":"Oops","sequence_number":4})",
       "HTTP 200 server_error: Oops / transient"},
      {200, R"({"id":"g","object":"chat.completion.chunk","model":"m","error":{"code":502}})",
       "HTTP 200 chat.completion.chunk / transient"},
      {200, R"({"json":{"errors":[["NO_PEN","invalid pen"]]}})",
       "HTTP 200 NO_PEN: invalid pen / invalid_request"},
      {200, R"({"Response":{"Error":{"Code":"Throttled"}}})", "HTTP 200 Throttled / rate_limited"},
      {200, R"({"code":71,"message":"No such pen"})",
       "HTTP 200 71: No such pen / permanent_target"},
      {200, "<s:Envelope><s:Fault><faultstring>Server busy</faultstring>",
       "HTTP 200: Server busy / transient"},
      {200, R"(<PenResponse Status="ERROR"><Error n="1">Invalid pen</Error>)",
       "HTTP 200: Invalid pen / invalid_request"},
      {200, R"({"code":429,"msg":"Later"})", "HTTP 200 429: Later / rate_limited"},
      {200, R"({"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"Eh"}})",
       "HTTP 200 -32601: Eh / permanent_target"},
      {200, R"({"id":1,"result":{"content":[{"text":"Invalid \ud83d"}],"isError":true}})",
       "HTTP 200: Invalid \xEF\xA0\xBD / invalid_request"},
      {200, "{\"error\":\"bad \xFF gateway\"}", "HTTP 200: bad ? gateway / transient"},
      {200, "<?xml version=\"1.0\"?>\n<Error><Code>SlowDown</Code></Error>",
       "HTTP 200 SlowDown / rate_limited"},
      {200, "{\"text\":\"a\"}\n{\"error\":\"server busy\"}\n", "HTTP 200: server busy / transient"},
      {200, "event: error\r\ndata: server busy\r\n\r\n", "HTTP 200: server busy / transient"},
      {200, "data: {\"error\":\ndata: {\"code\":502}}", "HTTP 200 502 / transient"}};
  for (const auto& [status, body, expected] : table) CHECK(found_in(status, body) == expected);
}

TEST_CASE("a success is never taken for a failure") {
  const std::string body = GENERATE(
      as<std::string>{}, "", "error: rate limit exceeded", "null", R"([{"error":"x"}])",
      R"({"error":null})", R"({"error":false})", R"({"error":""})", R"({"error":{}})",
      R"({"error":0.02,"fit":1})", R"({"error":{"code":0,"message":"OK"}})", R"({"errors":[]})",
      R"({"errors":[{"status":"202","title":"Accepted"}]})",
      R"({"error":"Bounced","to":"bo","created_at":"today"})",
      R"({"json":{"errors":["row 3"],"saved":2}})", R"({"code":7,"message":"Order cancelled"})",
      R"({"code":7,"message":"Authentication successful"})",
      "<Log><faultstring>Old</faultstring></Log>", R"({"errors":3})",
      R"({"response":{"id":"j1","error":"Out of ink"}})", R"({"errcode":0,"errmsg":"ok"})",
      R"({"ok":true,"error":"already done"})", R"({"code":200,"message":"Created"})",
      R"({"id":"job-1","status":"failed","error":{"message":"out of memory"}})",
      R"({"sid":"SM1","status":"undelivered","error_code":30003})",
      R"({"imported":98,"errors":["row 3 is bad"]})",
      R"({"errors":true,"items":[{"index":{"status":201}}]})",
      R"({"data":{"pay":{"id":"p1"},"extra":null},"errors":[{"message":"extra failed"}]})",
      R"({"data":{"add":{"userErrors":[],"item":{"id":1}}}})",
      R"({"result":{"error":"x","ok":false}})", R"({"metadata":{"error":"kept"},"n":1})",
      R"({"status":"queued","message":"Soon","retry_after":5})",
      R"({"level":"error","message":"disk full"})",
      R"({"errorCode":"00","errorMessage":"Approved"})", R"({"errorCode":"NO_ERROR"})",
      R"({"error":{"code":200,"message":"OK"}})", R"({"error":{"absolute":0.1}})",
      R"({"id":"run_7","success":false,"duration":3})",
      R"(data: {"type":"tool_result","error":"no such file"})",
      R"({"id":7,"type":"error","error":"TypeError","seen":3})", "<html><h1>Error</h1></html>",
      "<Errors><Count>0</Count></Errors>", "data: {\"delta\":\"{\\\"error\\\":1}\"}\n\n",
      R"({"id":"c1","choices":[{"text":"cut sho)");
  INFO(body);
  CHECK(found_in(200, body) == "success");
}

TEST_CASE("an overload inside a stream is transient, and records whether output had begun") {
  const std::string start =
      "event: message_start\ndata: {}\n\n: comment\n\nevent: ping\ndata: {}\n\n";
  const std::string output = "event: content_block_delta\ndata: {\"delta\":\"Hi\"}\n\n";
  const std::string event = R"({"type":"error","error":{"type":"overloaded_error"}})";
  CHECK(found_in(200, event) == "HTTP 200 overloaded_error / transient");
  CHECK_FALSE(dl::failure_in(200, {}, start + "event: error\ndata: " + event).value().output_began);
  CHECK(dl::failure_in(200, {}, start + output + "event: error\ndata: " + event)
            .value()
            .output_began);
}

TEST_CASE("waits in body fields and in relayed headers") {
  const auto wait = [](std::string_view body) {
    return dl::classify(dl::failure_in(429, {}, body).value(), T0).wait;
  };
  CHECK(wait(R"({"retry_after":1.5})") == 1500ms);
  CHECK(wait(R"({"error":{"details":[{"retryDelay":"20s"}]}})") == 20s);
  CHECK(wait(R"({"retryAfterMs":250})") == 250ms);
  CHECK(wait(R"({"error":{"metadata":{"headers":{"Retry-After":"4"}}}})") == 4s);
  const std::multimap<std::string, std::string> headers{{"RETRY-AFTER", "3"}};
  CHECK(dl::failure_in(429, headers, "").value().headers.find("retry-after") == "3");
  CHECK(dl::failure_in(429, {{"Retry-After", "3"}}, "").value().headers.find("retry-after") == "3");
}

TEST_CASE("large and deep bodies give a bounded answer") {
  const std::string filler(std::size_t{2} << 20U, 'x');
  CHECK(found_in(200, R"({"text":")" + filler + R"("})") == "success");
  CHECK(found_in(200, R"({"error":"x","pad":")" + filler + R"(","data":{"id":1}})") == "success");
  const auto late = dl::failure_in(
      200, {}, R"({"result":{"content":[{"text":")" + filler + R"("}],"isError":true}})");
  CHECK(late.value().message.size() <= 2048);
  CHECK(dl::failure_in(500, {}, filler).value().message.size() <= 2048);
  CHECK(dl::failure_in(500, {}, std::string(filler.size(), '[')));
  std::string nest;
  for (int i = 0; i < 50'000; ++i) nest += R"({"error":)";
  CHECK(dl::failure_in(500, {}, nest));
}

TEST_CASE("a long message keeps its last lines, scrubbed") {
  const std::string body =
      "start\n" + std::string(50'000, '.') + "\namqp://bo:Tr0ub4dor@mq/ is down";
  const std::string message = dl::failure_in(500, {}, body).value().message;
  CHECK((message.starts_with("start") && message.ends_with("is down") && message.size() <= 2048));
  CHECK_FALSE(contains(message, "Tr0"));
}

TEST_CASE("property: a damaged body never throws, and an error status is always a failure") {
  const std::string sample =
      R"(data: {"error":{"code":429,"message":"'a' retry in 1m2s http://x","details":[{"retryDelay":"2s"}]}})";
  std::mt19937 random{4};
  for (int i = 0; i < 5000; ++i) {
    std::string body = sample.substr(random() % 2 * 6, random() % 140);
    for (int hits = 0; hits < 3 && !body.empty(); ++hits) {
      body[random() % body.size()] = static_cast<char>(random());
    }
    REQUIRE_NOTHROW(found_in(200, body));
    REQUIRE(found_in(500, body) != "success");
  }
}
