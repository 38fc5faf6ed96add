#pragma once

// The failures that the library classifies by itself. Each owns its text.

#include <deadletter/decision/time.hpp>
#include <deadletter/errors/classification.hpp>
#include <deadletter/errors/headers.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <system_error>
#include <variant>
#include <vector>

namespace deadletter {

/// A failed HTTP response. Only `status` is needed; `failure_in` fills in the rest.
struct HttpError {
  /// Who wrote the error. Under a 2xx, that decides whether it can prove that nothing ran.
  enum class Source : std::uint8_t {
    service,   ///< The service's own error.
    json_rpc,  ///< A JSON-RPC `error`.
    graphql,   ///< GraphQL `errors`.
    tool,      ///< An MCP result with `isError`, which a tool may return after any amount of work.
  };

  int status = 0;
  /// The service's most specific name for the failure.
  std::string code{};
  std::string message{};
  Headers headers{};
  /// A wait stated in a field of the body.
  std::optional<Milliseconds> wait{};
  /// The body's other error codes and types, from the innermost outwards.
  std::vector<std::string> other_codes{};
  /// Part of a result came before the error or beside it, so the call may have taken effect.
  bool output_began = false;
  Source source = Source::service;
};

/// How far a request got when no response came.
enum class Transport : std::uint8_t {
  not_sent,   ///< No connection was made, so nothing can have happened.
  timed_out,  ///< It may have been sent.
  dropped,    ///< The connection broke.
  cancelled,  ///< The caller gave up.
};

struct TransportError {
  Transport kind = Transport::dropped;
  std::string message{};
};

struct GrpcError {
  /// The numeric `grpc::StatusCode`.
  int code = 2;
  std::string message{};
  /// Trailing metadata, read for `grpc-retry-pushback-ms`.
  Headers trailers{};
};

/// A JSON-RPC or MCP protocol error.
struct JsonRpcError {
  int code = 0;
  std::string message{};
};

/// A failure that the caller has classified already. The built-in rules do not read its message.
struct ToolError {
  Classification classification{};
  std::string message{};
};

/// Any built-in failure.
using Error =
    std::variant<HttpError, TransportError, std::error_code, GrpcError, JsonRpcError, ToolError>;

}  // namespace deadletter
