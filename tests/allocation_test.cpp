#include "tests/support/catch.hpp"

#include <cstdlib>
#include <new>

namespace {
thread_local std::size_t allocations = 0;
}

// Not inlined, or g++ takes the malloc and free below for a mismatch with new and delete.
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size);
}
[[gnu::noinline]] void* operator new(std::size_t size) { return operator new(size, std::nothrow); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

TEST_CASE("a status-only decision allocates nothing, the first one included") {
  const std::size_t before = allocations;
  const dl::RetryDecider decider;
  int backoffs = 0;
  for (int status = 0; status < 700; ++status) {
    const dl::FailureRecord record{.error = dl::HttpError{.status = status},
                                   .attempts = 3,
                                   .first_seen = T0,
                                   .now = T0,
                                   .repeat = dl::Repeat::keyed};
    backoffs += decider.decide(record).action == dl::Action::backoff ? 1 : 0;
  }
  const std::size_t after = allocations;
  CHECK(after == before);
  CHECK(backoffs > 100);
  CHECK(before > 0);  // Catch2 has allocated by now, so the counter works
}
