#pragma once

#include <stdexcept>

namespace deadletter::detail {

/// Refuses a bad option. In a constant expression the refusal is a compile error.
constexpr void require(bool holds, const char* complaint) {
  if (!holds) throw std::invalid_argument(complaint);
}

}  // namespace deadletter::detail
