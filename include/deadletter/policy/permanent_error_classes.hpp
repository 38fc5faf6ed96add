#pragma once

#include <deadletter/detail/require.hpp>
#include <deadletter/policy/error_class.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>

namespace deadletter {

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
