#include "tests/support/catch.hpp"

#include <map>
#include <unordered_map>

namespace {

dl::Classification meaning(const dl::HttpError& error) { return dl::classify(error, T0); }

}  // namespace

TEST_CASE("a status alone") {
  const std::pair<dl::ErrorClass, std::vector<int>> table[] = {
      {cls::transient, {408, 409, 421, 423, 425, 500, 502, 503, 504, 522, 529}},
      {cls::rate_limited, {420, 429}},
      {cls::invalid_request, {400, 405, 413, 415, 422, 501}},
      {cls::credential, {401, 403, 407, 511}},
      {cls::permanent_target, {301, 308, 404, 410}},
      {cls::quota_exhausted, {402}},
      {cls::refused, {451}},
      {cls::disconnected, {0, 499}},
      {cls::unknown, {-1, 100, 200, 600}}};
  for (const auto& [expected, statuses] : table) {
    for (const int status : statuses) CHECK(meaning({.status = status}).error_class == expected);
  }
}

TEST_CASE("codes and phrases") {
  const std::pair<dl::HttpError, dl::ErrorClass> table[] = {
      // Pay the bill, whatever the status.
      {{429, "insufficient_quota"}, cls::quota_exhausted},
      {{400, "invalid_request_error", "Your credit balance is too low"}, cls::quota_exhausted},
      {{429, "rate_limit_error", "Spending limit hit"}, cls::quota_exhausted},
      {{429, "", "Your trial has expired"}, cls::quota_exhausted},
      {{429, "1113", "账户余额不足"}, cls::quota_exhausted},
      {{403, "", "Seat quota exceeded"}, cls::quota_exhausted},
      {{403, "", "Please upgrade to continue"}, cls::quota_exhausted},
      // A quota that renews by itself is a rate limit.
      {{403, "", "Seat quota exceeded. Try again in 5 minutes"}, cls::rate_limited},
      {{429, "token_quota_exceeded", "Tokens per minute used up"}, cls::rate_limited},
      {{429, "RESOURCE_EXHAUSTED", "Please check your plan and billing"}, cls::rate_limited},
      // One spelling stands for all.
      {{400, "ThrottlingException"}, cls::rate_limited},
      {{403, "USER_RATE_LIMIT_EXCEEDED"}, cls::rate_limited},
      {{403, "userRateLimitExceeded"}, cls::rate_limited},
      {{400, "", "Busy. Try again in 3s"}, cls::rate_limited},
      // No wait makes it fit.
      {{429, "rate_limit_exceeded", "Limit 30,000, Requested 31,000"}, cls::invalid_request},
      {{429, "rate_limit_exceeded", "Limit 30,000, Used 29,000, Requested 2,000"},
       cls::rate_limited},
      {{500, "server_error", "exceeds the context window"}, cls::invalid_request},
      {{500, "", "audio input is not supported"}, cls::invalid_request},
      {{403, "", "This is duplicate content"}, cls::invalid_request},
      {{400, "content_filter"}, cls::refused},
      {{402, "card_declined"}, cls::refused},
      {{400, "", "The API key you sent is invalid"}, cls::credential},
      {{400, "invalid_grant"}, cls::credential},
      {{400, "", "Access denied"}, cls::credential},
      {{400, "", "Unknown model: x"}, cls::permanent_target},
      {{403, "", "This channel is archived"}, cls::permanent_target},
      {{400, "", "Order 7 does not exist"}, cls::permanent_target},
      {{400, "", "Server is busy"}, cls::transient},
      // Conflicts of both kinds.
      {{409, "Conflict", "A deploy is in progress"}, cls::transient},
      {{409, "AlreadyExists", "It is being deleted"}, cls::transient},
      {{409, "Conflict", "That name already exists"}, cls::invalid_request},
      {{409, "BucketNotEmpty"}, cls::invalid_request},
      // Weak evidence leaves the status standing.
      {{503, "", "upstream not found"}, cls::transient},
      {{503, "model_not_found"}, cls::permanent_target},
      {{403, "AccessDenied", "If you just fixed this, try again after 5 minutes"}, cls::credential},
      {{500, "", "open /tmp/x: permission denied"}, cls::transient},
      {{404, "", "Please try again later"}, cls::permanent_target},
      {{429, "", "Rate limit: 0 remaining under our fair usage policy"}, cls::rate_limited},
      // Echoed input is not evidence.
      {{400, "", "Bad title 'rate limit exceeded'"}, cls::invalid_request},
      {{400, "", "Invalid value for note: too many requests"}, cls::invalid_request},
      {{400, "", "Bad page, see https://example.com/rate-limits"}, cls::invalid_request},
      {{503, "", R"(Cannot index "insufficient credits" now)"}, cls::transient},
      // An error that a proxy relays as text is.
      {{500, "", R"(upstream said {'error': {'code': 'insufficient_quota'}})"},
       cls::quota_exhausted},
      // With no status to go by.
      {{200, "", "Request failed with status code 429"}, cls::rate_limited},
      {{200, "503"}, cls::transient},
      {{200, "-32601"}, cls::permanent_target},
      {{200, "api_limit_reached"}, cls::rate_limited},
      {{200, "internal_error"}, cls::transient},
      {{200, "", "The operation was cancelled"}, cls::refused},
      {{200, "", "Please try again"}, cls::transient},
      {{200, "", "Computer says no"}, cls::unknown}};
  for (const auto& [error, expected] : table) {
    INFO(fmt::to_string(error));
    CHECK(meaning(error).error_class == expected);
  }
}

