#pragma once

#include "tests/support/catch.hpp"

inline bool is(const dl::Error& error, dl::Transport kind) {
  const auto* transport = std::get_if<dl::TransportError>(&error);
  return transport != nullptr && transport->kind == kind;
}

inline dl::Decision decision_on(const dl::Error& error) {
  return dl::RetryDecider{}.decide(dl::FailureRecord<dl::Error>{
      .error = error, .attempts = 1, .first_seen = T0, .now = T0, .repeat = dl::Repeat::safe});
}

inline bool in_doubt(const dl::Error& error) { return decision_on(error).outcome_unknown; }
