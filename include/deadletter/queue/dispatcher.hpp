#pragma once

#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/detail/worker/scheduler.hpp>
#include <deadletter/queue/call_record.hpp>
#include <deadletter/queue/store.hpp>
#include <deadletter/queue/worker_options.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace deadletter {

/// A worker without threads or a clock of its own, for an event loop or a simulation. `Worker` is
/// this with both. Call `step` when it asks, and after an enqueue or a `finish`; then call `start`
/// until it has nothing. One thread at a time may call `step`, and any may call the rest.
class Dispatcher {
 public:
  struct Round {
    /// When to step again. Only a step notices what other processes do, so step sooner to see that.
    SteadyTime next{};
    /// How many calls wait for `start`.
    std::size_t ready = 0;
    /// Nothing is queued or running, or when stopping, nothing is left to record.
    bool idle = false;
  };

  template <Decider D>
  Dispatcher(Store& store, D decider, WorkerOptions options,
             std::function<SteadyTime()> clock = std::chrono::steady_clock::now,
             Seed seed = {static_cast<std::uint64_t>(
                 std::chrono::steady_clock::now().time_since_epoch().count())})
      : store_(store),
        options_(std::move(options)),
        decider_{[this, own = std::move(decider), seed](const FailureRecord<Error>& record) {
          try {
            return own.decide(record);
          } catch (...) {
            detail::report_exception(options_, "the decider");
            return RetryDecider{seed}.decide(record);
          }
        }},
        now_(std::move(clock)),
        logic_(options_, decider_, seed),
        id_(static_cast<std::int64_t>(seed.value)) {
    detail::validate(options_);
  }

  [[nodiscard]] const WorkerOptions& options() const noexcept { return options_; }

  /// One round with the store: writes outcomes, renews leases and, unless `stopping`, claims calls.
  /// It rides out a locked or unreachable store, and throws StoreError on a full or damaged one.
  Round step(bool stopping = false) {
    std::unique_lock lock{mutex_};
    try {
      write(lock, stopping);
      renew(lock);
      Round round = stopping ? Round{(SteadyTime::max)(), 0, !logic_.has_jobs()} : take_work(lock);
      announce(lock);
      round.next =
          logic_.has_news() ? now_() : detail::lesser(round.next, logic_.next_round(now_()));
      round.ready = logic_.ready();
      return round;
    } catch (const StoreError& error) {
      if (!error.temporary()) throw;
      detail::report(options_, error.what());

      // When the store returns, other live workers need a moment to renew their leases.
      next_reap_ = now_() + detail::lesser(options_.lease / 3, std::chrono::seconds{2});
      return {now_() + Milliseconds{200}, logic_.ready(),
              stopping && !logic_.has_live_jobs(now_())};
    }
  }

  /// An attempt to make now, if one may start. Each must be given to `finish`.
  [[nodiscard]] std::optional<Delivery> start() {
    const std::lock_guard lock{mutex_};
    detail::Job* const job = logic_.start(now_());
    if (job == nullptr) return std::nullopt;
    const ToolCall& call = job->row.call;
    return Delivery{call.task_id,
                    call.tool,
                    call.arguments,
                    call.idempotency_key,
                    job->call.attempts().count + 1,
                    call.deadline,
                    [job] { return job->told_to_stop.load(); },
                    call.traceparent,
                    &job->reported,
                    job->ticket};
  }

  void finish(const Delivery& delivery, Outcome outcome) {
    std::unique_lock lock{mutex_};
    detail::Job& job = logic_.job(delivery.ticket);
    const TimePoint ended = time();
    lock.unlock();
    if (outcome) job.call.succeeded(job.reported, ended);
    store::Change change = outcome ? detail::finished(job.row, std::move(*outcome), ended)
                                   : after_failure(job, std::move(outcome.error()), ended);
    lock.lock();
    logic_.finish(job, std::move(change), now_());
  }

  /// Whether an outcome waits for the next `step`.
  [[nodiscard]] bool has_news() {
    const std::lock_guard lock{mutex_};
    return logic_.has_news();
  }

  /// Asks `WorkerOptions::health_check` about each gate key that is held.
  void check_health() {
    std::unique_lock lock{mutex_};
    std::vector<std::string> held;
    logic_.agenda.review_each({}, [&](const detail::Target& target) {
      if (target.hold_announced) held.push_back(target.key);
      return false;
    });
    for (const std::string& key : held) {
      const bool healthy = unlocked(lock, [&] { return options_.health_check(key); });
      detail::Target& target = logic_.agenda.target(key);
      target.gate->report_health(healthy, time());
      logic_.agenda.review(target, time());
    }
  }

