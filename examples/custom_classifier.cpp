// A classifier of your own in front of the built-in rules, with a permanent class of your own.

#include <deadletter/deadletter.hpp>

#include <fmt/format.h>

#include <chrono>
#include <optional>

namespace dl = deadletter;

constexpr dl::ErrorClass CARD_STOLEN{"card_stolen"};

int main() {
  const auto payments = [](const dl::HttpError& error) -> std::optional<dl::ErrorClass> {
    if (error.code == "stolen_card") return CARD_STOLEN;
    return std::nullopt;  // the built-in rules decide
  };
  const dl::AttemptAndAgeDeadLetterPolicy policy{dl::PERMANENT_ERROR_CLASSES.with(CARD_STOLEN)};
  const dl::RetryDecider decider{policy, payments};

  const dl::TimePoint now = std::chrono::system_clock::now();
  for (const dl::HttpError& error :
       {dl::HttpError{.status = 402, .code = "stolen_card"}, dl::HttpError{.status = 503}}) {
    const dl::FailureRecord record{
        .error = error, .attempts = 1, .first_seen = now, .repeat = dl::Repeat::keyed};
    fmt::print("{} -> {}\n", error, decider.decide(record));
  }
}
