#pragma once

#include <deadletter/decision/time.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace deadletter::detail {

/// While a tool looks down, its calls age this many times slower, so 6 hours become 3 days.
inline constexpr int age_slowdown = 12;

/// Whether a tool looks down, from the last few calls. It counts calls and not attempts, so that
/// poison which is being retried does not count again.
class Health {
 public:
  [[nodiscard]] bool looks_down() const noexcept {
    int failures = 0;
    for (const std::uint64_t call : recent_) failures += call == success ? 0 : 1;
    return failures >= 2 && failures * 2 > static_cast<int>(lesser(count_, recent_.size()));
  }

  /// A success after many attempts is luck, and says little about the tool.
  void succeeded(int attempt, TimePoint now) noexcept {
    last_success_ = now;
    if (attempt <= 3) push(success);
  }

  /// Returns whether the failure may be the tool's fault. A failed retry is not, if another call
  /// has succeeded since this one began. Otherwise it counts, since another worker may have made
  /// the first attempt.
  bool failed(std::uint64_t call, int attempt, TimePoint first_seen) noexcept {
    if (attempt > 1 && last_success_ >= first_seen) return false;
    bool known = false;
    for (const std::uint64_t other : recent_) known = known || other == call;
    if (!known) push(call);
    return true;
  }

 private:
  static constexpr std::uint64_t success = 0;  // no call has this id

  void push(std::uint64_t call) noexcept { recent_[count_++ % recent_.size()] = call; }

  std::array<std::uint64_t, 8> recent_{};
  std::size_t count_ = 0;
  TimePoint last_success_ = (TimePoint::min)();
};

}  // namespace deadletter::detail
