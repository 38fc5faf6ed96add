#pragma once

#include <deadletter/loop/timer.hpp>
#include <deadletter/queue/dispatcher.hpp>
#include <deadletter/queue/inbox.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

namespace deadletter {

namespace detail {

/// Lets threads sleep until they are wanted. A ring is kept until someone hears it.
class Bell {
 public:
  void ring(std::size_t sleepers = 1) {
    const std::lock_guard lock{mutex_};
    for (; rings_ < sleepers; ++rings_) rung_.notify_one();
  }

  void wait(SteadyTime until, const std::stop_token& stop = {}) {
    std::unique_lock lock{mutex_};
    if (rung_.wait_until(lock, stop, until, [&] { return rings_ > 0; })) --rings_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any rung_;
  std::size_t rings_ = 0;
};

}  // namespace detail

/// Runs queued calls through a handler, and records what happens to each. Any number of workers may
/// share a store, which must outlive them. Run a worker on one thread at a time.
class Worker {
 public:
  Worker(Store& store, Handler handler, WorkerOptions options = {})
      : Worker(store, std::move(handler), RetryDecider{}, std::move(options)) {}

  template <Decider D>
  Worker(Store& store, Handler handler, D decider, WorkerOptions options = {})
      : store_(&store),
        handler_(std::move(handler)),
        dispatcher_(std::make_unique<Dispatcher>(store, std::move(decider), std::move(options))) {
    detail::require(handler_ != nullptr, "worker: a handler is needed");
  }

  /// Runs until asked to stop. It then lets running handlers finish, and records their outcomes.
  /// It rides out a locked or unreachable store, and throws StoreError on a full or damaged one.
  void run(const std::stop_token& stop) { run(stop, false); }

  /// Also returns once nothing is queued or running, and no alert waits for `on_alert`. A call that
  /// is backing off, held or paused is still queued.
  void run_until_idle(const std::stop_token& stop = {}) { run(stop, true); }

 private:
  /// How soon it notices what no store announces, such as another worker's retry falling due.
  static constexpr Milliseconds poll_interval{200};

  void run(const std::stop_token& stop, bool until_idle) {
    const WorkerOptions& options = dispatcher_->options();
    detail::Bell news;
    detail::Bell work;
    std::atomic<SteadyTime> next_refused{};
    const std::stop_callback ring_on_stop{stop, [&] { news.ring(); }};
    std::vector<std::jthread> threads;
    const auto repeat = [&](const char* what, auto chore) {
      threads.emplace_back([&options, what, chore](const std::stop_token& done) {
        while (!done.stop_requested()) {
          Milliseconds pause = std::chrono::seconds{1};
          try {
            pause = chore(done);
          } catch (...) {
            detail::report_exception(options, what);
          }
          SteadyTimer::sleep(pause, done);
        }
      });
    };
    repeat("watching the store", [&](const std::stop_token& done) {
      return store_->watch(done, [&] { news.ring(); }), poll_interval;
    });
    if (options.on_alert) {
      repeat("delivering alerts",
             [&](const std::stop_token& done) { return deliver_alerts(done, next_refused); });
    }
    if (options.health_check && options.gate) {
      repeat("health_check", [&](const std::stop_token&) {
        return dispatcher_->check_health(), news.ring(), options.gate->probe_interval;
      });
    }
    for (int i = 0; i < options.threads; ++i) {
      threads.emplace_back([&](const std::stop_token& done) { serve(stop, done, work, news); });
    }

    while (true) {
      const bool stopping = stop.stop_requested();
      const Dispatcher::Round round = dispatcher_->step(stopping);
      if (round.idle &&
          (stopping || (until_idle && is_finished(next_refused.load() != SteadyTime{})))) {
        return;
      }
      work.ring(detail::lesser(round.ready, static_cast<std::size_t>(options.threads)));
      news.wait(detail::lesser(round.next, std::chrono::steady_clock::now() + poll_interval));
    }
  }

  void serve(const std::stop_token& stop, const std::stop_token& done, detail::Bell& work,
             detail::Bell& news) {
    while (!done.stop_requested()) {
      if (const std::optional<Delivery> call =
              stop.stop_requested() ? std::nullopt : dispatcher_->start()) {
        dispatcher_->finish(*call, handle(*call));
        continue;
      }
      if (dispatcher_->has_news()) news.ring();
      work.wait((SteadyTime::max)(), done);
    }
  }

  [[nodiscard]] Outcome handle(const Delivery& call) const try {
    return handler_(call);
  } catch (...) {
    return detail::error_of({std::current_exception()});
  }

  /// Returns how long to pause. Alerts that were refused for good are offered again when the worker
  /// starts, and then at `next_refused`, in case the receiver has been mended.
  [[nodiscard]] Milliseconds deliver_alerts(const std::stop_token& stop,
                                            std::atomic<SteadyTime>& next_refused) const {
    const WorkerOptions& options = dispatcher_->options();
    bool waits = false;
    const auto sink = [&](const Alert& alert) {
      const Receipt receipt = stop.stop_requested() ? false : options.on_alert(alert);
      waits = waits || !(receipt.taken || receipt.refused_for_good);
      return receipt;
    };
    const SteadyTime now = std::chrono::steady_clock::now();
    const bool with_refused = now >= next_refused.load();
    detail::Courier{*store_, sink, options.lease}.deliver(with_refused);
    if (with_refused) next_refused = now + std::chrono::minutes{5};
    return waits ? std::chrono::seconds{1} : poll_interval;
  }

  /// A hold must not outlive its calls, and its end is an alert too.
  [[nodiscard]] bool is_finished(bool offered_refused) const try {
    dispatcher_->end_holds();
    return !dispatcher_->options().on_alert ||
           (offered_refused && !store_->survey("", 1).has_alerts);
  } catch (const StoreError& error) {
    if (!error.temporary()) throw;
    return false;
  }

  Store* store_;
  Handler handler_;
  std::unique_ptr<Dispatcher> dispatcher_;
};

}  // namespace deadletter
