#include "tests/support/queue.hpp"

TEST_CASE("credentials are masked, and JSON stays JSON") {
  const std::pair<std::string, std::string> table[] = {
      {"GET https://x/v1?key=abc123&q=cats", "GET https://x/v1?key=[redacted]&q=cats"},
      {"postgresql://ann:p@ss@db/x", "postgresql://ann:[redacted]@db/x"},
      {"Authorization: Basic YTpi\nAccept: x", "Authorization: [redacted]\nAccept: x"},
      {"X-Api-Key: abc", "X-Api-Key: [redacted]"},
      {"sent Bearer abc123xyz789 twice", "sent Bearer [redacted] twice"},
      {"Incorrect API key provided: 9f8e7d6c5b4a39281706",
       "Incorrect API key provided: [redacted]"},
      {"used sk-proj-abcdefghijkl here", "used [redacted] here"},
      {"https://x/bot123:AAbbCC/send", "https://x/bot123:[redacted]/send"},
      {R"({"password": "two \"words\"", "pin_token":1234, "user":"ann"})",
       R"({"password": "[redacted]", "pin_token":"[redacted]", "user":"ann"})"},
      {R"({"a":"{\"apiKey\":\"abc\",\"n\":1}"})", R"({"a":"{\"apiKey\":\"[redacted]\",\"n\":1}"})"},
      {R"({"text":"mine is\nghp_abcdefghijklmnop"})", R"({"text":"mine is\n[redacted]"})"},
      {R"({"text":"my password is hunter2, ok"})", R"({"text":"my password is [redacted], ok"})"},
      {R"({"credentials":{"user":"ann","pass":"x"},"n":1})",
       R"({"credentials":{"user":"[redacted]","pass":"[redacted]"},"n":1})"},
      {R"({"pem":"-----BEGIN RSA PRIVATE KEY-----\nMIIE\n"})", R"({"pem":"[redacted]"})"},
      {R"({"api_keys":["a","b"],"n":"c"})", R"({"api_keys":["[redacted]","[redacted]"],"n":"c"})"},
      {R"({"name":"X-Api-Key","value":"abc"})", R"({"name":"X-Api-Key","value":"[redacted]"})"},
      {R"x(sent [("x-api-key", "abc")])x", R"x(sent [("x-api-key", "[redacted]")])x"},
      {"next=%3Fapi_key%3Dabc", "next=%3Fapi_key%3D[redacted]"},
      {"postgres://app:pa/ss@db/x", "postgres://app:[redacted]@db/x"},
      {"curl -u ann:pw --password pw", "curl -u [redacted] --password [redacted]"},
      {"https://hooks.slack.com/services/T0/B0/abc", "https://hooks.slack.com/services/[redacted]"},
      {R"({"pan":"4242424242424242","cvc":"123","id":4242424242424242})",
       R"({"pan":"[redacted]","cvc":"[redacted]","id":4242424242424242})"},
      {"{'client_secret': 'abc'}", "{'client_secret': '[redacted]'}"}};
  for (const auto& [text, masked] : table) {
    CHECK(dl::scrub(text) == masked);
    CHECK(dl::scrub(masked) == masked);
  }
}

TEST_CASE("ordinary text is left alone") {
  for (const char* text :
       {R"({"max_tokens":100,"key":"colour","token":null,"prompt":"Password:","n":1})",
        R"({"pwd:":{}})", "663333333338369", "Unexpected token: <", "Basic authentication failed",
        "task-1234567890123 risk-assessment", "https://x/a@b?monkey=1", "http://x:80/a@b",
        "The password is incorrect"}) {
    CHECK(dl::scrub(text) == text);
  }
}

TEST_CASE("a shape ignores ids and numbers, and nothing else") {
  const auto shape = [](std::string_view error, std::string_view tool = "t") {
    return dl::detail::shape_of(tool, cls::transient, error);
  };
  const std::string base = shape("HTTP 500: no order 17 for 'ann' cus_AbCd (req-7f3a, a@x.com)");
  CHECK(shape("HTTP 500: no order 90210 for 'bo' cus_xYz (3b2f-aa01, bo@y.com)") == base);
  CHECK(shape("HTTP 500: no refund 17 for 'ann' cus_AbCd (req-7f3a, a@x.com)") != base);
  CHECK(shape("HTTP 500") != shape("HTTP 503"));
  CHECK(shape("HTTP 500") != shape("HTTP 500", "other"));
}
