#pragma once

#include <deadletter/errors/errors.hpp>

#include <concepts>
#include <utility>
#include <variant>

namespace deadletter {

/// A value or an error, made implicitly from either. Reading the wrong one throws.
template <std::movable T, std::movable E = Error>
class [[nodiscard]] Result {
 public:
  using value_type = T;
  using error_type = E;

  template <std::convertible_to<T> U = T>
    requires(!std::convertible_to<U, E>)
  Result(U&& value) : held_(std::in_place_index<0>, std::forward<U>(value)) {}

  template <std::convertible_to<E> F>
  Result(F&& error) : held_(std::in_place_index<1>, std::forward<F>(error)) {}

  static Result success(T value = {}) { return Result{std::in_place, std::move(value)}; }

  [[nodiscard]] bool has_value() const noexcept { return held_.index() == 0; }
  explicit operator bool() const noexcept { return has_value(); }

  [[nodiscard]] T& operator*() { return std::get<0>(held_); }
  [[nodiscard]] const T& operator*() const { return std::get<0>(held_); }
  [[nodiscard]] T* operator->() { return &**this; }
  [[nodiscard]] const T* operator->() const { return &**this; }

  [[nodiscard]] E& error() { return std::get<1>(held_); }
  [[nodiscard]] const E& error() const { return std::get<1>(held_); }

 private:
  Result(std::in_place_t /*tag*/, T value) : held_(std::in_place_index<0>, std::move(value)) {}

  std::variant<T, E> held_;
};

}  // namespace deadletter
