#pragma once

// What a number alone means: HTTP statuses, gRPC codes and JSON-RPC codes.

#include <deadletter/policy/error_class.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace deadletter::detail {

enum class Effect : std::uint8_t { none, unknown };

/// Gives its meaning to the codes `first` to `last`. The first rule that matches wins.
struct CodeRule {
  int first;
  int last;
  const ErrorClass* error_class;
  Effect effect;
};

// clang-format off
inline constexpr CodeRule HTTP_STATUS_RULES[] = {
    {0,   0,   &error_class::disconnected,     Effect::unknown},  // no response at all
    {300, 302, &error_class::permanent_target, Effect::unknown},  // a redirect was not followed
    {305, 399, &error_class::permanent_target, Effect::none},
    {401, 401, &error_class::credential,       Effect::none},
    {402, 402, &error_class::quota_exhausted,  Effect::none},
    {403, 403, &error_class::credential,       Effect::none},
    {404, 404, &error_class::permanent_target, Effect::none},
    {407, 407, &error_class::credential,       Effect::none},
    {408, 409, &error_class::transient,        Effect::none},
    {410, 410, &error_class::permanent_target, Effect::none},
    {420, 420, &error_class::rate_limited,     Effect::none},
    {421, 421, &error_class::transient,        Effect::none},
    {423, 423, &error_class::transient,        Effect::none},
    {424, 424, &error_class::transient,        Effect::unknown},  // something behind it failed
    {425, 425, &error_class::transient,        Effect::none},
    {429, 429, &error_class::rate_limited,     Effect::none},
    {451, 451, &error_class::refused,          Effect::none},
    {499, 499, &error_class::disconnected,     Effect::unknown},
    {400, 498, &error_class::invalid_request,  Effect::none},
    {501, 501, &error_class::invalid_request,  Effect::none},
    {503, 503, &error_class::transient,        Effect::none},
    {505, 505, &error_class::invalid_request,  Effect::none},
    {511, 511, &error_class::credential,       Effect::none},
    {521, 521, &error_class::transient,        Effect::none},     // the edge never reached the origin
    {523, 523, &error_class::transient,        Effect::none},
    {525, 526, &error_class::transient,        Effect::none},
    {529, 529, &error_class::transient,        Effect::none},     // overloaded
    {500, 599, &error_class::transient,        Effect::unknown},
};

inline constexpr CodeRule GRPC_RULES[] = {
    {1,  1,  &error_class::refused,          Effect::unknown},  // CANCELLED
    {3,  3,  &error_class::invalid_request,  Effect::none},     // INVALID_ARGUMENT
    {4,  4,  &error_class::transient,        Effect::unknown},  // DEADLINE_EXCEEDED
    {5,  5,  &error_class::permanent_target, Effect::none},     // NOT_FOUND
    {6,  6,  &error_class::invalid_request,  Effect::none},     // ALREADY_EXISTS
    {7,  7,  &error_class::credential,       Effect::none},     // PERMISSION_DENIED
    {8,  8,  &error_class::rate_limited,     Effect::none},     // RESOURCE_EXHAUSTED
    {9,  9,  &error_class::invalid_request,  Effect::none},     // FAILED_PRECONDITION
    {10, 10, &error_class::transient,        Effect::none},     // ABORTED
    {11, 11, &error_class::invalid_request,  Effect::none},     // OUT_OF_RANGE
    {12, 12, &error_class::permanent_target, Effect::none},     // UNIMPLEMENTED
    {13, 14, &error_class::transient,        Effect::unknown},  // INTERNAL, UNAVAILABLE
    {15, 15, &error_class::permanent_target, Effect::unknown},  // DATA_LOSS
    {16, 16, &error_class::credential,       Effect::none},     // UNAUTHENTICATED
};

// -32000 to -32019 have no agreed meaning, except -32002.
inline constexpr CodeRule JSON_RPC_RULES[] = {
    {-32700, -32700, &error_class::invalid_request,  Effect::none},     // parse error
    {-32603, -32603, &error_class::transient,        Effect::unknown},  // internal error
    {-32602, -32602, &error_class::invalid_request,  Effect::none},     // invalid params
    {-32601, -32601, &error_class::permanent_target, Effect::none},     // no such method
    {-32600, -32600, &error_class::invalid_request,  Effect::none},
    {-32800, -32800, &error_class::refused,          Effect::unknown},  // cancelled
    {-32042, -32042, &error_class::credential,       Effect::none},     // the user must visit a URL
    {-32022, -32020, &error_class::invalid_request,  Effect::none},     // header, capability, version
    {-32002, -32002, &error_class::permanent_target, Effect::none},     // resource not found
};
// clang-format on

inline constexpr CodeRule UNRECOGNISED{0, 0, &error_class::unknown, Effect::unknown};

template <std::size_t N>
constexpr const CodeRule& rule_for(int code, const CodeRule (&rules)[N]) noexcept {
  for (const CodeRule& rule : rules) {
    if (code >= rule.first && code <= rule.last) return rule;
  }
  return UNRECOGNISED;
}

inline constexpr int FIRST_ERROR_STATUS = 400;
inline constexpr int ERROR_STATUS_COUNT = 200;

constexpr bool is_error_status(int status) noexcept {
  return status >= FIRST_ERROR_STATUS && status < FIRST_ERROR_STATUS + ERROR_STATUS_COUNT;
}

/// 303 points at the result of a request that was carried out, and 304 confirms a cached copy.
constexpr bool is_success_status(int status) noexcept {
  return (status >= 200 && status < 300) || status == 303 || status == 304;
}

/// HTTP_STATUS_RULES by status, so that the commonest decision does not search.
inline constexpr auto RULE_BY_ERROR_STATUS = [] {
  std::array<const CodeRule*, ERROR_STATUS_COUNT> rules{};
  int status = FIRST_ERROR_STATUS;
  for (const CodeRule*& rule : rules) rule = &rule_for(status++, HTTP_STATUS_RULES);
  return rules;
}();

constexpr const CodeRule& rule_for_status(int status) noexcept {
  if (!is_error_status(status)) return rule_for(status, HTTP_STATUS_RULES);
  return *RULE_BY_ERROR_STATUS[static_cast<std::size_t>(status - FIRST_ERROR_STATUS)];
}

}  // namespace deadletter::detail
