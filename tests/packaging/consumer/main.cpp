#include <deadletter/deadletter.hpp>

int main() {
  namespace dl = deadletter;
  const dl::Decision decision =
      dl::RetryDecider{}.decide(dl::FailureRecord{.error = dl::HttpError{.status = 401},
                                                  .attempts = 1,
                                                  .first_seen = dl::TimePoint{},
                                                  .repeat = dl::Repeat::safe});
  return fmt::to_string(decision) == "dead_letter (credential, permanent_error)" ? 0 : 1;
}
