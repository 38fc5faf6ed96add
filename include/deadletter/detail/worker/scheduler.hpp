#pragma once

#include <deadletter/detail/worker/agenda.hpp>
#include <deadletter/detail/worker/crew.hpp>
#include <deadletter/detail/worker/job.hpp>
#include <deadletter/detail/worker/store_clock.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace deadletter::detail {

/// A worker's logic: what to claim, start, renew and write. It is told the time and what the store
/// said, and touches no clock, thread or store itself.
class Scheduler {
 public:
  Scheduler(const WorkerOptions& options, const AnyDecider& decider, Seed seed)
      : agenda(options, seed), options_(options), decider_(decider), crew_(options.threads) {}

  StoreClock clock;
  Agenda agenda;

  [[nodiscard]] bool has_jobs() const noexcept { return !jobs_.empty(); }
  /// Whether a job has ended since `changes` was last called.
  [[nodiscard]] bool has_news() const noexcept { return ended_.size() > changes_.size(); }
  [[nodiscard]] std::size_t ready() const noexcept { return ready_.size(); }
  [[nodiscard]] Job& job(std::int64_t ticket) { return jobs_.at(ticket); }

  void surveyed(const store::Survey& survey, SteadyTime now) {
    if (clock.read(survey.now, now)) {
      agenda.suspects_rest_until = {};
      agenda.review_each(clock.at(now), [](Target&) { return true; });
    }
    for (const auto& [line, due] : survey.heads) {
      if (const std::string_view key = parts_of(line).paused_key; !key.empty()) {
        if (!agenda.is_paused(key)) resumed_.push_back({.line = line, .limit = 512});
        continue;
      }
      Target& target = agenda.target(gate_of(line));
      if (std::exchange(target.fronts[lane_index(line)], due) != due) {
        agenda.review(target, clock.at(now));
      }
    }
  }

  /// The lines that were set aside for a pause that is over.
  std::vector<store::Pick> take_resumed() { return std::exchange(resumed_, {}); }

  /// What to claim. Gate keys take turns, so one's backlog does not starve another.
  std::vector<store::Pick> plan(SteadyTime now) {
    const TimePoint time = clock.at(now);
    agenda.review_due(time);
    if (!ready_.empty() || crew_.idle() == 0 ||
        (suspect_ != nullptr && is_recent(*suspect_, now))) {
      return {};
    }
    if (!outlasted_.empty()) return plan_sweep(time);

    constexpr std::size_t most_batches = 16;
    int idle = crew_.idle();
    std::size_t ahead = crew_.ahead();
    std::vector<Target*> targets =
        agenda.first(Readiness::ready, static_cast<std::size_t>(options_.threads) + most_batches);
    if (now >= crew_.next_probe(!targets.empty(), now)) {
      for (Target* probed : agenda.first(Readiness::probe, 1)) {
        targets.insert(targets.begin(), probed);
      }
    }
    std::vector<store::Pick> picks;
    for (std::size_t i = 0; i < targets.size() && (idle > 0 || ahead > 0); ++i) {
      Target& target = *targets[i];
      std::optional<store::Pick> pick = agenda.choose(target, time);
      if (!pick) agenda.review(target, time);
      if (!pick || crew_.usable(target, crew_.idle(), now) == 0) continue;
      const Lane lane = lanes[lane_index(pick->line)];
      if (lane.letter == suspect_lane && !(picks.empty() && make_way(now))) break;

      const std::size_t sharers = lesser(targets.size() - i, most_batches);
      const auto threads = static_cast<std::size_t>(crew_.usable(target, idle, now));
      const std::size_t room = threads + (lane.batched ? ahead : 0);
      pick->limit =
          lesser(lane.letter == suspect_lane ? 1 : pick->limit, (room + sharers - 1) / sharers);
      if (pick->limit == 0) continue;
      const std::size_t on_threads = lesser(pick->limit, threads);
      idle -= static_cast<int>(on_threads);
      ahead -= pick->limit - on_threads;
      agenda.end_turn(target, picks.emplace_back(std::move(*pick)), time);
      if (lane.letter == suspect_lane) break;
    }
    return picks;
  }

  /// `asked` is when the claim began, so that no lease is thought longer than it is.
  void claimed(std::span<const store::Pick> picks, std::vector<store::Row> rows, SteadyTime asked,
               SteadyTime now) {
    const TimePoint time = clock.at(now);
    std::map<std::string_view, std::size_t> counts;
    for (store::Row& row : rows) ++counts[add_job(std::move(row), asked, time).row.line];
    for (const store::Pick& pick : picks) {
      if (counts[pick.line] >= pick.limit) continue;
      if (pick.queued_by != (TimePoint::max)()) {
        outlasted_.erase(pick.line);
        continue;
      }
      Target& target = agenda.target(gate_of(pick.line));
      target.fronts[lane_index(pick.line)].reset();  // until a survey finds more
      agenda.review(target, time);
    }
    last_progress_ = now;
  }

