#pragma once

#include <deadletter/loop/outage_gate.hpp>
#include <deadletter/queue/history.hpp>
#include <deadletter/queue/store.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>

namespace deadletter::detail {

inline SteadyTime steady_now() noexcept { return std::chrono::steady_clock::now(); }

/// The store's clock, carried forward steadily from one reading. Workers whose own clocks disagree
/// still agree on this.
struct StoreClock {
  TimePoint reading{};
  SteadyTime read_at{};

  [[nodiscard]] TimePoint at(SteadyTime time) const noexcept {
    return reading + std::chrono::duration_cast<TimePoint::duration>(time - read_at);
  }
  [[nodiscard]] TimePoint now() const noexcept { return at(steady_now()); }
};

/// A claimed call, from its claim until its change is written.
struct Job {
  store::Row row;
  History history;
  StoreClock clock;
  /// Null if the gate is off.
  std::shared_ptr<OutageGate> gate{};
  /// Set if the gate has been asked already.
  std::optional<Admission> admission{};
  bool claimed_as_probe = false;
  /// Never later than the store's own idea of it.
  std::atomic<SteadyTime> lease_end{};

  store::Change change{};

  [[nodiscard]] bool lease_lost() const noexcept { return steady_now() >= lease_end.load(); }
  [[nodiscard]] GateCall gate_call() const noexcept {
    return {static_cast<std::uint64_t>(row.ref.id), history.attempts.count};
  }
};

}  // namespace deadletter::detail
