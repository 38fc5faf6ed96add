// A file as a user writes it, which is here to have its compiling timed.

#include <deadletter/response.hpp>

namespace dl = deadletter;

std::string post(int& status, dl::Headers& headers);

bool search() {
  const auto attempt = [](const dl::Attempt&) -> dl::Result<std::string> {
    int status = 0;
    dl::Headers headers;
    std::string body = post(status, headers);
    if (auto error = dl::failure_in(status, headers, body)) return *error;
    return body;
  };
  return dl::retry({.budget = std::chrono::minutes{1}, .repeat = dl::Repeat::safe}, attempt)
      .has_value();
}
