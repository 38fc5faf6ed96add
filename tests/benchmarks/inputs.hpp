#pragma once

// The same inputs for the library and for its peers.

#include <array>
#include <cstddef>
#include <random>
#include <string>
#include <vector>

struct Failure {
  int status;
  int attempts;
};

inline constexpr std::size_t FAILURE_COUNT = std::size_t{1} << 20U;

/// Too many for the branch predictor to learn.
inline const std::vector<Failure>& shuffled_failures() {
  static const std::vector<Failure> failures = [] {
    constexpr std::array statuses{400, 401, 403, 404, 408, 422, 429, 500, 502, 503, 504, 529};
    std::mt19937 random{1};
    std::vector<Failure> all(FAILURE_COUNT);
    for (Failure& failure : all) {
      failure = {statuses[random() % statuses.size()], static_cast<int>(random() % 8) + 1};
    }
    return all;
  }();
  return failures;
}

struct Response {
  int status;
  std::string body;
};

/// JSON errors of 170 to 330 bytes, in four common envelopes.
inline const std::array<Response, 4> ERROR_RESPONSES{{
    {429,
     R"({"error":{"message":"Rate limit reached for model small-1 in organization org-4821 on tokens per minute. Please try again in 1.35s.","type":"tokens","param":null,"code":"rate_limit_exceeded"}})"},
    {403,
     R"({"error":{"code":403,"message":"The caller may not read this table.","status":"PERMISSION_DENIED","details":[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"IAM_PERMISSION_DENIED","domain":"tables.example.com","metadata":{"permission":"tables.rows.list"}}]}})"},
    {400,
     R"({"__type":"com.example.tables.v20120810#ProvisionedThroughputExceededException","message":"This table has used more than the throughput that was set for it. Consider raising that level."})"},
    {529,
     R"({"type":"error","error":{"type":"overloaded_error","message":"The service has more work than it can take at the moment, and is shedding load."},"request_id":"req_011CSHoEeqs5C35K2UUqR7Fy"})"},
}};

/// Text that does not compress.
inline std::string filler(std::size_t size) {
  static std::minstd_rand random{2};
  std::string text(size, ' ');
  for (char& c : text) c = static_cast<char>('a' + random() % 26);
  return text;
}
