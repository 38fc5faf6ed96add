#pragma once

#include <optional>
#include <string>

namespace deadletter {

struct ReplayOptions {
  /// New arguments for one call, which make a new idempotency key.
  std::optional<std::string> arguments{};
  /// Replay even though the call may already have taken effect.
  bool force = false;
  bool dry_run = false;
  /// Replay even though the deadline has passed. The call then has no deadline.
  bool late = false;
  /// A JSON merge patch for each call's arguments. If it changes them, they get a new key.
  std::optional<std::string> patch{};
  /// A key that was never used, for a service that keeps answering the old one with a stored error.
  bool new_key = false;
};

}  // namespace deadletter
