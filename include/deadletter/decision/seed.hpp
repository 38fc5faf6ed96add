#pragma once

#include <deadletter/decision/time.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>

namespace deadletter {

/// Makes a decider's jitter repeatable, for tests and simulations.
struct Seed {
  std::uint64_t value = 0;
};

namespace detail {

/// Uniform draws in [0, 1) that any thread may take without a lock. SplitMix64 hashes a counter, so
/// one atomic add is the whole shared state; the engines in <random> would need a mutex.
class Random {
 public:
  Random() = default;
  explicit Random(Seed seed) noexcept : seeded_(true), counter_(mix(seed.value)) {}
  Random(const Random& other) noexcept : seeded_(other.seeded_), counter_(other.counter_.load()) {}
  Random& operator=(const Random& other) noexcept {
    if (this == &other) return *this;
    seeded_ = other.seeded_;
    counter_ = other.counter_.load();
    return *this;
  }
  ~Random() = default;

  /// Unless seeded, `now` is mixed in, so that forked processes do not draw in step.
  [[nodiscard]] double draw(TimePoint now) const noexcept {
    const std::uint64_t bits = seeded_ ? counter_.fetch_add(golden_step, std::memory_order_relaxed)
                                       : next_on_this_thread() + ticks(now.time_since_epoch());
    return static_cast<double>(static_cast<std::int64_t>(mix(bits) >> 11U)) * 0x1p-53;
  }

 private:
  static constexpr std::uint64_t golden_step = 0x9E3779B97F4A7C15;

  static constexpr std::uint64_t mix(std::uint64_t bits) noexcept {
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31U);
  }

  static constexpr std::uint64_t ticks(std::chrono::nanoseconds time) noexcept {
    return static_cast<std::uint64_t>(time.count());
  }

  static std::uint64_t next_on_this_thread() noexcept {
    thread_local std::uint64_t counter = 0;
    if (counter == 0) [[unlikely]] {
      counter = mix(ticks(std::chrono::steady_clock::now().time_since_epoch())) ^
                reinterpret_cast<std::uintptr_t>(&counter);
    }
    return counter += golden_step;
  }

  bool seeded_ = false;
  mutable std::atomic<std::uint64_t> counter_ = 0;
};

}  // namespace detail
}  // namespace deadletter
