#pragma once

#include <deadletter/decision/decision.hpp>
#include <deadletter/decision/format.hpp>
#include <deadletter/decision/repeat.hpp>
#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/decision/scrub.hpp>
#include <deadletter/detail/age.hpp>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace deadletter {

class OutageGate;

/// The rules for one call, which the caller must give because no failure reveals them.
struct CallTerms {
  Required<Repeat> repeat;
  Milliseconds key_lifetime = DEFAULT_KEY_LIFETIME;
  /// No attempt starts after this.
  std::optional<TimePoint> deadline{};
  /// Whether the caller can ask for new arguments, once, after an `invalid_request`.
  bool repair = false;
  /// How long an attempt may take, if that is known. A resend must end before its key expires.
  Milliseconds timeout{};
  /// Shared by the calls to one tool, and it must outlive them. Only `Call` uses it.
  OutageGate* gate = nullptr;
  /// The remedies that the caller can apply: each once, or `shrink_input` three times.
  Remedy remedies = Remedy::none;
  /// A plain cap on attempts, however young the call is. Zero leaves it to the policy.
  int max_attempts = 0;
};

struct FailedAttempt {
  /// Its place among all the call's failures, from 1.
  int n = 0;
  TimePoint time{};
  ErrorClass error_class = error_class::unknown;
  /// Scrubbed of credentials.
  std::string error{};
  bool outcome_unknown = false;
};

/// One call's history, which `Call` keeps for you. A plain value, so it can be copied, moved across
/// threads and stored.
struct Attempts {
  /// The first errors often hold the cause, and the last ones the present state.
  static constexpr std::size_t FIRST_ERRORS_KEPT = 5;
  static constexpr std::size_t LAST_ERRORS_KEPT = 15;
  static constexpr std::size_t MAX_ERROR_SIZE = 2048;

  /// The failures that count towards the policy's limit.
  int count = 0;
  std::optional<TimePoint> first_seen{};
  std::optional<TimePoint> key_first_used{};
  /// Time since `first_seen` that does not count as age: the call waited, or the tool was down.
  Milliseconds held{};
  bool repaired = false;
  /// Some attempt may have taken effect.
  bool outcome_unknown = false;
  std::vector<FailedAttempt> errors{};
  /// The tool looked down at the latest failure, so the call is ageing slowly or not at all.
  bool age_slowed = false;
  /// The remedies that are used up.
  Remedy remedied = Remedy::none;
  int times_shrunk = 0;

  /// Notes that an attempt begins.
  void start(TimePoint now = std::chrono::system_clock::now()) {
    if (!first_seen) first_seen = now;
    if (!key_first_used) key_first_used = now;
  }

  /// Records time in which the call was not allowed to run, so that it does not count as age.
  void hold(Milliseconds duration) {
    if (first_seen && duration.count() > 0) held += duration;
  }

  /// Notes a failure, and decides what follows it.
  template <class E, Decider<E> D>
  [[nodiscard]] Decision fail(const D& decider, E error, const CallTerms& terms,
                              TimePoint now = std::chrono::system_clock::now()) {
    start(now);
    std::string text = describe(error);
    Decision decision = decider.decide(next_record(std::move(error), terms, now));
    note({++count, now, decision.error_class, std::move(text), decision.outcome_unknown});
    if (decision.action != Action::dead_letter && is_capped(terms)) {
      decision.action = Action::dead_letter;
      decision.delay = {};
      decision.reason = Reason::attempts_and_age;
    }
    const bool shrinks =
        decision.reason == Reason::remedy && decision.remedy == Remedy::shrink_input;
    if (decision.reason == Reason::remedy && (!shrinks || ++times_shrunk == 3)) {
      remedied = remedied | decision.remedy;
    }
    repaired = repaired || decision.reason == Reason::repair;
    if (decision.reason == Reason::repair || shrinks) {
      key_first_used.reset();  // new arguments need a new key
    }
    return decision;
  }

  [[nodiscard]] bool is_capped(const CallTerms& terms) const noexcept {
    return terms.max_attempts > 0 && count >= terms.max_attempts;
  }

  /// What a decider needs to know about the next failure.
  template <std::movable E>
  [[nodiscard]] FailureRecord<E> next_record(E error, const CallTerms& terms, TimePoint now) const {
    return {std::move(error),
            count + 1,
            detail::later(first_seen.value_or(now), held),
            now,
            terms.repeat,
            terms.deadline,
            terms.key_lifetime,
            key_first_used,
            outcome_unknown,
            terms.repair && !repaired,
            terms.timeout,
            terms.remedies & static_cast<Remedy>(~static_cast<int>(remedied))};
  }

  /// Adds a failure to the history without counting it or deciding anything.
  void note(FailedAttempt failure) {
    if (const int next = errors.empty() ? 1 : errors.back().n + 1; failure.n < next) {
      failure.n = next;
    }
    failure.error = detail::scrubbed_clip(failure.error, MAX_ERROR_SIZE);
    outcome_unknown = outcome_unknown || failure.outcome_unknown;
    if (errors.size() >= FIRST_ERRORS_KEPT + LAST_ERRORS_KEPT) {
      // Never drop the latest attempt in doubt: the refusal of a replay quotes it.
      const auto oldest = errors.begin() + FIRST_ERRORS_KEPT;
      errors.erase(&*oldest == in_doubt() ? oldest + 1 : oldest);
    }
    errors.push_back(std::move(failure));
  }

  [[nodiscard]] std::string_view last_error() const noexcept {
    return errors.empty() ? std::string_view{} : errors.back().error;
  }

  /// The latest attempt that may have taken effect, or null.
  [[nodiscard]] const FailedAttempt* in_doubt() const noexcept {
    for (auto failure = errors.rbegin(); outcome_unknown && failure != errors.rend(); ++failure) {
      if (failure->outcome_unknown) return &*failure;
    }
    return nullptr;
  }

  /// The time after which the tool may have forgotten the key, so a resend could run twice.
  [[nodiscard]] TimePoint key_trusted_until(Milliseconds lifetime) const noexcept {
    return detail::later(key_first_used.value_or(TimePoint{}),
                         lifetime - detail::key_margin(lifetime));
  }

  /// Whether the call can be sent now with no risk of repeating its effect.
  [[nodiscard]] bool may_send(const CallTerms& terms, TimePoint now,
                              bool same_arguments = true) const {
    const TimePoint first_used = key_first_used.value_or(now);
    const Milliseconds key_age =
        detail::key_age(first_used, errors.empty() ? first_used : errors.back().time, now,
                        detail::later(now, terms.timeout), terms.key_lifetime);
    return may_send_again(
        {terms.repeat, outcome_unknown, same_arguments, key_age, terms.key_lifetime});
  }

  /// Why an attempt must not begin now, if it must not. Ask after any wait that may have run long.
  [[nodiscard]] std::optional<Reason> obstacle(const CallTerms& terms, TimePoint now) const {
    if (!may_send(terms, now)) return Reason::outcome_unknown;
    if (terms.deadline && now > *terms.deadline) return Reason::deadline;
    return std::nullopt;
  }

  /// The decision to park the call without a new failure, as when its deadline has passed.
  [[nodiscard]] Decision give_up(Reason reason) const {
    return {.reason = reason,
            .error_class = errors.empty() ? error_class::unknown : errors.back().error_class,
            .outcome_unknown = outcome_unknown};
  }
};

}  // namespace deadletter