TEST_CASE("every phrase is written as the matcher will see it") {
  const auto check = [](std::string_view phrases) {
    while (!phrases.empty()) {
      std::string_view phrase = dl::detail::take_until(phrases, '|');
      dl::detail::skip(phrase, "^");
      INFO(phrase);
      CHECK(phrase.substr(0, phrase.find(" *")).size() >= 4);
      CHECK(dl::detail::starts_with_phrase(dl::detail::Words{phrase}.text(), phrase));
    }
  };
  for (const auto& rule : dl::detail::wording_rules) check(rule.phrases);
  for (const auto& wording : dl::detail::sign_wording) check(wording.phrases);
}

TEST_CASE("headers as evidence") {
  const auto with = [](int status, dl::Headers headers) {
    return meaning({.status = status, .headers = std::move(headers)});
  };
  CHECK(with(400, {{"X-Amzn-ErrorType", "ThrottlingException:http://x/"}}).error_class ==
        cls::rate_limited);
  CHECK(with(403, {{"retry-after", "60"}}).error_class == cls::rate_limited);
  CHECK(with(403, {{"x-ratelimit-remaining", "0"}, {"x-ratelimit-reset", "9"}}).wait == 9s);
  CHECK(with(403, {{"x-ratelimit-remaining", "5"}, {"x-ratelimit-reset", "9"}}).error_class ==
        cls::credential);
  CHECK(with(400, {{"Stripe-Should-Retry", "true"}}).error_class == cls::transient);
  CHECK(with(500, {{"x-should-retry", "false"}}).do_not_retry);
}

TEST_CASE("headers come from the containers that clients return") {
  struct BeastField {
    [[nodiscard]] static std::string_view name_string() { return "Retry-After"; }
    [[nodiscard]] static std::string_view value() { return "7"; }
  };
  const dl::Headers all[] = {
      std::map<std::string, std::string>{{"RETRY-AFTER", "7"}},
      std::unordered_multimap<std::string, std::string>{{"retry-after", " 7 "}},
      std::vector<std::pair<std::string_view, const char*>>{{"Retry-After", "7"}},
      std::map<std::string, std::vector<std::string>>{{"Retry-After", {"7"}}},
      std::vector<std::string>{"Retry-After: 7\r\n"},
      std::vector<BeastField>(1),
      "HTTP/1.1 302 Found\r\nRetry-After: 1\r\n\r\nHTTP/1.1 429 x\r\nRetry-After: 7\r\n\r\n"};
  for (const dl::Headers& headers : all) CHECK(headers.find("retry-after") == "7");
}