  /// A job to run now, or null. Jobs that turn out to be parked or held back end on the way.
  Job* start(SteadyTime now) {
    const auto may_start = [&](const Job* job) {
      return crew_.usable(job->target, crew_.idle(), now) > 0;
    };
    for (auto next = ready_.begin();
         crew_.idle() > 0 &&
         (next = std::find_if(next, ready_.end(), may_start)) != ready_.end();) {
      Job& job = **next;
      next = ready_.erase(next);
      last_progress_ = now;
      const TimePoint time = clock.at(now);
      const Step step =
          now < job.lease_end && job.leased ? job.call.next(time) : Step{.wait = Milliseconds{}};
      if (step.park) {
        end(job, parked(job.row, job.take_history(), *step.park, time));
      } else if (step.wait) {
        end(job, given_back(job.row, job.call.attempts(), time));
      } else {
        job.stage = Job::Stage::running;
        job.started = now;
        crew_.started(job.target, job.probe, now);
        if (job.row.line[0] == suspect_lane) suspect_ = &job;
        return &job;
      }
    }
    return nullptr;
  }

  void finish(Job& job, store::Change change, SteadyTime now) {
    Target& target = job.target;
    const bool succeeded = change.state == State::done;
    const std::vector<FailedAttempt>& errors = job.history.attempts.errors;
    if (!succeeded) target.last_failure = errors.back();
    target.answers = succeeded || !errors.back().outcome_unknown;
    crew_.finished(target, job.probe, succeeded, job.started, now);
    if (!job.keeps_thread()) crew_.freed();
    if (suspect_ == &job) {
      // Suspects get at most half the worker's time.
      const SteadyTime began = std::exchange(making_way_since_, std::nullopt).value_or(now);
      agenda.suspects_rest_until = clock.at(now + lesser(now - began, options_.lease * 2));
      suspect_ = nullptr;
    }
    if (job.probe && target.outlook(0, clock.at(now)).past_limit) {
      for (const Lane& lane : lanes) outlasted_.insert(line_name(lane.letter, target.key));
    }
    end(job, std::move(change));
  }

  /// The changes to write. They stay until `written`, so a store that is away loses none.
  std::span<const store::Change> changes(bool stopping, SteadyTime now) {
    // Calls that were claimed ahead must not wait behind a handler that has turned slow.
    if (!ready_.empty() && (stopping || now - last_progress_ >= patience)) {
      crew_.stop_claiming_ahead();
      for (Job* job : std::exchange(ready_, {})) {
        end(*job, given_back(job->row, job->call.attempts(), clock.at(now)));
      }
    }
    while (changes_.size() < ended_.size()) {
      changes_.push_back(std::move(ended_[changes_.size()]->change));
    }
    return changes_;
  }

  void written(SteadyTime now) {
    std::map<std::uint64_t, Target*> touched;
    for (const store::Change& change : changes_) {
      Job& job = *ended_.front();
      ended_.pop_front();
      if (job.started != SteadyTime{} && job.keeps_thread()) crew_.freed();
      --job.target.in_hand;
      if (change.state == State::queued) {
        std::optional<TimePoint>& front = job.target.fronts[lane_index(change.line)];
        front = lesser(front.value_or(change.due), change.due);
      }
      touched.emplace(job.target.id, &job.target);
      jobs_.erase(job.ticket);
    }
    changes_.clear();
    for (const auto& [id, target] : touched) agenda.review(*target, clock.at(now));
  }

  /// The jobs whose leases are due to be renewed. A handler past its time limit is told to stop.
  std::vector<Job*> ageing(SteadyTime now) {
    std::vector<Job*> found;
    for (auto& [ticket, job] : jobs_) {
      // A probe that may never return must not keep the others from going.
      if (job.probe && job.has_run_for(options_.lease * 2, now)) {
        job.probe = false;
        crew_.forget_probe();
      }
      if (!job.leased) continue;
      if (job.has_run_for(options_.time_limit, now) && !job.told_to_stop.exchange(true)) {
        agenda.alerts.push_back(stalled(job.row.call, options_.time_limit, clock.at(now)));
      }
      if (now >= renewal_of(job)) found.push_back(&job);
    }
    return found;
  }

  /// Whether a handler was told to stop a lease ago. Only its own worker can know that, so that
  /// worker parks the call. Any other would send it again, and lose a thread too.
  [[nodiscard]] bool is_stuck(const Job& job, SteadyTime now) const {
    return job.has_run_for(options_.time_limit, now - options_.lease);
  }

