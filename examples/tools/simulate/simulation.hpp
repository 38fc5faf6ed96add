#pragma once

// A worker on a virtual clock, with the library's real decider, history and gate.

#include <deadletter/deadletter.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <iterator>
#include <optional>
#include <random>
#include <set>
#include <utility>
#include <vector>

namespace simulate {

namespace dl = deadletter;
using Time = dl::Milliseconds;  // since the start

struct Call {
  Time arrives{};
  bool poison = false;

  // What became of it:
  dl::Attempts attempts{};
  int sends = 0;
  Time last_sent{};
  std::optional<Time> ended{};
  /// Empty if it succeeded, or never ended.
  std::optional<dl::Reason> parked{};
};

/// Answers a request: an error, or nothing for a success.
using Service = std::function<std::optional<dl::HttpError>(const Call&, Time now)>;

/// Counts a failure in the call's history, and decides what follows.
using Rule = std::function<dl::Decision(dl::Attempts&, dl::HttpError, const dl::CallTerms&,
                                        dl::TimePoint now)>;

struct Setup {
  /// In order of arrival.
  std::vector<Call> calls;
  Service service;
  Rule rule;
  std::optional<dl::GateOptions> gate = dl::GateOptions{};
  dl::CallTerms terms{dl::Repeat::keyed};
  std::size_t threads = 32;
  Time latency{100};
  dl::Seed seed{1};
};

struct Outcome {
  std::vector<Call> calls;
  long failed_requests = 0;
  std::vector<std::pair<Time, dl::HoldEvent>> alerts{};
};

inline Rule rule_of(dl::RetryDecider<> decider) {
  return [decider = std::move(decider)](dl::Attempts& attempts, dl::HttpError error,
                                        const dl::CallTerms& terms, dl::TimePoint now) {
    return attempts.fail(decider, std::move(error), terms, now);
  };
}

class Simulation {
 public:
  explicit Simulation(Setup setup)
      : setup_(std::move(setup)), outcome_{std::move(setup_.calls)}, random_(setup_.seed.value) {
    if (setup_.gate) gate_.emplace(*setup_.gate, setup_.seed);
  }

  /// Runs until every call has succeeded or been parked.
  Outcome run() && {
    for (std::optional<Time> next = Time{}; next; next = next_event()) {
      now_ = *next;
      for (; arrived_ < calls().size() && calls()[arrived_].arrives <= now_; ++arrived_) {
        fresh_.emplace(calls()[arrived_].arrives, arrived_);
      }
      while (!flights_.empty() && flights_.front().lands <= now_) {
        land();
        dispatch();
      }
      dispatch();
      if (const auto alert = gate_ ? gate_->take_alert(steady()) : std::nullopt) {
        outcome_.alerts.emplace_back(now_, *alert);
      }
    }
    return std::move(outcome_);
  }

 private:
  using Line = std::set<std::pair<Time, std::size_t>>;  // due time and call

  struct Flight {
    Time lands;
    std::size_t call;
    bool probe;
    std::optional<dl::HttpError> error;
  };

  std::vector<Call>& calls() { return outcome_.calls; }
  [[nodiscard]] dl::SteadyTime steady() const { return dl::SteadyTime{now_}; }
  [[nodiscard]] dl::TimePoint wall() const { return dl::TimePoint{std::chrono::years{56} + now_}; }
  [[nodiscard]] bool has_due(const Line& line) const {
    return !line.empty() && line.begin()->first <= now_;
  }
  dl::GateOutlook outlook() { return gate_ ? gate_->outlook(steady()) : dl::GateOutlook{}; }

  std::optional<Time> next_event() {
    std::optional<Time> next;
    const auto consider = [&](Time time) { next = std::min(next.value_or(time), time); };
    if (arrived_ < calls().size()) consider(calls()[arrived_].arrives);
    if (!flights_.empty()) consider(flights_.front().lands);
    const dl::GateOutlook gate = outlook();
    const Time opens =
        gate.passes > 0
            ? now_
            : std::chrono::floor<deadletter::Milliseconds>(gate.next_probe.time_since_epoch());
    for (const Line* line : {&fresh_, &retries_}) {
      if (!line->empty() && flights_.size() < setup_.threads) {
        consider(std::max(opens, line->begin()->first));
      }
    }
    return next;
  }

