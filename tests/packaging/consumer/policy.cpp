#include <deadletter/policy.hpp>

#if DEADLETTER_VERSION < 200 || DEADLETTER_VERSION % 100 != DEADLETTER_VERSION_PATCH
#error "the version macros must work in #if"
#endif
#ifdef PACKAGE_MINOR
static_assert(DEADLETTER_VERSION_MINOR == PACKAGE_MINOR);
#endif

int main() {
  const deadletter::AttemptAndAgeDeadLetterPolicy policy{3, std::chrono::seconds{60}};
  const auto now = std::chrono::system_clock::now();
  return policy.should_dead_letter(3, now - std::chrono::hours{1}, now) ? 0 : 1;
}
