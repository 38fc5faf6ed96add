// Compiles as it stands. Each MISUSE_ macro adds a mistake that must be refused with a clear
// message.

// The standard library and fmt guard themselves against <windows.h> only on Windows.
#include <fmt/format.h>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <system_error>
#include <variant>
#include <vector>

#define min(a, b) windows_min_macro_was_expanded
#define max(a, b) windows_max_macro_was_expanded

#include <deadletter/deadletter.hpp>

namespace dl = deadletter;

int main() {
  const dl::FailureRecord record{.error = dl::HttpError{.status = 503},
                                 .attempts = 1,
                                 .first_seen = dl::TimePoint{},
                                 .repeat = dl::Repeat::safe};
#if defined(MISUSE_policy)
  struct Policy {
    bool should_dead_letter(int attempts) const { return attempts > 3; }
  };
  const dl::RetryDecider decider{Policy{}};
#elif defined(MISUSE_classifier)
  const dl::RetryDecider decider{[](const dl::HttpError& error) { return error.status; }};
#elif defined(MISUSE_generic_classifier)
  const dl::RetryDecider decider{[](const auto& error) { return error.status; }};
#elif defined(MISUSE_mutable_classifier)
  const dl::RetryDecider decider{[](const auto&) mutable { return dl::error_class::refused; }};
#elif defined(MISUSE_generic_backoff)
  const dl::RetryDecider decider{[](auto attempts, auto) { return attempts * 100; }};
#elif defined(MISUSE_backoff_without_draw)
  const dl::RetryDecider decider{
      [](std::integral auto attempts) { return std::chrono::seconds{attempts}; }};
#else
  const dl::RetryDecider decider;
#endif
#if defined(MISUSE_unclassified_error)
  (void)decider.decide(dl::FailureRecord{
      .error = 42, .attempts = 1, .first_seen = dl::TimePoint{}, .repeat = dl::Repeat::safe});
#elif defined(MISUSE_no_repeat)
  (void)decider.decide(
      dl::FailureRecord{.error = dl::HttpError{}, .attempts = 1, .first_seen = dl::TimePoint{}});
#elif defined(MISUSE_constant_policy)
  constexpr dl::AttemptAndAgeDeadLetterPolicy policy{0};
#endif
  return decider.decide(record).action == dl::Action::backoff ? 0 : 1;
}
