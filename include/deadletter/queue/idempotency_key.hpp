#pragma once

#include <deadletter/detail/canonical_json.hpp>
#include <deadletter/queue/tool_call.hpp>

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace deadletter {

namespace detail {

/// The SHA-256, in lower-case hex, of three fields as netstrings: "7:call-17,6:charge,2:{},".
inline std::string digest(std::string_view a, std::string_view b, std::string_view c) {
  const std::string text = fmt::format("{}:{},{}:{},{}:{},", a.size(), a, b.size(), b, c.size(), c);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), hash.data());
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex(2 * hash.size(), '0');
  for (std::size_t i = 0; i < hash.size(); ++i) {
    hex[2 * i] = digits[hash[i] / 16U];
    hex[2 * i + 1] = digits[hash[i] % 16U];
  }
  return hex;
}

/// The key that the call would have with these arguments. Text that is not JSON counts as it
/// stands.
inline std::string derived_key(const ToolCall& call, std::string_view arguments) {
  const std::optional<std::string> canonical = canonical_json(arguments);
  return digest(call.task_id, call.tool, canonical ? *canonical : arguments);
}

}  // namespace detail

/// The call's own key, or else one derived from its task id, tool and canonical arguments. It is
/// the same on every attempt, replay, machine and release.
[[nodiscard]] inline std::string idempotency_key(const ToolCall& call) {
  return call.idempotency_key.empty() ? detail::derived_key(call, call.arguments)
                                      : call.idempotency_key;
}

}  // namespace deadletter
