#pragma once

// What a number alone means: HTTP statuses, gRPC and JSON-RPC codes, and errno.

#include <deadletter/detail/classify/proofs.hpp>
#include <deadletter/policy/error_class.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <system_error>

namespace deadletter::detail {

/// Groups of statuses. Each wording rule names the groups whose class it may overrule. A failure
/// with no telling status, as inside a 200, is open to every rule that is not for tools alone.
namespace scope {
inline constexpr unsigned no_status = 0;
inline constexpr unsigned bad_request = 1U;
inline constexpr unsigned denied = 2U;
inline constexpr unsigned missing = 4U;
inline constexpr unsigned conflict = 8U;
inline constexpr unsigned throttled = 16U;
inline constexpr unsigned unpaid = 32U;
inline constexpr unsigned server = 64U;
inline constexpr unsigned gateway = 128U;
inline constexpr unsigned tool = 256U;  // a tool's own error
inline constexpr unsigned rpc = 512U;   // an MCP server's error, whoever raised it
inline constexpr unsigned rejected = bad_request | denied | conflict;
inline constexpr unsigned client = rejected | missing | throttled;
inline constexpr unsigned any = client | server | unpaid | gateway | tool;

constexpr bool covers(unsigned rule, unsigned status) noexcept {
  return status == no_status ? rule != tool : (rule & status) != 0;
}
}  // namespace scope

/// Gives its meaning to the codes `first` to `last`. The first rule that matches wins.
struct CodeRule {
  int first;
  int last;
  const ErrorClass* error_class;
  unsigned scope = scope::no_status;
};

// clang-format off
inline constexpr CodeRule http_status_rules[] = {
    {0,   0,   &error_class::disconnected},  // no response at all
    {300, 302, &error_class::permanent_target},  // a redirect was not followed
    {305, 399, &error_class::permanent_target},
    {401, 401, &error_class::credential,       scope::denied},
    {402, 402, &error_class::quota_exhausted,  scope::unpaid},
    {403, 403, &error_class::credential,       scope::denied},
    {404, 404, &error_class::permanent_target, scope::missing},
    {407, 407, &error_class::credential,       scope::bad_request},
    {408, 408, &error_class::transient,        scope::gateway},
    {409, 409, &error_class::transient,        scope::conflict},
    {410, 410, &error_class::permanent_target, scope::missing},
    {420, 420, &error_class::rate_limited,     scope::bad_request},
    {421, 421, &error_class::transient,        scope::bad_request},
    {423, 424, &error_class::transient,        scope::conflict},
    {425, 425, &error_class::transient,        scope::bad_request},
    {429, 429, &error_class::rate_limited,     scope::throttled},
    {451, 451, &error_class::refused,          scope::bad_request},
    {499, 499, &error_class::disconnected,     scope::bad_request},
    {400, 498, &error_class::invalid_request,  scope::bad_request},
    {500, 500, &error_class::transient,        scope::server},
    {501, 501, &error_class::invalid_request,  scope::gateway},
    {505, 505, &error_class::invalid_request,  scope::gateway},
    {511, 511, &error_class::credential,       scope::gateway},
    {502, 599, &error_class::transient,        scope::gateway},
};

inline constexpr CodeRule grpc_rules[] = {
    {1,  1,  &error_class::refused,          scope::missing},  // CANCELLED
    {3,  3,  &error_class::invalid_request,  scope::bad_request},  // INVALID_ARGUMENT
    {4,  4,  &error_class::transient,        scope::gateway},  // DEADLINE_EXCEEDED
    {5,  5,  &error_class::permanent_target, scope::missing},  // NOT_FOUND
    {6,  6,  &error_class::invalid_request,  scope::bad_request},  // ALREADY_EXISTS
    {7,  7,  &error_class::credential,       scope::denied},  // PERMISSION_DENIED
    {8,  8,  &error_class::rate_limited,     scope::throttled},  // RESOURCE_EXHAUSTED
    {9,  9,  &error_class::invalid_request,  scope::bad_request},  // FAILED_PRECONDITION
    {10, 10, &error_class::transient,        scope::gateway},  // ABORTED
    {11, 11, &error_class::invalid_request,  scope::bad_request},  // OUT_OF_RANGE
    {12, 12, &error_class::permanent_target, scope::missing},  // UNIMPLEMENTED
    {13, 14, &error_class::transient,        scope::gateway},  // INTERNAL, UNAVAILABLE
    {15, 15, &error_class::permanent_target, scope::missing},  // DATA_LOSS
    {16, 16, &error_class::credential,       scope::denied},  // UNAUTHENTICATED
};

// -32000 to -32019 have no agreed meaning, except -32002.
inline constexpr CodeRule json_rpc_rules[] = {
    {-32700, -32700, &error_class::invalid_request,  scope::bad_request},  // parse error
    {-32603, -32603, &error_class::transient},  // internal error, as servers call any exception
    {-32602, -32602, &error_class::invalid_request,  scope::bad_request},  // invalid params
    {-32601, -32601, &error_class::permanent_target, scope::missing},  // no such method
    {-32600, -32600, &error_class::invalid_request,  scope::bad_request},
    {-32800, -32800, &error_class::refused,          scope::missing},  // cancelled
    {-32042, -32042, &error_class::credential,       scope::denied},  // the user must visit a URL
    {-32022, -32020, &error_class::invalid_request,  scope::bad_request},  // header, capability, version
    {-32002, -32002, &error_class::permanent_target, scope::missing},  // resource not found
};

struct ErrnoRule {
  std::errc condition;
  const ErrorClass* error_class;
  /// Winsock's code for it. MSVC's library compares the two by itself, but mingw-w64's does not.
  std::optional<int> winsock{};
};

inline constexpr ErrnoRule errno_rules[] = {
    {std::errc::connection_refused,             &error_class::transient,       10061},
    {std::errc::address_not_available,          &error_class::transient,       10049},
    {std::errc::too_many_files_open,            &error_class::transient,       10024},
    {std::errc::device_or_resource_busy,        &error_class::transient},
    {std::errc::host_unreachable,               &error_class::transient,       10065},
    {std::errc::network_unreachable,            &error_class::transient,       10051},
    {std::errc::network_down,                   &error_class::transient,       10050},
    {std::errc::timed_out,                      &error_class::transient,       10060},
    {std::errc::interrupted,                    &error_class::transient,       10004},
    {std::errc::resource_unavailable_try_again, &error_class::transient,       10035},
    {std::errc::not_enough_memory,              &error_class::transient},
    {std::errc::no_buffer_space,                &error_class::transient,       10055},
    {std::errc::no_space_on_device,             &error_class::transient},
    {std::errc::connection_reset,               &error_class::disconnected,    10054},
    {std::errc::connection_aborted,             &error_class::disconnected,    10053},
    {std::errc::network_reset,                  &error_class::disconnected,    10052},
    {std::errc::broken_pipe,                    &error_class::disconnected},
    {std::errc::not_connected,                  &error_class::disconnected,    10057},
    {std::errc::operation_canceled,             &error_class::refused},
    {std::errc::permission_denied,              &error_class::credential,      10013},
    {std::errc::operation_not_permitted,        &error_class::credential},
    {std::errc::no_such_file_or_directory,      &error_class::permanent_target},
    {std::errc::not_a_directory,                &error_class::permanent_target},
    {std::errc::invalid_argument,               &error_class::invalid_request, 10022},
    {std::errc::file_exists,                    &error_class::invalid_request},
    {std::errc::is_a_directory,                 &error_class::invalid_request},
    {std::errc::filename_too_long,              &error_class::invalid_request},
    {std::errc::argument_list_too_long,         &error_class::invalid_request},
    {std::errc::message_size,                   &error_class::invalid_request, 10040},
    {std::errc::not_supported,                  &error_class::invalid_request},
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

constexpr bool is_error_status(int status) noexcept { return status >= 400 && status < 600; }

/// 303 points at the result of a request that was carried out, and 304 confirms a cached copy.
constexpr bool is_success_status(int status) noexcept {
  return (status >= 200 && status < 300) || status == 303 || status == 304;
}

struct StatusMeaning {
  const ErrorClass* error_class;
  bool outcome_unknown;
};

/// Each status's meaning without a body or headers, precomputed because that case is so common.
inline constexpr auto bare_statuses = [] {
  std::array<StatusMeaning, 600> meanings{};
  for (int status = 0; StatusMeaning & meaning : meanings) {
    meaning = {rule_for(status, http_status_rules).error_class,
               !proves_refusal(Channel::http, status, sign::none)};
    ++status;
  }
  return meanings;
}();

}  // namespace deadletter::detail
