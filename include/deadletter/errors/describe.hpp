#pragma once

#include <deadletter/decision/classifier.hpp>
#include <deadletter/errors/errors.hpp>

#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <system_error>
#include <variant>

namespace deadletter {

namespace detail {

inline std::string labelled(std::string label, std::string_view message) {
  return message.empty() ? label : label.append(": ").append(message);
}

}  // namespace detail

[[nodiscard]] inline std::string to_string(const HttpError& error) {
  std::string label = "HTTP " + std::to_string(error.status);
  if (!error.code.empty()) label.append(" ").append(error.code);
  return detail::labelled(std::move(label), error.message);
}

[[nodiscard]] inline std::string to_string(const TransportError& error) {
  constexpr std::array names{"not sent", "timed out", "connection dropped", "cancelled"};
  return detail::labelled(names[static_cast<std::size_t>(error.kind)], error.message);
}

[[nodiscard]] inline std::string to_string(const GrpcError& error) {
  return detail::labelled("gRPC " + std::to_string(error.code), error.message);
}

[[nodiscard]] inline std::string to_string(const JsonRpcError& error) {
  return detail::labelled("JSON-RPC " + std::to_string(error.code), error.message);
}

[[nodiscard]] inline std::string to_string(const ToolError& error) {
  return error.message.empty() ? std::string{error.classification.error_class.name()}
                               : error.message;
}

/// Any error as text for a call's history. A custom type needs `to_string`, `what` or a formatter.
template <class E>
[[nodiscard]] std::string describe(const E& error) {
  if constexpr (detail::is_variant<E>) {
    return std::visit([](const auto& held) { return deadletter::describe(held); }, error);
  } else if constexpr (std::same_as<E, std::error_code>) {
    return detail::labelled(error.category().name(), error.message());
  } else if constexpr (requires { std::string{to_string(error)}; }) {
    return std::string{to_string(error)};
  } else if constexpr (requires { std::string{error.what()}; }) {
    return error.what();
  } else if constexpr (fmt::is_formattable<E>::value) {
    return fmt::format("{}", error);
  } else {
    return "an error with no description";
  }
}

}  // namespace deadletter