  /// Ends every hold, for a worker that is about to leave an idle store.
  void end_holds() {
    std::unique_lock lock{mutex_};
    logic_.agenda.end_holds(time());
    announce(lock);
  }

 private:
  using Lock = std::unique_lock<std::mutex>;
  static constexpr std::size_t rows_per_page = 512;
  static constexpr std::size_t lines_per_page = 64;

  /// Handlers start and finish while the store works.
  template <std::invocable Work>
  static std::invoke_result_t<Work> unlocked(Lock& lock, Work work) {
    lock.unlock();
    const std::unique_ptr<Lock, void (*)(Lock*)> relock{&lock, [](Lock* own) { own->lock(); }};
    return work();
  }

  /// By the store's clock.
  [[nodiscard]] TimePoint time() const { return logic_.clock.at(now_()); }

  /// A change that the fence refuses belongs to a call that is no longer ours.
  void record(Lock& lock, std::span<const store::Change> changes) {
    unlocked(lock, [&] {
      const std::vector<bool> written = store_.write(changes);
      for (std::size_t i = 0; i < changes.size(); ++i) {
        if (written[i] && changes[i].alert) tell(*changes[i].alert);
      }
    });
  }

  void tell(const Alert& alert) const {
    detail::notify(options_, "on_event", options_.on_event, alert);
  }

  void write(Lock& lock, bool stopping) {
    record(lock, logic_.changes(stopping, now_()));
    logic_.written(now_());
  }

