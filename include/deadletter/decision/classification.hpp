#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/policy/error_class.hpp>
#include <deadletter/policy/permanent_error_classes.hpp>

#include <optional>

namespace deadletter {

namespace detail {

/// Only the classes that mean "turned away" show that a call had no effect.
constexpr bool may_have_taken_effect(const ErrorClass& error_class) noexcept {
  return error_class != error_class::rate_limited && !PERMANENT_ERROR_CLASSES.contains(error_class);
}

}  // namespace detail

/// What a failure means, whatever protocol reported it.
struct Classification {
  ErrorClass error_class = error_class::unknown;
  /// The wait that the server asked for.
  std::optional<Milliseconds> wait{};
  /// The call may have taken effect. Assumed unless the class shows that it was turned away.
  bool outcome_unknown = detail::may_have_taken_effect(error_class);
  /// The server forbade another attempt.
  bool do_not_retry = false;
};

}  // namespace deadletter
