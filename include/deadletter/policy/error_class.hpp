#pragma once

#include <deadletter/policy/require.hpp>

#include <array>
#include <cstddef>
#include <string_view>

namespace deadletter {

/// A kind of failure, known by its name. The set is open, and the value owns its name.
class ErrorClass {
 public:
  static constexpr std::size_t MAX_NAME_SIZE = 47;

  constexpr ErrorClass() : ErrorClass("unknown") {}
  constexpr explicit ErrorClass(std::string_view name) {
    detail::require(!name.empty() && name.size() <= MAX_NAME_SIZE,
                    "ErrorClass: a name must have 1 to 47 bytes");
    bytes_[0] = static_cast<char>(name.size());
    std::char_traits<char>::copy(&bytes_[1], name.data(), name.size());
  }

  /// Valid for as long as this value lives.
  [[nodiscard]] constexpr std::string_view name() const noexcept {
    return {&bytes_[1], static_cast<std::size_t>(bytes_[0])};
  }

  friend constexpr bool operator==(const ErrorClass& a, const ErrorClass& b) noexcept {
    return a.bytes_[0] == b.bytes_[0] &&
           std::char_traits<char>::compare(a.bytes_.data(), b.bytes_.data(), a.bytes_.size()) == 0;
  }

 private:
  // The size, then the name padded with zeros: equality is one fixed-width compare.
  std::array<char, MAX_NAME_SIZE + 1> bytes_{};
};

[[nodiscard]] constexpr std::string_view to_string(const ErrorClass& error_class) noexcept {
  return error_class.name();
}

namespace error_class {

/// Overload, a timeout or a lock conflict.
inline constexpr ErrorClass transient{"transient"};
/// Passes after a wait.
inline constexpr ErrorClass rate_limited{"rate_limited"};
/// The connection dropped.
inline constexpr ErrorClass disconnected{"disconnected"};
/// Nothing recognised it.
inline constexpr ErrorClass unknown{"unknown"};
/// Only other arguments can succeed.
inline constexpr ErrorClass invalid_request{"invalid_request"};
/// The key is wrong, revoked or not allowed.
inline constexpr ErrorClass credential{"credential"};
/// The target does not exist, or is gone.
inline constexpr ErrorClass permanent_target{"permanent_target"};
/// Someone must pay, or raise a limit.
inline constexpr ErrorClass quota_exhausted{"quota_exhausted"};
/// A well-formed request was declined on purpose.
inline constexpr ErrorClass refused{"refused"};

}  // namespace error_class
}  // namespace deadletter
