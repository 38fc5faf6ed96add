#pragma once

// What a number alone means: HTTP statuses, gRPC codes and JSON-RPC codes.

#include <deadletter/detail/classify/proofs.hpp>
#include <deadletter/policy/error_class.hpp>

#include <array>
#include <cstddef>

namespace deadletter::detail {

/// Gives its meaning to the codes `first` to `last`. The first rule that matches wins.
struct CodeRule {
  int first;
  int last;
  const ErrorClass* error_class;
};

// clang-format off
inline constexpr CodeRule http_status_rules[] = {
    {0,   0,   &error_class::disconnected},  // no response at all
    {300, 302, &error_class::permanent_target},  // a redirect was not followed
    {305, 399, &error_class::permanent_target},
    {401, 401, &error_class::credential},
    {402, 402, &error_class::quota_exhausted},
    {403, 403, &error_class::credential},
    {404, 404, &error_class::permanent_target},
    {407, 407, &error_class::credential},
    {408, 409, &error_class::transient},
    {410, 410, &error_class::permanent_target},
    {420, 420, &error_class::rate_limited},
    {421, 421, &error_class::transient},
    {423, 425, &error_class::transient},
    {429, 429, &error_class::rate_limited},
    {451, 451, &error_class::refused},
    {499, 499, &error_class::disconnected},
    {400, 498, &error_class::invalid_request},
    {501, 501, &error_class::invalid_request},
    {505, 505, &error_class::invalid_request},
    {511, 511, &error_class::credential},
    {500, 599, &error_class::transient},
};

inline constexpr CodeRule grpc_rules[] = {
    {1,  1,  &error_class::refused},  // CANCELLED
    {3,  3,  &error_class::invalid_request},  // INVALID_ARGUMENT
    {4,  4,  &error_class::transient},  // DEADLINE_EXCEEDED
    {5,  5,  &error_class::permanent_target},  // NOT_FOUND
    {6,  6,  &error_class::invalid_request},  // ALREADY_EXISTS
    {7,  7,  &error_class::credential},  // PERMISSION_DENIED
    {8,  8,  &error_class::rate_limited},  // RESOURCE_EXHAUSTED
    {9,  9,  &error_class::invalid_request},  // FAILED_PRECONDITION
    {10, 10, &error_class::transient},  // ABORTED
    {11, 11, &error_class::invalid_request},  // OUT_OF_RANGE
    {12, 12, &error_class::permanent_target},  // UNIMPLEMENTED
    {13, 14, &error_class::transient},  // INTERNAL, UNAVAILABLE
    {15, 15, &error_class::permanent_target},  // DATA_LOSS
    {16, 16, &error_class::credential},  // UNAUTHENTICATED
};

// -32000 to -32019 have no agreed meaning, except -32002.
inline constexpr CodeRule json_rpc_rules[] = {
    {-32700, -32700, &error_class::invalid_request},  // parse error
    {-32603, -32603, &error_class::transient},  // internal error
    {-32602, -32602, &error_class::invalid_request},  // invalid params
    {-32601, -32601, &error_class::permanent_target},  // no such method
    {-32600, -32600, &error_class::invalid_request},
    {-32800, -32800, &error_class::refused},  // cancelled
    {-32042, -32042, &error_class::credential},  // the user must visit a URL
    {-32022, -32020, &error_class::invalid_request},  // header, capability, version
    {-32002, -32002, &error_class::permanent_target},  // resource not found
};
// clang-format on

inline constexpr CodeRule unrecognised_code{0, 0, &error_class::unknown};

template <std::size_t N>
constexpr const CodeRule& rule_for(int code, const CodeRule (&rules)[N]) noexcept {
  for (const CodeRule& rule : rules) {
    if (code >= rule.first && code <= rule.last) return rule;
  }
  return unrecognised_code;
}

inline constexpr int first_error_status = 400;
inline constexpr int error_status_count = 200;

constexpr bool is_error_status(int status) noexcept {
  return status >= first_error_status && status < first_error_status + error_status_count;
}

/// 303 points at the result of a request that was carried out, and 304 confirms a cached copy.
constexpr bool is_success_status(int status) noexcept {
  return (status >= 200 && status < 300) || status == 303 || status == 304;
}

struct StatusMeaning {
  const ErrorClass* error_class;
  bool outcome_unknown;
};

constexpr StatusMeaning look_up_status(int status) noexcept {
  return {rule_for(status, http_status_rules).error_class,
          !proves_refusal(Channel::http, status, sign::none)};
}

/// Worked out at compile time, so that the commonest decision does not search.
inline constexpr auto error_status_meanings = [] {
  std::array<StatusMeaning, error_status_count> meanings{};
  int status = first_error_status;
  for (StatusMeaning& meaning : meanings) meaning = look_up_status(status++);
  return meanings;
}();

/// What a status means when nothing comes with it.
constexpr StatusMeaning meaning_of_status(int status) noexcept {
  if (!is_error_status(status)) return look_up_status(status);
  return error_status_meanings[static_cast<std::size_t>(status - first_error_status)];
}

}  // namespace deadletter::detail