TEST_CASE("transport failures, error codes, gRPC and JSON-RPC") {
  struct Row {
    dl::Error error;
    dl::ErrorClass expected;
    bool outcome_unknown;
  };
  const Row table[] = {
      {dl::TransportError{dl::Transport::not_sent}, cls::transient, false},
      {dl::TransportError{dl::Transport::timed_out}, cls::transient, true},
      {dl::TransportError{dl::Transport::dropped}, cls::disconnected, true},
      {dl::TransportError{dl::Transport::cancelled}, cls::refused, true},
      {std::make_error_code(std::errc::connection_refused), cls::transient, false},
      {std::make_error_code(std::errc::connection_reset), cls::disconnected, true},
      {std::make_error_code(std::errc::operation_canceled), cls::refused, true},
      {std::make_error_code(std::errc::bad_address), cls::unknown, true},
      {std::error_code{10061, std::system_category()}, cls::transient, false},  // WSAECONNREFUSED
      {dl::GrpcError{1, "try again later"}, cls::refused, true},
      {dl::GrpcError{4}, cls::transient, true},
      {dl::GrpcError{8}, cls::rate_limited, true},
      {dl::GrpcError{8, "Quota exceeded; retry in 2s"}, cls::rate_limited, false},
      {dl::GrpcError{12, "no decompressor for the response"}, cls::permanent_target, true},
      {dl::GrpcError{12, "unknown method Pay"}, cls::permanent_target, false},
      {dl::GrpcError{14, "failed to connect to all addresses"}, cls::transient, false},
      {std::make_error_code(std::errc::permission_denied), cls::credential, true},
      {dl::ToolError{{cls::rate_limited}}, cls::rate_limited, true},
      {dl::JsonRpcError{-32602, "Output validation error"}, cls::invalid_request, true},
      {dl::GrpcError{8, "Received message larger than max"}, cls::invalid_request, true},
      {dl::GrpcError{14, "name not found"}, cls::transient, true},
      {dl::GrpcError{16}, cls::credential, false},
      {dl::JsonRpcError{-32602}, cls::invalid_request, false},
      {dl::JsonRpcError{-32602, "Unknown tool: x"}, cls::permanent_target, false},
      {dl::JsonRpcError{-32603}, cls::transient, true},
      {dl::JsonRpcError{-32001}, cls::unknown, true},
      {dl::JsonRpcError{-32002}, cls::permanent_target, true}};
  for (const Row& row : table) {
    INFO(dl::describe(row.error));
    const dl::Decision decision =
        dl::RetryDecider{}.decide(dl::FailureRecord{.error = row.error,
                                                    .attempts = 1,
                                                    .first_seen = T0,
                                                    .now = T0,
                                                    .repeat = dl::Repeat::keyed});
    CHECK(decision.error_class == row.expected);
    CHECK(decision.outcome_unknown == row.outcome_unknown);
  }
  CHECK(dl::classify(dl::GrpcError{14, "", {{"grpc-retry-pushback-ms", "250"}}}, T0).wait == 250ms);
  CHECK(dl::classify(dl::GrpcError{14, "", {{"grpc-retry-pushback-ms", "-1"}}}, T0).do_not_retry);
}

TEST_CASE("a 409 that explains itself is final, unless it tells of a race") {
  for (const char* text : {"The cart belongs to a closed shop", "seat_held_by_owner"}) {
    CHECK(meaning({409, "", text}).error_class == cls::invalid_request);
  }
  for (const char* text : {"Conflict", "The row is locked", "Lost a race, retry", "Cluster busy",
                           "Concurrent edit", "Another export was started"}) {
    INFO(text);
    CHECK(meaning({409, "", text}).error_class == cls::transient);
  }
  CHECK(meaning({409, "", "Odd", {{"Retry-After", "2"}}}).error_class == cls::transient);
}

TEST_CASE("causes that are filed under a misleading status") {
  const std::pair<dl::HttpError, dl::ErrorClass> table[] = {
      {{400, "LedgerUnavailableException"}, cls::transient},
      {{400, "ScanTimeoutException"}, cls::transient},
      {{400, "", "The printer is busy"}, cls::transient},
      {{400, "", "Over the frequency limit"}, cls::rate_limited},
      {{400, "", "操作太频繁"}, cls::rate_limited},
      {{500, "auth_error"}, cls::credential},
      {{500, "", "The backend answered with status code 404"}, cls::permanent_target},
      {{500, "", "Unsupported parameter seed"}, cls::invalid_request},
      {{200, "", "Exports are disabled here"}, cls::invalid_request},
      {{429, "", "Quota exceeded for metric 'Reads' and limit 'Reads per minute'"},
       cls::rate_limited}};
  for (const auto& [error, expected] : table) {
    INFO(fmt::to_string(error));
    CHECK(meaning(error).error_class == expected);
  }
}

TEST_CASE("a tool's error is final when it only mentions a fault") {
  const std::string text = GENERATE(
      as<std::string>{}, "", "There are two left in stock", "Bad title 'connection reset'",
      "Access denied - /etc is outside the workspace", "EACCES: permission denied, open 'a'",
      "Insufficient balance on this voucher", "Wiki answered with status 403",
      "timeout must be a number", "wc: deadlock.txt: is a directory", "cannot read /srv/rate_limit",
      "Column rate_limit does not exist", "Ticket not found: Fix the connection reset",
      "Invalid timeout", "Code: 516. Wrong password", "$ fetch --timeout 3\nexit 2",
      "FAILED t.py::test_slow - TimeoutError: timed out\n1 failed in 2s",
      "--- FAIL: TestDial (0.1s)\n    d_test.go:9: connection refused\nFAIL",
      "FAIL a.test.js\n  connect ECONNREFUSED\nError: socket hang up",
      "test pool::deadlock ... FAILED\nerror: connection reset",
      "net.c:40:3: error: too many requests", "41:  raise Overloaded()", "   7\tdeadlock = 1",
      "src/a.ts(4,2): error TS2304: RateLimit", "ECONNRESET\nok\nAssertionError",
      "building\nwarning: mirror timed out, error ignored\nerror: linker gave up",
      "Traceback (most recent call last):\n  File \"a\"\n    raise RateLimitError\nKeyError: 3");
  INFO(text);
  const dl::Classification result = dl::detail::classify_tool_error(text, T0);
  CHECK(dl::PERMANENT_ERROR_CLASSES.contains(result.error_class));
  CHECK(result.error_class != cls::credential);
  CHECK(result.error_class != cls::quota_exhausted);
  CHECK(result.verdict);
  CHECK(result.outcome_unknown);
  CHECK(meaning({.status = 200, .message = text, .source = dl::HttpError::Source::tool})
            .error_class == result.error_class);
}

