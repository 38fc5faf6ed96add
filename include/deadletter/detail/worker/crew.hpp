#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/detail/worker/agenda.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace deadletter::detail {

/// Shares out a worker's threads, so that neither a tool that hangs nor a crowd of probes keeps
/// them from healthy tools.
class Crew {
 public:
  explicit Crew(int threads) noexcept : threads_(threads) {}

  [[nodiscard]] int idle() const noexcept { return threads_ - busy_; }

  /// How many of `idle` threads a target may take. The last is kept for others, unless the target
  /// answers, and has less than its share or has had the worker to itself.
  [[nodiscard]] int usable(const Target& target, int idle, SteadyTime now) const noexcept {
    const SteadyTime other = target.id == latest_target_ ? other_start_ : latest_start_;
    const bool alone = other == never || now - other > std::chrono::minutes{5};
    if (target.answers && (alone || target.running + idle <= threads_ / 2)) return idle;
    return greater(idle - 1, target.running == 0 ? lesser(idle, 1) : 0);
  }

  /// How many calls are worth claiming before a thread is free. None unless handlers are quick.
  [[nodiscard]] std::size_t ahead() const noexcept {
    if (typical_ >= Milliseconds{5}) return 0;
    return static_cast<std::size_t>(lesser(batch_time / typical_ * threads_, 512));
  }
  void stop_claiming_ahead() noexcept { typical_ = batch_time; }

  /// When a probe may start. Beside other work, probes get about a tenth of the worker.
  [[nodiscard]] SteadyTime next_probe(bool others_wait, SteadyTime now) const noexcept {
    const bool shared = others_wait || latest_start_ > now - std::chrono::minutes{1};
    if (probes_ >= greater(threads_ / (shared ? 8 : 2), 1)) return (SteadyTime::max)();
    return probe_failed_ + greater(Milliseconds{20}, shared ? probe_rest_ : Milliseconds{});
  }

  void started(Target& target, bool probe, SteadyTime now) noexcept {
    ++busy_;
    ++target.running;
    if (probe) return void(++probes_);
    if (target.id != latest_target_) other_start_ = latest_start_;
    latest_target_ = target.id;
    latest_start_ = now;
  }

  /// The thread stays busy until `freed`.
  void finished(Target& target, bool probe, bool succeeded, SteadyTime began,
                SteadyTime now) noexcept {
    --target.running;
    if (!probe) return void(typical_ += (Seconds{now - began} - typical_) / 8);
    --probes_;
    if (succeeded) return;
    const Milliseconds took = to_ms(now - began);
    probe_failed_ = now;
    probe_rest_ = lesser(took * 10 / threads_ - took, greater(took, std::chrono::seconds{1}));
  }
  void freed() noexcept { --busy_; }
  void forget_probe() noexcept { --probes_; }

 private:
  using Seconds = std::chrono::duration<double>;
  static constexpr Seconds batch_time = Milliseconds{20};
  static constexpr SteadyTime never = (SteadyTime::min)();

  int threads_;
  int busy_ = 0;
  Seconds typical_ = batch_time;

  std::uint64_t latest_target_ = 0;
  SteadyTime latest_start_ = never;
  SteadyTime other_start_ = never;  // of any target but the latest

  int probes_ = 0;
  SteadyTime probe_failed_ = never;
  Milliseconds probe_rest_{};
};

}  // namespace deadletter::detail
