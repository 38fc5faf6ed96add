#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace deadletter::detail {

/// Refuses a bad option. In a constant expression the refusal is a compile error, and without
/// exceptions it ends the program.
constexpr void require(bool holds, const char* complaint) {
#if __cpp_exceptions
  if (!holds) throw std::invalid_argument(complaint);
#else
  if (!holds) std::fprintf(stderr, "deadletter: %s\n", complaint), std::abort();
#endif
}

}  // namespace deadletter::detail
