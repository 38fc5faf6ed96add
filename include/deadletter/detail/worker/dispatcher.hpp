#pragma once

#include <deadletter/detail/queue/transitions.hpp>
#include <deadletter/detail/worker/gates.hpp>
#include <deadletter/detail/worker/job.hpp>
#include <deadletter/detail/worker/planner.hpp>
#include <deadletter/detail/worker/pool.hpp>
#include <deadletter/detail/worker/runner.hpp>
#include <deadletter/queue/store.hpp>
#include <deadletter/queue/worker_options.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <unordered_map>
#include <utility>
#include <vector>

namespace deadletter::detail {

/// One run of a worker. A single thread does all its writing, in rounds, so that whatever finished
/// during one commit shares the next.
class Dispatcher {
 public:
  Dispatcher(Store& store, const Runner& runner, const WorkerOptions& options, Gates& gates)
      : store_(store),
        options_(options),
        gates_(gates),
        planner_(options.threads),
        pool_(runner, options.threads) {}
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher() {
    for (const auto& [job, owner] : jobs_) {
      job->lease_end = SteadyTime{};  // nothing will renew it now
    }
  }

  void wake() { pool_.wake(); }

  void run(const std::stop_token& stop, bool until_idle) {
    const std::stop_callback wake_on_stop{stop, [this] { wake(); }};
    while (true) {
      const bool stopping = stop.stop_requested();
      SteadyTime next_round = steady_now() + std::min(POLL_INTERVAL, options_.lease / 6);
      try {
        write_outcomes(stopping);
        renew_leases();
        if (stopping && jobs_.empty()) return;
        if (!stopping && !take_work(next_round) && until_idle) return;
      } catch (const StoreError& error) {
        if (!error.temporary()) throw;
        if (options_.on_trouble) options_.on_trouble(error.what());
        if (stopping &&
            std::ranges::all_of(jobs_, [](const auto& job) { return job.first->lease_lost(); })) {
          return;
        }
        next_round = steady_now() + POLL_INTERVAL;
      }
      pool_.wait_until(next_round);
    }
  }

 private:
  static constexpr Milliseconds POLL_INTERVAL{200};
  static constexpr Milliseconds PRUNE_INTERVAL = std::chrono::minutes{1};
  static constexpr Milliseconds SWEEP_INTERVAL = std::chrono::seconds{10};
  static constexpr std::size_t page_size = 512;

  void write_outcomes(bool stopping) {
    for (Job* job : pool_.collect(stopping)) {
      gates_.note(*job);
      planner_.note_ended(*job, steady_now());
      unwritten_.push_back(std::move(job->change));
      ended_.push_back(job);
      job->gate.reset();
    }
    // A write that the fence refuses belongs to a call that is no longer ours.
    store_.write(unwritten_);
    unwritten_.clear();
    for (Job* job : std::exchange(ended_, {})) jobs_.erase(job);
  }

  void renew_leases() {
    const SteadyTime now = steady_now();
    std::vector<Job*> ageing;
    std::vector<store::Ref> refs;
    for (const auto& [job, owner] : jobs_) {
      if (job->lease_lost() || job->lease_end.load() - now > options_.lease * 2 / 3) continue;
      ageing.push_back(job);
      refs.push_back(job->row.ref);
    }
    const std::vector<bool> renewed = store_.renew(refs, options_.lease);
    for (std::size_t i = 0; i < ageing.size(); ++i) {
      ageing[i]->lease_end = renewed[i] ? now + options_.lease : now;
    }
  }

