#pragma once

#include <deadletter/detail/require.hpp>

#include <array>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace deadletter {

/// A kind of failure, known by its name, which it copies. Users may add classes of their own.
class ErrorClass {
 public:
  static constexpr std::size_t MAX_NAME_SIZE = 45;

  constexpr ErrorClass() : ErrorClass("unknown") {}
  constexpr explicit ErrorClass(std::string_view name) {
    detail::require(!name.empty() && name.size() <= MAX_NAME_SIZE,
                    "ErrorClass: a name must have 1 to 45 bytes");
    std::char_traits<char>::copy(name_.data(), name.data(), name.size());
    size_ = static_cast<std::uint8_t>(name.size());
    for (std::size_t i = 0; i < built_in_names.size(); ++i) {
      if (name == built_in_names[i]) bit_ = static_cast<std::uint16_t>(1U << i);
    }
  }

  /// Valid for as long as this value lives.
  [[nodiscard]] constexpr std::string_view name() const noexcept { return {name_.data(), size_}; }

  friend constexpr bool operator==(const ErrorClass& a, const ErrorClass& b) noexcept {
    return a.bit_ == b.bit_ && (a.bit_ != 0 || a.name() == b.name());
  }
  friend constexpr std::strong_ordering operator<=>(const ErrorClass& a,
                                                    const ErrorClass& b) noexcept {
    return a.name() <=> b.name();
  }

 private:
  friend class PermanentErrorClasses;

  static constexpr std::array<std::string_view, 10> built_in_names{
      "transient",  "rate_limited",     "disconnected",    "unknown", "invalid_request",
      "credential", "permanent_target", "quota_exhausted", "refused", "tool_error"};

  // Each built-in class has its own bit, so comparing them reads no text. A user's class has 0.
  std::uint16_t bit_ = 0;
  std::uint8_t size_ = 0;
  std::array<char, MAX_NAME_SIZE> name_{};
};

[[nodiscard]] constexpr std::string_view to_string(const ErrorClass& error_class) noexcept {
  return error_class.name();
}

namespace error_class {

/// Overload, a timeout or a lock conflict.
inline constexpr ErrorClass transient{"transient"};
/// The same call will pass after a wait.
inline constexpr ErrorClass rate_limited{"rate_limited"};
/// The connection dropped.
inline constexpr ErrorClass disconnected{"disconnected"};
/// Nothing recognised it.
inline constexpr ErrorClass unknown{"unknown"};
/// Only other arguments can succeed.
inline constexpr ErrorClass invalid_request{"invalid_request"};
/// The API key is wrong, revoked or not allowed.
inline constexpr ErrorClass credential{"credential"};
/// The target does not exist, or is gone.
inline constexpr ErrorClass permanent_target{"permanent_target"};
/// Someone must pay, or raise a limit.
inline constexpr ErrorClass quota_exhausted{"quota_exhausted"};
/// A well-formed request was declined on purpose.
inline constexpr ErrorClass refused{"refused"};
/// The tool ran, and answered with an error of its own that nothing recognised.
inline constexpr ErrorClass tool_error{"tool_error"};

}  // namespace error_class

/// Anything that can say whether a class is final.
template <class Set>
concept ErrorClassSet = requires(const Set& set, const ErrorClass& error_class) {
  { set.contains(error_class) } -> std::convertible_to<bool>;
};

/// An immutable set of the classes that no retry can cure.
class PermanentErrorClasses {
 public:
  static constexpr std::size_t CAPACITY = 32;

  constexpr PermanentErrorClasses() = default;
  constexpr PermanentErrorClasses(std::initializer_list<ErrorClass> classes) {
    for (const ErrorClass& error_class : classes) add(error_class);
  }

  [[nodiscard]] constexpr bool contains(const ErrorClass& error_class) const noexcept {
    if (error_class.bit_ != 0) return (built_in_ & error_class.bit_) != 0;
    for (std::size_t i = 0; i < size_; ++i) {
      if (classes_[i] == error_class) return true;
    }
    return false;
  }

  [[nodiscard]] constexpr PermanentErrorClasses with(const ErrorClass& error_class) const {
    PermanentErrorClasses wider = *this;
    wider.add(error_class);
    return wider;
  }

  [[nodiscard]] constexpr PermanentErrorClasses without(const ErrorClass& error_class) const {
    PermanentErrorClasses narrower;
    for (std::size_t i = 0; i < size_; ++i) {
      if (classes_[i] != error_class) narrower.add(classes_[i]);
    }
    return narrower;
  }

 private:
  constexpr void add(const ErrorClass& error_class) {
    if (contains(error_class)) return;
    detail::require(size_ < CAPACITY, "PermanentErrorClasses: at most 32 classes");
    classes_[size_++] = error_class;
    built_in_ |= error_class.bit_;
  }

  unsigned built_in_ = 0;
  std::size_t size_ = 0;
  std::array<ErrorClass, CAPACITY> classes_{};
};

inline constexpr PermanentErrorClasses PERMANENT_ERROR_CLASSES{
    error_class::invalid_request, error_class::credential, error_class::permanent_target,
    error_class::quota_exhausted, error_class::refused,    error_class::tool_error};

}  // namespace deadletter

template <>
struct std::hash<deadletter::ErrorClass> {
  std::size_t operator()(const deadletter::ErrorClass& error_class) const noexcept {
    return std::hash<std::string_view>{}(error_class.name());
  }
};