  /// As a worker does it: untried calls and retries take turns, and the gate says which call
  /// probes.
  void dispatch() {
    while (flights_.size() < setup_.threads && (has_due(fresh_) || has_due(retries_))) {
      const dl::GateOutlook gate = outlook();
      if (gate.passes == 0 && steady() < gate.next_probe) return;
      if (gate.past_limit && park_outlasted()) continue;
      const bool freshest = gate.passes == 0 && gate.probe_freshest;
      fresh_turn_ = gate.passes > 0 ? !fresh_turn_
                                    : freshest || std::bernoulli_distribution{
                                                      dl::UNTRIED_SHARE_OF_RANDOM_PROBES}(random_);
      Line& line = has_due(fresh_turn_ ? fresh_ : retries_) == fresh_turn_ ? fresh_ : retries_;
      auto chosen = line.begin();
      if (freshest && &line == &fresh_) chosen = std::prev(line.end());
      if (gate.passes == 0 && !freshest) chosen = random_due(line);
      const auto [due, index] = line.extract(chosen).value();
      send(index, due);
    }
  }

  Line::iterator random_due(Line& line) {
    constexpr std::size_t front = 4096;
    std::size_t due = 0;
    for (auto call = line.begin(); call != line.end() && call->first <= now_ && due < front;
         ++call) {
      ++due;
    }
    return std::next(line.begin(), static_cast<std::ptrdiff_t>(random_() % due));
  }

  bool park_outlasted() {
    const auto outlasted = [&](const Line::value_type& entry) {
      const bool old = now_ - calls()[entry.second].arrives >= setup_.gate->hold_limit;
      if (old) end(entry.second, dl::Reason::outage);
      return old;
    };
    std::size_t parked = std::erase_if(retries_, outlasted);
    for (; !fresh_.empty() && outlasted(*fresh_.begin()); ++parked) fresh_.erase(fresh_.begin());
    return parked > 0;
  }

  void send(std::size_t index, Time due) {
    Call& call = calls()[index];
    call.attempts.hold(now_ - due);
    if (const auto obstacle = call.attempts.obstacle(setup_.terms, wall())) {
      return end(index, obstacle);
    }
    const bool probe =
        gate_ && gate_->ask({index, call.attempts.count}, steady()) == dl::Admission::probe;
    call.attempts.start(wall());
    ++call.sends;
    call.last_sent = now_;
    flights_.push_back({now_ + setup_.latency, index, probe, setup_.service(call, now_)});
  }

  void land() {
    Flight flight = std::move(flights_.front());
    flights_.pop_front();
    if (!flight.error) {
      if (gate_) gate_->succeeded(steady());
      return end(flight.call, std::nullopt);
    }
    ++outcome_.failed_requests;
    dl::Attempts& attempts = calls()[flight.call].attempts;
    dl::Decision decision = setup_.rule(attempts, std::move(*flight.error), setup_.terms, wall());
    if (gate_) gate_->failed({flight.call, attempts.count}, decision, steady());
    if (flight.probe) dl::hold_after_probe(decision, attempts, setup_.latency);
    if (decision.action == dl::Action::dead_letter) return end(flight.call, decision.reason);
    retries_.emplace(now_ + decision.delay, flight.call);
  }

  void end(std::size_t index, std::optional<dl::Reason> parked) {
    Call& call = calls()[index];
    call.ended = now_;
    call.parked = parked;
    call.attempts = {};
  }

  Setup setup_;
  Outcome outcome_;
  std::mt19937_64 random_;
  std::optional<dl::OutageGate> gate_;
  Time now_{};
  std::size_t arrived_ = 0;
  Line fresh_;
  Line retries_;
  bool fresh_turn_ = false;
  std::deque<Flight> flights_;
};

inline Outcome run(Setup setup) { return Simulation{std::move(setup)}.run(); }

}  // namespace simulate
