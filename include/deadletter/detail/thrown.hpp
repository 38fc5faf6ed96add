#pragma once

// Exceptions as failures. Without exceptions, nothing here catches anything.

#include <deadletter/errors/errors.hpp>

#include <concepts>
#include <exception>
#include <string>

namespace deadletter::detail {

/// An exception from an attempt. It may have interrupted anything, so the outcome is unknown.
struct Thrown {
  std::exception_ptr exception;
};

/// What `work` throws, or null.
std::exception_ptr catching(std::invocable auto work) {
#if __cpp_exceptions
  try {
    work();
  } catch (...) {
    return std::current_exception();
  }
#else
  work();
#endif
  return nullptr;
}

/// Gives the exception to `use` if it is an `E`.
template <class E>
void if_holds([[maybe_unused]] const Thrown& thrown,
              [[maybe_unused]] std::invocable<const E&> auto use) {
#if __cpp_exceptions
  try {
    std::rethrow_exception(thrown.exception);
  } catch (const E& exception) {
    use(exception);
  } catch (...) {  // NOLINT(bugprone-empty-catch): it is of another type
  }
#endif
}

inline std::string to_string(const Thrown& thrown) {
  std::string text = "exception of unknown type";
  if_holds<std::exception>(
      thrown, [&](const std::exception& e) { text = std::string{"exception: "} + e.what(); });
  return text;
}

inline ToolError error_of(const Thrown& thrown) { return {.message = to_string(thrown)}; }

}  // namespace deadletter::detail
