#pragma once

#include <deadletter/detail/classify/proofs.hpp>
#include <deadletter/errors/classification.hpp>
#include <deadletter/errors/errors.hpp>

#include <system_error>

namespace deadletter {

namespace detail {

struct ErrnoRule {
  std::errc condition;
  const ErrorClass* error_class;
};

// clang-format off
inline constexpr ErrnoRule errno_rules[] = {
    {std::errc::connection_refused,             &error_class::transient},
    {std::errc::address_not_available,          &error_class::transient},
    {std::errc::too_many_files_open,            &error_class::transient},
    {std::errc::device_or_resource_busy,        &error_class::transient},
    {std::errc::host_unreachable,               &error_class::transient},
    {std::errc::network_unreachable,            &error_class::transient},
    {std::errc::network_down,                   &error_class::transient},
    {std::errc::timed_out,                      &error_class::transient},
    {std::errc::interrupted,                    &error_class::transient},
    {std::errc::resource_unavailable_try_again, &error_class::transient},
    {std::errc::not_enough_memory,              &error_class::transient},
    {std::errc::no_buffer_space,                &error_class::transient},
    {std::errc::no_space_on_device,             &error_class::transient},
    {std::errc::connection_reset,               &error_class::disconnected},
    {std::errc::connection_aborted,             &error_class::disconnected},
    {std::errc::network_reset,                  &error_class::disconnected},
    {std::errc::broken_pipe,                    &error_class::disconnected},
    {std::errc::not_connected,                  &error_class::disconnected},
    {std::errc::operation_canceled,             &error_class::refused},
    {std::errc::permission_denied,              &error_class::credential},
    {std::errc::operation_not_permitted,        &error_class::credential},
    {std::errc::no_such_file_or_directory,      &error_class::permanent_target},
    {std::errc::not_a_directory,                &error_class::permanent_target},
    {std::errc::invalid_argument,               &error_class::invalid_request},
    {std::errc::file_exists,                    &error_class::invalid_request},
    {std::errc::is_a_directory,                 &error_class::invalid_request},
    {std::errc::filename_too_long,              &error_class::invalid_request},
    {std::errc::argument_list_too_long,         &error_class::invalid_request},
    {std::errc::message_size,                   &error_class::invalid_request},
    {std::errc::not_supported,                  &error_class::invalid_request},
};

/// Winsock's codes as POSIX's. MSVC's library compares them so by itself, but mingw-w64's does not.
inline std::error_code in_posix_terms(const std::error_code& error) noexcept {
#ifdef _WIN32
  using enum std::errc;
  constexpr struct { int winsock; std::errc twin; } twins[] = {
      {10004, interrupted}, {10013, permission_denied}, {10022, invalid_argument},
      {10024, too_many_files_open}, {10035, resource_unavailable_try_again}, {10040, message_size},
      {10049, address_not_available}, {10050, network_down}, {10051, network_unreachable},
      {10052, network_reset}, {10053, connection_aborted}, {10054, connection_reset},
      {10055, no_buffer_space}, {10057, not_connected}, {10060, timed_out},
      {10061, connection_refused}, {10065, host_unreachable}};
  for (const auto& [winsock, twin] : twins) {
    if (error == std::error_code{winsock, std::system_category()}) return make_error_code(twin);
  }
#endif
  return error;
}
// clang-format on

}  // namespace detail

[[nodiscard]] inline Classification classify(const std::error_code& error, TimePoint /*now*/) {
  const std::error_code code = detail::in_posix_terms(error);
  for (const auto& [condition, error_class] : detail::errno_rules) {
    if (code != condition) continue;
    return {.error_class = *error_class,
            .outcome_unknown = !detail::proves_refusal(
                detail::Channel::system, static_cast<int>(condition), detail::sign::none),
            .cancelled = condition == std::errc::operation_canceled};
  }
  return {};
}

[[nodiscard]] inline Classification classify(const TransportError& error, TimePoint /*now*/) {
  switch (error.kind) {
    case Transport::not_sent:
      return {.error_class = error_class::transient, .outcome_unknown = false};
    case Transport::timed_out: return {.error_class = error_class::transient};
    case Transport::dropped: return {.error_class = error_class::disconnected};
    case Transport::cancelled: return {.error_class = error_class::refused, .cancelled = true};
  }
  return {};
}

}  // namespace deadletter
