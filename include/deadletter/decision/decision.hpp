#pragma once

// What a decider is told, and what it answers.

#include <deadletter/decision/repeat.hpp>
#include <deadletter/decision/time.hpp>
#include <deadletter/errors/errors.hpp>
#include <deadletter/policy/error_class.hpp>
#include <deadletter/policy/reason.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>

namespace deadletter {

/// A field of an aggregate that has no safe default: leaving it out does not compile.
template <std::copyable T>
struct Required {
  // Compilers quote these lines, so their comments are the error messages.
  // clang-format off
  Required() = delete;  // this field must be given
  Required() requires std::same_as<T, Repeat> = delete;  // add .repeat = dl::Repeat::safe, keyed or unsafe
  // clang-format on
  template <std::convertible_to<T> U>
  constexpr Required(const U& given) : value(static_cast<T>(given)) {}

  constexpr operator const T&() const noexcept { return value; }

  T value;
};

/// One failure of one call. `E` is a built-in error, or any type that a classifier takes.
template <class E = HttpError>
struct FailureRecord {
  E error;
  /// Includes the attempt that just failed.
  Required<int> attempts;
  Required<TimePoint> first_seen;
  TimePoint now = std::chrono::system_clock::now();
  Required<Repeat> repeat;
  /// No attempt starts after this.
  std::optional<TimePoint> deadline{};
  Milliseconds key_lifetime = DEFAULT_KEY_LIFETIME;
  /// Defaults to `first_seen`.
  std::optional<TimePoint> key_first_used{};
  /// An earlier attempt may have taken effect.
  bool outcome_unknown = false;
  /// The caller can get new arguments, and has not done so yet.
  bool may_repair = false;
  /// How long an attempt may take, if that is known. A resend must end before its key expires.
  Milliseconds timeout{};
  /// The remedies that the caller can still apply.
  Remedy remedies = Remedy::none;
};

enum class Action : std::uint8_t {
  retry,        ///< Again, now.
  backoff,      ///< Again after the delay.
  dead_letter,  ///< Park it.
};

[[nodiscard]] constexpr std::string_view to_string(Action action) noexcept {
  if (action == Action::retry) return "retry";
  return action == Action::backoff ? "backoff" : "dead_letter";
}

struct Decision {
  Action action = Action::dead_letter;
  /// Zero unless the action is `backoff`.
  Milliseconds delay{};
  Reason reason = Reason::permanent_error;
  ErrorClass error_class = error_class::unknown;
  /// The server's own figure, if it gave one.
  std::optional<Milliseconds> wait{};
  /// The attempt that just failed may have taken effect.
  bool outcome_unknown = false;
  /// What would cure the failure. If the reason is `remedy`, apply it and then retry.
  Remedy remedy = Remedy::none;
  /// The tool itself gave a plain answer, which a model can act on.
  bool verdict = false;

  friend bool operator==(const Decision&, const Decision&) = default;
};

}  // namespace deadletter
