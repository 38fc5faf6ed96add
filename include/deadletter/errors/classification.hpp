#pragma once

#include <deadletter/decision/time.hpp>
#include <deadletter/policy/error_class.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace deadletter {

/// A cure other than waiting. Join several with `|` to say which a loop can apply.
enum class Remedy : std::uint8_t {
  none = 0,
  refresh_token = 1,  ///< The access token has expired.
  new_session = 2,    ///< The MCP session has ended.
  shrink_input = 4,   ///< The input does not fit the model's context.
};

[[nodiscard]] constexpr Remedy operator|(Remedy a, Remedy b) noexcept {
  return static_cast<Remedy>(static_cast<int>(a) | static_cast<int>(b));
}
[[nodiscard]] constexpr Remedy operator&(Remedy a, Remedy b) noexcept {
  return static_cast<Remedy>(static_cast<int>(a) & static_cast<int>(b));
}

[[nodiscard]] constexpr std::string_view to_string(Remedy remedy) noexcept {
  if (remedy == Remedy::refresh_token) return "refresh_token";
  if (remedy == Remedy::new_session) return "new_session";
  return remedy == Remedy::shrink_input ? "shrink_input" : "none";
}

/// What a failure means, whatever protocol reported it.
struct Classification {
  ErrorClass error_class = error_class::unknown;
  /// The wait that the server asked for.
  std::optional<Milliseconds> wait{};
  /// The call may have taken effect. Clear it only on proof that the call was turned away.
  bool outcome_unknown = true;
  /// The server forbade another attempt.
  bool do_not_retry = false;
  Remedy remedy = Remedy::none;
  /// The tool finished and said that the work failed, as with failing tests. A model can act on it.
  bool verdict = false;
  /// The caller gave up on the request.
  bool cancelled = false;
};

}  // namespace deadletter
