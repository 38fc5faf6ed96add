#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/detail/age.hpp>

#include <chrono>
#include <cstdint>
#include <string_view>

namespace deadletter {

/// Whether a call may be sent again when it may already have taken effect.
enum class Repeat : std::uint8_t {
  safe,    ///< It only reads, or is idempotent.
  keyed,   ///< The tool honours an idempotency key for a time.
  unsafe,  ///< Neither.
};

inline constexpr Milliseconds DEFAULT_KEY_LIFETIME = std::chrono::hours{24};

[[nodiscard]] constexpr std::string_view to_string(Repeat repeat) noexcept {
  if (repeat == Repeat::safe) return "safe";
  return repeat == Repeat::keyed ? "keyed" : "unsafe";
}

/// A proposal to send a call again.
struct Resend {
  Repeat repeat = Repeat::unsafe;
  /// Some earlier attempt may have taken effect.
  bool outcome_unknown = true;
  bool same_arguments = true;
  /// From the key's first use until the proposed send has surely arrived.
  Milliseconds key_age{};
  Milliseconds key_lifetime = DEFAULT_KEY_LIFETIME;
};

namespace detail {

/// The last fiftieth of a key's life is not relied on: requests take time, and clocks disagree.
constexpr Milliseconds key_margin(Milliseconds lifetime) noexcept { return lifetime / 50; }

/// How old a key will be at `arrival`. If `now` is before a time at which the key was `last_seen`
/// in use, the clock has stepped back, and the key may be of any age.
constexpr Milliseconds key_age(TimePoint first_used, TimePoint last_seen, TimePoint now,
                               TimePoint arrival, Milliseconds lifetime) noexcept {
  const bool stepped_back = to_ms(age(now, last_seen)) > key_margin(lifetime);
  return stepped_back ? lifetime : to_ms(age(first_used, arrival));
}

}  // namespace detail

/// The "never twice" rule, for a retry, a repair, a lapsed lease, a long hold and a replay alike.
[[nodiscard]] constexpr bool may_send_again(const Resend& resend) noexcept {
  const bool key_protects =
      resend.repeat == Repeat::keyed && resend.same_arguments &&
      resend.key_age < resend.key_lifetime - detail::key_margin(resend.key_lifetime);
  return key_protects || resend.repeat == Repeat::safe || !resend.outcome_unknown;
}

}  // namespace deadletter
