#pragma once

#include <deadletter/decision/repeat.hpp>

#include <concepts>

namespace deadletter {

/// A field of an aggregate that has no safe default: leaving it out does not compile.
template <std::copyable T>
struct Required {
  // Compilers quote these lines, so their comments are the error messages.
  // clang-format off
  Required() = delete;  // this field must be given
  Required() requires std::same_as<T, Repeat> = delete;  // add .repeat = dl::Repeat::safe, keyed or unsafe
  // clang-format on
  template <std::convertible_to<T> U>
  constexpr Required(const U& given) : value(static_cast<T>(given)) {}

  constexpr operator const T&() const noexcept { return value; }

  T value;
};

}  // namespace deadletter