TEST_CASE("a tool's error is retried when it names a passing fault") {
  const std::string text = GENERATE(
      as<std::string>{}, "deadlock detected", "the database is locked", "read ECONNRESET",
      "dial tcp 127.0.0.1:9: i/o timeout", "getaddrinfo EAI_AGAIN shop.example", "Error: timeout",
      "Search is temporarily off", "The wiki answered HTTP 503", "429: slow down",
      "09:15:02 ERROR connection reset", "exit code 22\ncurl: (22) The server returned error: 502",
      "fatal: unable to access 'https://git.example/a': Could not resolve host: git.example",
      "npm ERR! code X\nnpm ERR! network read ETIMEDOUT\nnpm ERR! see the log",
      "FAILED a\ncurl: (7) Failed to connect to localhost",
      "{\n  \"message\": \"Server overloaded\"\n}", "error: no index\nCaused by:\n  broken pipe",
      "Traceback (most recent call last):\n  File \"a\"\nConnectionResetError: [Errno 104]",
      std::string(100'000, '.') + "\ncurl: (28) timed out",
      "Error: connection refused\n" + std::string(100'000, '.'));
  INFO(text.substr(0, 200));
  const dl::Classification result = dl::detail::classify_tool_error(text, T0);
  CHECK_FALSE(dl::PERMANENT_ERROR_CLASSES.contains(result.error_class));
  CHECK_FALSE(result.verdict);
  CHECK(result.outcome_unknown);
}

TEST_CASE("a tool's error can name the key, the account, a wait or invalid output") {
  const auto of = [](std::string_view text) { return dl::detail::classify_tool_error(text, T0); };
  CHECK(of("Invalid API key").error_class == cls::credential);
  CHECK(of("Your account is out of credits").error_class == cls::quota_exhausted);
  CHECK(of("Throttled, retry in 4s").wait == 4s);
  CHECK(of("Output validation error: bad timeout").error_class == cls::invalid_request);
  CHECK_FALSE(of("Output validation error: bad timeout").verdict);
}

TEST_CASE("remedies") {
  using enum dl::Remedy;
  const auto challenge = [](const std::string& why) {
    return dl::HttpError{
        .status = 401, .headers = {{"WWW-Authenticate", R"(Bearer error="invalid_token")" + why}}};
  };
  const std::pair<dl::HttpError, dl::Remedy> table[] = {
      {{401, "authentication_error", "Your OAuth token has expired"}, refresh_token},
      {{403, "ExpiredTokenException"}, refresh_token},
      {challenge(""), refresh_token},
      {challenge(R"(, error_description="It was revoked")"), none},
      {{401, "", "Invalid access token"}, none},
      {{401, "", "The API key has expired"}, none},
      {{400, "invalid_grant", "The token expired"}, none},
      {{400, "", "The page token has expired"}, none},
      {{404, "-32001", "Session not found"}, new_session},
      {{404, "", "This session has been terminated"}, new_session},
      {{400, "-32000", "No valid session ID"}, new_session},
      {{400, "-32000", "Server not initialized"}, new_session},
      {{503, "", "Session not found"}, none},
      {{404, "", "Page not found"}, none},
      {{400, "context_length_exceeded"}, shrink_input},
      {{400, "invalid_value", "The prompt is too long"}, shrink_input},
      {{413, "", "Payload too large"}, none}};
  for (const auto& [error, remedy] : table) {
    INFO(fmt::to_string(error));
    CHECK(meaning(error).remedy == remedy);
    CHECK((remedy == none || dl::PERMANENT_ERROR_CLASSES.contains(meaning(error).error_class)));
  }
  CHECK(dl::classify(dl::GrpcError{16, "JWT is expired"}, T0).remedy == refresh_token);
  CHECK(dl::classify(dl::JsonRpcError{32600, "Session terminated"}, T0).remedy == new_session);
  CHECK(dl::detail::classify_tool_error("Over the context window", T0).remedy == shrink_input);
}
