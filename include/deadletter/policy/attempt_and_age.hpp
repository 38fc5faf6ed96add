#pragma once

#include <deadletter/detail/age.hpp>
#include <deadletter/detail/require.hpp>
#include <deadletter/policy/error_class.hpp>
#include <deadletter/policy/reason.hpp>

#include <chrono>
#include <optional>
#include <utility>

namespace deadletter {

inline constexpr int DEFAULT_MAX_ATTEMPTS = 5;
inline constexpr std::chrono::seconds DEFAULT_MIN_AGE_SECONDS = std::chrono::hours{6};

struct DeadLetterDecision {
  bool dead_letter = false;
  Reason reason = Reason::retry;

  constexpr explicit operator bool() const noexcept { return dead_letter; }
  friend constexpr bool operator==(const DeadLetterDecision&, const DeadLetterDecision&) = default;
};

/// Gives up at once on a permanent class, and on any other only when the call is both well tried
/// and old. Attempts alone would give up on good calls a minute into an outage.
template <class Clock = std::chrono::system_clock, ErrorClassSet Permanent = PermanentErrorClasses>
  requires requires { typename Clock::time_point; }
class AttemptAndAgeDeadLetterPolicy {
 public:
  using time_point = typename Clock::time_point;

  constexpr AttemptAndAgeDeadLetterPolicy() : AttemptAndAgeDeadLetterPolicy(DEFAULT_MAX_ATTEMPTS) {}

  constexpr explicit AttemptAndAgeDeadLetterPolicy(Permanent permanent)
      : AttemptAndAgeDeadLetterPolicy(DEFAULT_MAX_ATTEMPTS, DEFAULT_MIN_AGE_SECONDS,
                                      std::move(permanent)) {}

  /// A `min_age_seconds` of zero counts attempts alone; `seconds::max()` means never.
  constexpr explicit AttemptAndAgeDeadLetterPolicy(
      int max_attempts, std::chrono::seconds min_age_seconds = DEFAULT_MIN_AGE_SECONDS,
      Permanent permanent = PERMANENT_ERROR_CLASSES)
      : max_attempts_(max_attempts), min_age_(min_age_seconds), permanent_(std::move(permanent)) {
    detail::require(max_attempts >= 1, "max_attempts must be at least 1");
    detail::require(min_age_seconds.count() >= 0, "min_age_seconds must not be negative");
  }

  /// `attempts` includes the one that just failed.
  [[nodiscard]] constexpr DeadLetterDecision should_dead_letter(
      int attempts, time_point first_seen, time_point now, const ErrorClass& error_class) const {
    if (permanent_.contains(error_class)) return {true, Reason::permanent_error};
    return should_dead_letter(attempts, first_seen, now);
  }

  [[nodiscard]] constexpr DeadLetterDecision should_dead_letter(
      int attempts, time_point first_seen, time_point now,
      const std::optional<ErrorClass>& error_class = std::nullopt) const {
    if (error_class) return should_dead_letter(attempts, first_seen, now, *error_class);
    if (old_enough(first_seen, now) && attempts >= max_attempts_) {
      return {true, Reason::attempts_and_age};
    }
    return {};
  }

  [[nodiscard]] constexpr int max_attempts() const noexcept { return max_attempts_; }
  [[nodiscard]] constexpr std::chrono::seconds min_age_seconds() const noexcept { return min_age_; }
  [[nodiscard]] constexpr const Permanent& permanent_classes() const noexcept { return permanent_; }

 private:
  [[nodiscard]] constexpr bool old_enough(time_point first_seen, time_point now) const {
    using std::chrono::seconds;
    // Compared in seconds: a long limit would overflow the clock's own unit.
    return min_age_ != (seconds::max)() &&
           std::chrono::duration_cast<seconds>(detail::age(first_seen, now)) >= min_age_;
  }

  int max_attempts_;
  std::chrono::seconds min_age_;
  Permanent permanent_;
};

}  // namespace deadletter
