#pragma once

#include <deadletter/decision/classification.hpp>
#include <deadletter/decision/classify/status_rules.hpp>
#include <deadletter/decision/errors.hpp>

#include <system_error>

namespace deadletter {

namespace detail {

struct ErrnoRule {
  std::errc condition;
  const ErrorClass* error_class;
  Effect effect;
};

// An unreachable host or network can also end a connection that had already carried the request.
// clang-format off
inline constexpr ErrnoRule ERRNO_RULES[] = {
    {std::errc::connection_refused,             &error_class::transient,        Effect::none},
    {std::errc::address_not_available,          &error_class::transient,        Effect::none},
    {std::errc::too_many_files_open,            &error_class::transient,        Effect::none},
    {std::errc::device_or_resource_busy,        &error_class::transient,        Effect::none},
    {std::errc::host_unreachable,               &error_class::transient,        Effect::unknown},
    {std::errc::network_unreachable,            &error_class::transient,        Effect::unknown},
    {std::errc::network_down,                   &error_class::transient,        Effect::unknown},
    {std::errc::timed_out,                      &error_class::transient,        Effect::unknown},
    {std::errc::interrupted,                    &error_class::transient,        Effect::unknown},
    {std::errc::resource_unavailable_try_again, &error_class::transient,        Effect::unknown},
    {std::errc::not_enough_memory,              &error_class::transient,        Effect::unknown},
    {std::errc::no_buffer_space,                &error_class::transient,        Effect::unknown},
    {std::errc::no_space_on_device,             &error_class::transient,        Effect::unknown},
    {std::errc::connection_reset,               &error_class::disconnected,     Effect::unknown},
    {std::errc::connection_aborted,             &error_class::disconnected,     Effect::unknown},
    {std::errc::network_reset,                  &error_class::disconnected,     Effect::unknown},
    {std::errc::broken_pipe,                    &error_class::disconnected,     Effect::unknown},
    {std::errc::not_connected,                  &error_class::disconnected,     Effect::unknown},
    {std::errc::operation_canceled,             &error_class::refused,          Effect::unknown},
    {std::errc::permission_denied,              &error_class::credential,       Effect::none},
    {std::errc::operation_not_permitted,        &error_class::credential,       Effect::none},
    {std::errc::no_such_file_or_directory,      &error_class::permanent_target, Effect::none},
    {std::errc::not_a_directory,                &error_class::permanent_target, Effect::none},
    {std::errc::invalid_argument,               &error_class::invalid_request,  Effect::none},
    {std::errc::file_exists,                    &error_class::invalid_request,  Effect::none},
    {std::errc::is_a_directory,                 &error_class::invalid_request,  Effect::none},
    {std::errc::filename_too_long,              &error_class::invalid_request,  Effect::none},
    {std::errc::argument_list_too_long,         &error_class::invalid_request,  Effect::none},
    {std::errc::message_size,                   &error_class::invalid_request,  Effect::none},
    {std::errc::not_supported,                  &error_class::invalid_request,  Effect::none},
};
// clang-format on

}  // namespace detail

[[nodiscard]] inline Classification classify(const std::error_code& error, TimePoint /*now*/) {
  for (const auto& [condition, error_class, effect] : detail::ERRNO_RULES) {
    if (error != condition) continue;
    return {.error_class = *error_class, .outcome_unknown = effect == detail::Effect::unknown};
  }
  return {};
}

[[nodiscard]] inline Classification classify(const TransportError& error, TimePoint /*now*/) {
  switch (error.kind) {
    case Transport::not_sent:
      return {.error_class = error_class::transient, .outcome_unknown = false};
    case Transport::timed_out: return {.error_class = error_class::transient};
    case Transport::dropped: return {.error_class = error_class::disconnected};
    case Transport::cancelled:
      return {.error_class = error_class::refused, .outcome_unknown = true};
  }
  return {};
}

}  // namespace deadletter
