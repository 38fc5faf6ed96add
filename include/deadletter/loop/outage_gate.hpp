#pragma once

#include <deadletter/decision/format.hpp>
#include <deadletter/detail/gate/gate.hpp>
#include <deadletter/loop/gate_options.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace deadletter {

enum class HoldEvent : std::uint8_t { started, ended };

[[nodiscard]] constexpr std::string_view to_string(HoldEvent event) noexcept {
  return event == HoldEvent::started ? "started" : "ended";
}

template <>
inline constexpr bool detail::is_printable<HoldEvent> = true;

class OutageGate;
namespace detail {
inline Gate& protocol_of(OutageGate& gate) noexcept;
}

/// What the calls to one tool, or one tenant, learn from each other. It holds them during an
/// outage, paces them under a rate limit, and slows their age while the tool is at fault.
///
/// Give its address to each `Call` or `retry`. It never sleeps, and may be shared by many threads.
class OutageGate {
 public:
  explicit OutageGate(GateOptions options = {}) : gate_(options, {}) {}
  OutageGate(GateOptions options, Seed seed) : gate_(options, detail::Random{seed}) {}

  /// Reports each start and end of a hold once. Ask every second or so, even when idle.
  [[nodiscard]] std::optional<HoldEvent> take_alert(
      TimePoint now = std::chrono::system_clock::now()) {
    const bool held = gate_.review(false, now);
    if (announced_.exchange(held) == held) return std::nullopt;
    return held ? HoldEvent::started : HoldEvent::ended;
  }

  [[nodiscard]] std::optional<HoldEvent> take_alert(SteadyTime now) {
    return take_alert(std::chrono::system_clock::now() +
                      detail::to_ms(now - std::chrono::steady_clock::now()));
  }

  /// The rate that it keeps calls under, in calls a second. Empty if none is learnt or given.
  [[nodiscard]] std::optional<double> pace(TimePoint now = std::chrono::system_clock::now()) {
    return gate_.pace(now);
  }

  /// Reports a health check of your own. While it fails, a hold sends no probe that could cost its
  /// call. As soon as it passes, a probe is sent.
  void report_health(bool healthy, TimePoint now = std::chrono::system_clock::now()) {
    gate_.change_hold(now, [&](detail::Holder& hold, TimePoint at) { hold.checked(healthy, at); });
  }

 private:
  friend detail::Gate& detail::protocol_of(OutageGate& gate) noexcept;

  detail::Gate gate_;
  std::atomic<bool> announced_ = false;
};

inline detail::Gate& detail::protocol_of(OutageGate& gate) noexcept { return gate.gate_; }

}  // namespace deadletter
