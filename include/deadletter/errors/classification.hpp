#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/policy/error_class.hpp>

#include <optional>

namespace deadletter {

/// What a failure means, whatever protocol reported it.
struct Classification {
  ErrorClass error_class = error_class::unknown;
  /// The wait that the server asked for.
  std::optional<Milliseconds> wait{};
  /// The call may have taken effect. Clear it only on proof that the call was turned away.
  bool outcome_unknown = true;
  /// The server forbade another attempt.
  bool do_not_retry = false;
};

}  // namespace deadletter
