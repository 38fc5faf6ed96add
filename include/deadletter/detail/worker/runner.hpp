#pragma once

#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/detail/queue/transitions.hpp>
#include <deadletter/detail/worker/job.hpp>
#include <deadletter/queue/worker_options.hpp>

#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace deadletter::detail {

struct AnyDecider {
  std::function<Decision(const FailureRecord<Error>&)> decide;
};

/// Makes one attempt at a job, and works out the change that records it.
struct Runner {
  Store* store;
  Handler handler;
  AnyDecider decider;
  decltype(WorkerOptions::repair) repair;
  Milliseconds timeout;

  store::Change operator()(Job& job) const {
    const store::Row& row = job.row;
    Attempts& attempts = job.history.attempts;
    const SteadyTime began = steady_now();
    const TimePoint now = job.clock.at(began);
    if (job.lease_lost()) return given_back(row);
    // Waiting past its due time, for the gate or for a free worker, is no fault of the call.
    attempts.hold(to_ms(now - row.due));
    if (const std::optional<Reason> obstacle =
            attempts.obstacle(terms_of(row.call, false, timeout), now)) {
      return parked(row, job.history, attempts.give_up(*obstacle), now);
    }
    if (job.gate && !job.admission) job.admission = job.gate->ask(job.gate_call(), began);
    if (job.admission == Admission::hold) return given_back(row);

    attempts.start(now);
    Outcome outcome = call_handler(job);
    if (!outcome) return after_failure(job, std::move(outcome.error()), began);
    if (job.gate) job.gate->succeeded(steady_now());
    return finished(row, std::move(*outcome), job.clock.now());
  }

 private:
  [[nodiscard]] Outcome call_handler(const Job& job) const {
    const ToolCall& call = job.row.call;
    try {
      return handler(Delivery{call.task_id, call.tool, call.arguments, call.idempotency_key,
                              job.history.attempts.count + 1, call.deadline,
                              [&job] { return job.lease_lost(); }});
    } catch (...) {
      return current_exception_error();
    }
  }

  store::Change after_failure(Job& job, Error error, SteadyTime began) const {
    const store::Row& row = job.row;
    Attempts& attempts = job.history.attempts;
    const SteadyTime ended = steady_now();
    const TimePoint now = job.clock.at(ended);
    const std::optional<TimePoint> key_first_used = attempts.key_first_used;
    Decision decision = attempts.fail(decider, std::move(error),
                                      terms_of(row.call, repair != nullptr, timeout), now);
    if (job.gate) job.gate->failed(job.gate_call(), decision, ended);
    if (job.admission == Admission::probe) {
      hold_after_probe(decision, attempts, to_ms(ended - began));
    }

    if (decision.reason == Reason::repair) {
      if (std::optional<store::Change> change = repaired(job, now)) return std::move(*change);
      attempts.key_first_used = key_first_used;
      decision = attempts.give_up(Reason::permanent_error);
    }
    if (decision.action == Action::dead_letter) return parked(row, job.history, decision, now);
    return requeued(row, job.history, lane_for(row.call.repeat, row.call.arguments, true),
                    later(now, decision.delay));
  }

  /// Nothing if no new arguments are to be had.
  std::optional<store::Change> repaired(Job& job, TimePoint now) const try {
    const store::Row& row = job.row;
    const ToolCall whole = find_record(*store, row.call.task_id, true).value().call;
    std::optional<std::string> arguments = repair(whole, scrub(job.history.last_error()));
    std::string key = arguments ? key_if_changed(whole, *arguments) : "";
    if (key.empty()) return std::nullopt;
    job.history.retire_arguments(whole.arguments);
    store::Change change =
        requeued(row, job.history, lane_for(whole.repeat, *arguments, true), now);
    change.key = std::move(key);
    change.arguments = std::move(*arguments);
    return change;
  } catch (const std::exception&) {
    return std::nullopt;
  }
};

}  // namespace deadletter::detail
