#pragma once

#include <deadletter/decision/decision.hpp>
#include <deadletter/decision/repeat.hpp>
#include <deadletter/decision/time.hpp>
#include <deadletter/detail/require.hpp>
#include <deadletter/loop/attempts.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace deadletter {

inline constexpr std::size_t MAX_NAME_SIZE = 1024;
inline constexpr std::size_t MAX_KEY_SIZE = 255;
inline constexpr std::size_t MAX_PAYLOAD_SIZE = std::size_t{64} << 20U;

struct ToolCall {
  /// Names this one call.
  std::string task_id;
  std::string tool;
  /// JSON text, kept byte for byte. What a model really sent is kept even if it is not JSON.
  std::string arguments;
  Required<Repeat> repeat;
  /// The turn that led to the call, as JSON text, kept byte for byte.
  std::string messages{};
  /// The call's own idempotency key. If empty, one is derived.
  std::string idempotency_key{};
  Milliseconds key_lifetime = DEFAULT_KEY_LIFETIME;
  /// No attempt starts after this.
  std::optional<TimePoint> deadline{};
  /// Calls with the same gate key share an outage gate. If empty, it is the tool's name.
  std::string gate{};
  /// A W3C Trace Context header, which the handler is given to pass on.
  std::string traceparent{};
};

namespace detail {

constexpr bool is_traceparent(std::string_view text) noexcept {
  constexpr std::string_view form = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  return std::ranges::equal(text, form, [](char c, char wanted) {
    return wanted == '-' ? c == '-' : is_digit(c) || (c >= 'a' && c <= 'f');
  });
}

inline void validate_arguments(std::string_view arguments) {
  require(arguments.size() <= MAX_PAYLOAD_SIZE, "arguments must be at most 64 MiB");
}

}  // namespace detail

/// Throws std::invalid_argument, naming the field, if the call is past a limit.
inline void validate(const ToolCall& call) {
  using detail::require;
  require(!call.task_id.empty() && call.task_id.size() <= MAX_NAME_SIZE,
          "task_id must have 1 to 1024 bytes");
  require(!call.tool.empty() && call.tool.size() <= MAX_NAME_SIZE,
          "tool must have 1 to 1024 bytes");
  require(call.gate.size() <= MAX_NAME_SIZE, "gate must have at most 1024 bytes");
  detail::validate_arguments(call.arguments);
  require(call.messages.size() <= MAX_PAYLOAD_SIZE, "messages must be at most 64 MiB");
  require(call.idempotency_key.size() <= MAX_KEY_SIZE,
          "idempotency_key must have at most 255 bytes");
  require(call.key_lifetime.count() > 0, "key_lifetime must be positive");
  require(call.traceparent.empty() || detail::is_traceparent(call.traceparent),
          "traceparent must be four groups of 2, 32, 16 and 2 hex digits, in lower case");
}

namespace detail {

inline CallTerms terms_of(const ToolCall& call) {
  return {call.repeat, call.key_lifetime, call.deadline};
}

}  // namespace detail
}  // namespace deadletter