  void renew(Lock& lock) {
    const SteadyTime asked = now_();
    const std::vector<detail::Job*> jobs = logic_.ageing(asked);
    std::vector<store::Ref> refs;
    refs.reserve(jobs.size());
    for (const detail::Job* job : jobs) refs.push_back(job->row.ref);
    const std::vector<bool> renewed =
        unlocked(lock, [&] { return store_.renew(refs, options_.lease); });
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      detail::Job& job = *jobs[i];
      if (renewed[i]) job.lease_end = asked + options_.lease;
      if (renewed[i] && !logic_.is_stuck(job, asked)) continue;
      if (renewed[i]) record(lock, std::array{detail::lapsed(job.row, true, time())});
      job.leased = false;
      job.told_to_stop = true;
    }
  }

  void announce(Lock& lock) {
    std::vector<Alert>& alerts = logic_.agenda.alerts;
    if (alerts.empty()) return;
    const std::vector<Alert> batch = alerts;
    unlocked(lock, [&] {
      store_.announce(batch);
      for (const Alert& alert : batch) tell(alert);
    });
    alerts.erase(alerts.begin(), alerts.begin() + std::ssize(batch));
  }

  Round take_work(Lock& lock) {
    Round round = survey(lock);
    // When the last pause ends, one more survey is needed to find the calls that it set aside.
    const bool had_pauses = logic_.agenda.has_pauses();
    share_brakes(lock);
    if (had_pauses || logic_.agenda.has_pauses()) {
      round.next = detail::lesser(round.next, next_brakes_);
    }
    if (const std::vector<store::Pick> picks = logic_.take_resumed(); !picks.empty()) {
      unlocked(lock, [&] { store_.claim(picks, options_.lease); });  // which moves them back
      round.next = detail::lesser(round.next, now_() + Milliseconds{2});
    }
    const SteadyTime asked = now_();
    if (const std::vector<store::Pick> picks = logic_.plan(asked); !picks.empty()) {
      std::vector<store::Row> rows =
          unlocked(lock, [&] { return store_.claim(picks, options_.lease); });
      // Another worker may hold the rows that the survey saw, so an empty claim is not hurried.
      const Milliseconds pause{rows.empty() ? 2 : 0};
      logic_.claimed(picks, std::move(rows), asked, now_());
      if (logic_.has_idle_thread()) round.next = detail::lesser(round.next, now_() + pause);
    }
    if (now_() >= next_prune_ && unlocked(lock, [&, now = time()] { return prune(now); })) {
      round.next = now_();
    }
    return round;
  }

  /// Follows the holds and pauses in the store, and puts this worker's paces there for people to
  /// see.
  void share_brakes(Lock& lock) {
    if (now_() < next_brakes_) return;
    const Brakes brakes = unlocked(lock, [&] { return store_.brakes(); });
    logic_.agenda.follow(brakes, time());
    // Many take long to read.
    next_brakes_ = now_() + Milliseconds{1000 + brakes.holds.size() + brakes.pauses.size() +
                                         brakes.paces.size()};
    if (now_() < next_paces_) return;
    const std::vector<Pace> paces = logic_.agenda.paces(time());
    unlocked(lock, [&] { store_.report_paces(id_, paces, std::chrono::seconds{30}); });
    next_paces_ = now_() + std::chrono::seconds{paces.empty() ? 1 : 10};
  }

  /// Reads the fronts of a page of lines, and records lapsed leases. With many pages it reads one
  /// every few milliseconds, so that thousands of waiting keys do not slow the rest.
  Round survey(Lock& lock) {
    if (now_() < next_survey_) return {next_survey_};
    const store::Survey found =
        unlocked(lock, [&] { return store_.survey(page_start_, lines_per_page); });
    logic_.surveyed(found, now_());
    const bool whole = page_start_.empty() && found.heads.size() < lines_per_page;
    page_start_ = found.heads.size() < lines_per_page ? "" : found.heads.back().line;
    Round round{
        .next = (SteadyTime::max)(),
        .idle = whole && found.heads.empty() && !found.first_lease_end && !logic_.has_jobs()};
    if (!whole) round.next = next_survey_ = now_() + Milliseconds{10};
    if (!found.first_lease_end) return round;

    const SteadyTime lapse =
        detail::greater(now_() + detail::to_ms(*found.first_lease_end - found.now), next_reap_);
    if (lapse <= now_()) {
      const std::vector<store::Row> rows = unlocked(lock, [&] {
        return store_.read({.state = State::running, .lease_lapsed = true, .limit = rows_per_page});
      });
      record(lock, logic_.reap(rows, now_()));
    }
    round.next = detail::lesser(round.next, lapse);
    return round;
  }

  /// Deletes a page of the calls that ended long ago. Returns whether there may be more.
  bool prune(TimePoint now) {
    std::vector<store::Change> gone;
    for (const State state : {State::done, State::discarded}) {
      if (options_.keep_done >= detail::to_ms(now.time_since_epoch())) break;
      for (const store::Row& row : store_.read(
               {.state = state, .due_by = now - options_.keep_done, .limit = rows_per_page})) {
        gone.push_back({.ref = row.ref, .state = state, .erase = true});
      }
    }
    store_.write(gone);
    if (gone.size() < rows_per_page) next_prune_ = now_() + std::chrono::minutes{1};
    return gone.size() >= rows_per_page;
  }

  store::Change after_failure(detail::Job& job, Error error, TimePoint now) {
    const std::optional<TimePoint> key_first_used = job.call.attempts().key_first_used;
    Decision decision = job.call.failed(std::move(error), now);
    History& history = job.take_history();
    std::optional<store::Change> change =
        decision.reason == Reason::repair ? repair(job, now) : std::nullopt;
    if (decision.reason == Reason::repair && !change) {
      history.attempts.key_first_used = key_first_used;
      decision = history.attempts.give_up(Reason::permanent_error);
    }
    detail::notify(options_, "on_failure", options_.on_failure, job.row.call, history.attempts,
                   decision);
    if (change) return std::move(*change);
    if (decision.action == Action::dead_letter) {
      return detail::parked(job.row, history, decision, now);
    }
    return detail::requeued(job.row, history, detail::later(now, decision.delay));
  }

  /// Nothing if no new arguments are to be had.
  std::optional<store::Change> repair(detail::Job& job, TimePoint now) try {
    const ToolCall whole = detail::find_record(store_, job.row.call.task_id, true).value().call;
    std::optional<std::string> arguments = options_.repair(whole, job.history.last_error());
    return arguments ? detail::repaired(job.row, job.history, std::move(*arguments), now)
                     : std::nullopt;
  } catch (...) {
    job.history.attempts.errors.back().error += "; " + detail::report_exception(options_, "repair");
    return std::nullopt;
  }

  Store& store_;
  WorkerOptions options_;
  detail::AnyDecider decider_;
  std::function<SteadyTime()> now_;
  std::mutex mutex_;
  detail::Scheduler logic_;
  std::int64_t id_;

  // Only `step` uses these.
  std::string page_start_;
  SteadyTime next_survey_;
  SteadyTime next_brakes_;
  SteadyTime next_paces_;
  SteadyTime next_reap_;
  SteadyTime next_prune_;
};

}  // namespace deadletter