  /// The changes that record lapsed leases. One that this worker still holds is renewed instead.
  std::vector<store::Change> reap(std::span<const store::Row> rows, SteadyTime now) {
    std::map<std::int64_t, Job*> mine;
    for (auto& [ticket, job] : jobs_) mine[job.row.ref.id] = &job;
    std::vector<store::Change> changes;
    for (const store::Row& row : rows) {
      const auto found = mine.find(row.ref.id);
      if (found != mine.end() && found->second->row.ref.version == row.ref.version) {
        found->second->lease_end = now;
      } else {
        changes.push_back(lapsed(row, false, clock.at(now)));
      }
    }
    return changes;
  }

  /// Whether a handler is running, or an outcome could still be written within its lease.
  [[nodiscard]] bool has_live_jobs(SteadyTime now) const {
    return std::ranges::any_of(jobs_, [&](const auto& entry) {
      return entry.second.stage == Job::Stage::running || now < entry.second.lease_end;
    });
  }

  /// When time alone next gives the worker something to do.
  [[nodiscard]] SteadyTime next_round(SteadyTime now) const {
    SteadyTime next =
        later(now, std::chrono::ceil<Milliseconds>(age(clock.at(now), agenda.next_review())));
    if (!ready_.empty()) next = lesser(next, last_progress_ + patience);
    if (!agenda.first(Readiness::probe, 1).empty()) {
      const SteadyTime probe = crew_.next_probe(!agenda.first(Readiness::ready, 1).empty(), now);
      if (probe > now) next = lesser(next, probe);
    }
    for (const auto& [ticket, job] : jobs_) {
      if (!job.leased) continue;
      next = lesser(next, renewal_of(job));
      if (job.stage == Job::Stage::running && !job.told_to_stop) {
        next = lesser(next, later(job.started, options_.time_limit));
      }
    }
    return next;
  }

  [[nodiscard]] bool has_idle_thread() const noexcept {
    return std::cmp_less(ready_.size(), crew_.idle());
  }

 private:
  static constexpr Milliseconds patience{50};

  [[nodiscard]] SteadyTime renewal_of(const Job& job) const {
    return job.lease_end - options_.lease * 2 / 3;
  }

  /// A handler that has run for longer than a lease may never return, so nothing waits for it.
  [[nodiscard]] bool is_recent(const Job& job, SteadyTime now) const {
    return !job.has_run_for(options_.lease, now);
  }

  /// Lets the running calls end, so that a suspect can run alone. Returns whether they have.
  bool make_way(SteadyTime now) {
    if (!making_way_since_) making_way_since_ = now;
    return std::ranges::none_of(jobs_,
                                [&](const auto& entry) { return is_recent(entry.second, now); });
  }

  /// Claims a page of the calls that have been held past the limit. `Call` then parks each.
  std::vector<store::Pick> plan_sweep(TimePoint time) {
    const std::string& line = *outlasted_.begin();
    Target& target = agenda.target(gate_of(line));
    const Milliseconds limit = protocol_of(*target.gate).hold_limit();
    std::vector<store::Pick> picks{{.line = line, .limit = 256, .queued_by = time - limit}};
    if (!target.outlook(0, time).past_limit) picks[0].queued_by = TimePoint{};
    agenda.review(target, time);
    return picks;
  }

  Job& add_job(store::Row&& row, SteadyTime asked, TimePoint time) {
    Target& target = agenda.target(gate_of(row.line));
    row.claimed_at = time;
    History history = decode(row.history);
    CallTerms terms = terms_of(row.call);
    terms.repair = options_.repair != nullptr;
    terms.timeout = options_.timeout + clock.hidden_age(history.attempts.key_first_used);
    terms.gate = target.gate ? &*target.gate : nullptr;
    const bool batched = lanes[lane_index(row.line)].batched;
    Job& job = jobs_
                   .try_emplace(++tickets_, std::move(row), std::move(history), terms, decider_,
                                target, time)
                   .first->second;
    job.ticket = tickets_;
    job.probe = std::get<0>(target.place) == Readiness::probe;
    job.lease_end = asked + options_.lease;
    ++target.in_hand;
    // A call that was claimed for a free thread goes before those that were claimed ahead.
    ready_.insert(
        batched ? ready_.end()
                : std::ranges::find_if(
                      ready_,
                      [](const Job* other) { return lanes[lane_index(other->row.line)].batched; }),
        &job);
    return job;
  }

  void end(Job& job, store::Change change) {
    job.stage = Job::Stage::ended;
    job.change = std::move(change);
    ended_.push_back(&job);
  }

  const WorkerOptions& options_;
  const AnyDecider& decider_;
  Crew crew_;
  std::int64_t tickets_ = 0;
  std::map<std::int64_t, Job> jobs_;
  std::deque<Job*> ready_;
  SteadyTime last_progress_;
  std::deque<Job*> ended_;
  std::vector<store::Change> changes_;  // of the first ended jobs
  const Job* suspect_ = nullptr;
  std::optional<SteadyTime> making_way_since_;
  std::vector<store::Pick> resumed_;
  std::set<std::string> outlasted_;  // lines that may hold calls past the hold's limit
};

}  // namespace deadletter::detail
