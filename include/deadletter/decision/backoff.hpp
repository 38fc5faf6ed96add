#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/detail/require.hpp>

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>

namespace deadletter {

/// Gives the delay after the `attempts`th failure. `draw` is uniform in [0, 1), for jitter.
template <class B>
concept Backoff = requires(const B& backoff, int attempts, double draw) {
  { backoff(attempts, draw) } -> std::convertible_to<Milliseconds>;
};

/// Steps that grow by `factor` from `base` to `cap`. Each delay is drawn from the upper half of its
/// step, so jitter survives at the cap and never passes it.
class ExponentialBackoff {
 public:
  constexpr ExponentialBackoff() : ExponentialBackoff(std::chrono::seconds{1}) {}

  constexpr explicit ExponentialBackoff(Milliseconds base,
                                        Milliseconds cap = std::chrono::minutes{15},
                                        double factor = 2)
      : base_(static_cast<double>(base.count())), cap_(cap), factor_(factor) {
    detail::require(base.count() >= 0, "backoff: base must not be negative");
    detail::require(cap >= base, "backoff: cap must be at least base");
    detail::require(factor >= 1 && factor <= 1000, "backoff: factor must be from 1 to 1000");
    for (std::size_t i = 0; i < first_steps_.size(); ++i) {
      first_steps_[i] = step_after(static_cast<int>(i));
    }
  }

  [[nodiscard]] constexpr Milliseconds operator()(int attempts, double draw) const noexcept {
    const auto index = static_cast<std::size_t>(attempts);
    const double step = index < first_steps_.size() ? first_steps_[index] : step_after(attempts);
    const double delay = step - step * (1 - draw) / 2 + 0.5;
    if (delay >= static_cast<double>(cap_.count())) return cap_;
    return Milliseconds{static_cast<Milliseconds::rep>(delay)};
  }

 private:
  [[nodiscard]] constexpr double step_after(int attempts) const noexcept {
    const auto cap = static_cast<double>(cap_.count());
    double step = base_;
    double power = factor_;
    // Exponentiation by squaring. Clamping the power keeps infinity, and so NaN, out.
    for (int exponent = attempts > 1 ? attempts - 1 : 0; exponent > 0; exponent /= 2) {
      step *= exponent % 2 == 1 ? power : 1;
      step = step < cap ? step : cap;
      power = power < cap ? power * power : cap;
    }
    return step;
  }

  double base_;
  Milliseconds cap_;
  double factor_;
  std::array<double, 16> first_steps_{};
};

/// The longest that a server's own wait may delay a call.
class WaitCeiling {
 public:
  constexpr WaitCeiling() = default;
  constexpr explicit WaitCeiling(Milliseconds ceiling) : ceiling_(ceiling) {
    detail::require(ceiling.count() >= 0, "WaitCeiling must not be negative");
  }

  /// `wait` plus up to 5% or 30 s, so that calls told the same time do not return together.
  [[nodiscard]] constexpr Milliseconds delay_for(Milliseconds wait, double draw) const noexcept {
    if (wait.count() <= 0) return Milliseconds{0};
    constexpr Milliseconds max_spread = std::chrono::seconds{30};
    const Milliseconds spread = wait / 20 < max_spread ? wait / 20 : max_spread;
    const Milliseconds jitter = detail::to_ms(spread * draw);
    return wait < ceiling_ - jitter ? wait + jitter : ceiling_;
  }

 private:
  Milliseconds ceiling_ = std::chrono::hours{24};
};

}  // namespace deadletter
