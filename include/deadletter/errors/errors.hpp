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

namespace detail {

/// A default that is not a constant expression. Given any constant member, g++ first clears the
/// whole aggregate with a string instruction, which takes longer than all the rest of a decision.
template <class T>
inline T by_default(T value) noexcept {
  return value;
}

}  // namespace detail

/// A failed HTTP response. Only `status` is needed; `failure_in` fills in the rest.
struct HttpError {
  /// Whose words the body holds. Under a 2xx, this decides what they can prove.
  enum class Source : std::uint8_t {
    service,   ///< The service's own error.
    json_rpc,  ///< A JSON-RPC `error`.
    graphql,   ///< GraphQL `errors`.
    tool,      ///< An MCP result with `isError`, which a tool may return after any amount of work.
  };

  int status = 0;
  /// The service's most specific name for the failure.
  std::string code = detail::by_default(std::string{});
  std::string message = detail::by_default(std::string{});
  Headers headers = detail::by_default(Headers{});
  /// A wait stated in a field of the body.
  std::optional<Milliseconds> wait = detail::by_default(std::nullopt);
  /// The envelope's other codes and types, from the innermost outwards.
  std::vector<std::string> other_codes = detail::by_default(std::vector<std::string>{});
  /// Output, or part of a result, came before the error or beside it.
  bool output_began = detail::by_default(false);
  Source source = detail::by_default(Source::service);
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

/// A failure that the caller has classified already.
struct ToolError {
  Classification classification{};
  std::string message{};
};

/// Any built-in failure.
using Error =
    std::variant<HttpError, TransportError, std::error_code, GrpcError, JsonRpcError, ToolError>;

}  // namespace deadletter
