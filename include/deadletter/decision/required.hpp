#pragma once

#include <concepts>

namespace deadletter {

/// A field of an aggregate that has no safe default: leaving it out does not compile.
template <std::copyable T>
struct Required {
  Required() = delete;  // this field must be given
  template <std::convertible_to<T> U>
  constexpr Required(const U& given) : value(static_cast<T>(given)) {}

  constexpr operator const T&() const noexcept { return value; }

  T value;
};

}  // namespace deadletter
