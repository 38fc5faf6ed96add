#pragma once

#include <deadletter/detail/queue/transitions.hpp>
#include <deadletter/detail/worker/agenda.hpp>
#include <deadletter/loop/call.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

namespace deadletter::detail {

struct AnyDecider {
  std::function<Decision(const FailureRecord<Error>&)> decide;
};

/// A claimed call, from its claim until its change is written.
struct Job {
  enum class Stage : std::uint8_t { ready, running, ended };

  Job(store::Row claimed, History past, const CallTerms& terms, const AnyDecider& decider,
      Target& owner, TimePoint now)
      : row(std::move(claimed)),
        history(std::move(past)),
        call(terms, decider,
             {std::move(history.attempts), static_cast<std::uint64_t>(row.ref.id), row.queued_at,
              lesser(row.due, now)}),
        target(owner) {}

  store::Row row;
  /// Its attempts are in `call` until `take_history`.
  History history;
  Call<AnyDecider> call;
  Target& target;

  std::int64_t ticket = 0;
  Stage stage = Stage::ready;
  bool probe = false;
  SteadyTime started{};
  /// Never later than the store's own idea of it.
  SteadyTime lease_end{};
  /// False once its row is no longer this worker's to renew.
  bool leased = true;
  std::atomic<bool> told_to_stop = false;
  Headers reported{};
  store::Change change{};

  [[nodiscard]] bool has_run_for(Milliseconds duration, SteadyTime now) const noexcept {
    return stage == Stage::running && now >= later(started, duration);
  }

  History& take_history() {
    history.attempts = std::move(call).progress().attempts;
    return history;
  }

  /// A thread takes nothing else until this call's outcome is stored, since a crash would lose it.
  [[nodiscard]] bool keeps_thread() const noexcept { return row.call.repeat == Repeat::unsafe; }
};

}  // namespace deadletter::detail