  /// Returns false if the store is idle. Brings `next_round` forward if something falls due sooner.
  bool take_work(SteadyTime& next_round) {
    const bool first_page = planner_.page_start().empty();
    const store::Survey survey = store_.survey(planner_.page_start(), Planner::LINES_PER_SURVEY);
    const SteadyTime now = steady_now();
    const bool drained =
        first_page && survey.heads.empty() && !survey.first_lease_end && jobs_.empty();
    clock_ = {survey.now, now};
    gates_.exchange(store_, survey, drained, now);

    const Plan plan = planner_.plan(survey, gates_, pool_.room(), now);
    const bool lapses = survey.first_lease_end && survey.first_lease_end <= survey.now;
    const std::array more_to_do{start(plan.picks), lapses && reap(), sweep(plan.outlasted, now),
                                prune(now)};
    const bool again = std::ranges::any_of(more_to_do, std::identity{});
    next_round = again ? now : std::min(next_round, plan.next_chance);
    // A new survey, because the gates may just have added an alert.
    return again || !drained || (options_.on_alert && store_.survey("", 1).has_alerts);
  }

  /// Returns whether it started any, and still has a thread to spare.
  bool start(const std::vector<store::Pick>& picks) {
    const SteadyTime now = steady_now();
    std::vector<Job*> started;
    for (store::Row& row : store_.claim(picks, options_.lease)) {
      auto job = std::make_unique<Job>();
      job->history = decode(row.history);
      job->row = std::move(row);
      job->clock = clock_;
      job->lease_end = now + options_.lease;
      job->gate = gates_.gate_for(gate_of(job->row.line));
      // During a hold, ask now, or the next round would claim for the same pass or probe. A call
      // that is about to be parked unsent must not use one up.
      if (job->gate && !job->gate->outlook(now).open &&
          !job->history.attempts.obstacle(terms_of(job->row.call), clock_.now())) {
        job->admission = job->gate->ask(job->gate_call(), now);
        job->claimed_as_probe = job->admission == Admission::probe;
      }
      planner_.note_started(*job);
      started.push_back(job.get());
      jobs_.emplace(started.back(), std::move(job));
    }
    pool_.submit(started);
    return !started.empty() && std::cmp_less(jobs_.size(), options_.threads);
  }

  /// Parks calls that have been held past the limit. Returns whether it found any.
  bool sweep(const std::vector<store::Pick>& picks, SteadyTime now) {
    if (picks.empty() || now < next_sweep_) return false;
    std::vector<store::Change> changes;
    for (const store::Row& row : store_.claim(picks, options_.lease)) {
      const History history = decode(row.history);
      changes.push_back(
          parked(row, history, history.attempts.give_up(Reason::outage), clock_.now()));
    }
    store_.write(changes);
    if (changes.empty()) next_sweep_ = now + SWEEP_INTERVAL;
    return !changes.empty();
  }

  /// Records the leases that have lapsed. Returns whether it found any.
  bool reap() {
    std::vector<store::Change> changes;
    for (const store::Row& row :
         store_.read({.state = State::running, .lease_lapsed = true, .limit = page_size})) {
      changes.push_back(lapsed(row, clock_.now()));
    }
    store_.write(changes);
    return !changes.empty();
  }

  /// Deletes a page of old done calls. Returns whether there may be more.
  bool prune(SteadyTime now) {
    if (now < next_prune_ || options_.keep_done >= to_ms(clock_.reading.time_since_epoch())) {
      return false;
    }
    std::vector<store::Ref> refs;
    for (const State state : {State::done, State::discarded}) {
      for (const store::Row& row : store_.read({.state = state,
                                                .due_by = clock_.reading - options_.keep_done,
                                                .limit = page_size})) {
        refs.push_back(row.ref);
      }
    }
    store_.erase(refs);
    if (refs.size() < page_size) next_prune_ = now + PRUNE_INTERVAL;
    return refs.size() >= page_size;
  }

  Store& store_;
  const WorkerOptions& options_;
  Gates& gates_;
  Planner planner_;
  StoreClock clock_;
  SteadyTime next_prune_;
  SteadyTime next_sweep_;
  std::unordered_map<Job*, std::unique_ptr<Job>> jobs_;
  std::vector<Job*> ended_;
  std::vector<store::Change> unwritten_;  // kept while the store is unreachable
  Pool pool_;                             // last, so that its threads end before the jobs do
};

}  // namespace deadletter::detail
