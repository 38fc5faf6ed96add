#pragma once

#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/detail/worker/dispatcher.hpp>
#include <deadletter/loop/timer.hpp>
#include <deadletter/queue/inbox.hpp>
#include <deadletter/queue/store.hpp>
#include <deadletter/queue/worker_options.hpp>

#include <chrono>
#include <exception>
#include <stop_token>
#include <thread>
#include <utility>

namespace deadletter {

/// Runs queued calls through a handler, and records what happens to each. Any number of workers may
/// share a store, which must outlive them. Run a worker on one thread at a time.
class Worker {
 public:
  Worker(Store& store, Handler handler, WorkerOptions options = {})
      : Worker(store, std::move(handler), RetryDecider{}, std::move(options)) {}

  template <Decider D>
  Worker(Store& store, Handler handler, D decider, WorkerOptions options = {})
      : options_(std::move(options)),
        runner_{&store,
                std::move(handler),
                {[decider = std::move(decider)](const FailureRecord<Error>& record) {
                  return decider.decide(record);
                }},
                options_.repair,
                options_.timeout},
        gates_(options_.gate) {
    using detail::require;
    require(runner_.handler != nullptr, "worker: a handler is needed");
    require(options_.threads >= 1 && options_.threads <= 4096,
            "worker: threads must be from 1 to 4096");
    require(options_.lease >= Milliseconds{50} && options_.lease <= std::chrono::hours{24},
            "worker: lease must be from 50 ms to 24 h");
    require(options_.keep_done.count() >= 0, "worker: keep_done must not be negative");
    if (options_.gate) detail::validate(*options_.gate);
  }

  /// Runs until asked to stop. It then lets running handlers finish, and records their outcomes.
  /// It rides out a locked or unreachable store, and throws StoreError on a full or damaged one.
  void run(const std::stop_token& stop) { run(stop, false); }

  /// Also returns once nothing is queued or running, and no alert waits for `on_alert`. A call that
  /// is backing off or held is still queued.
  void run_until_idle(const std::stop_token& stop = {}) { run(stop, true); }

 private:
  static constexpr Milliseconds alert_poll_interval{200};
  static constexpr Milliseconds alert_retry_pause = std::chrono::seconds{1};

  void run(const std::stop_token& stop, bool until_idle) {
    Store& store = *runner_.store;
    detail::Dispatcher dispatcher{store, runner_, options_, gates_};
    const std::jthread watcher{
        [&](const std::stop_token& done) { store.watch(done, [&] { dispatcher.wake(); }); }};
    const std::jthread messenger{[this](const std::stop_token& done) {
      while (options_.on_alert && !done.stop_requested()) {
        SteadyTimer::sleep(deliver_alerts(done) ? alert_poll_interval : alert_retry_pause, done);
      }
    }};
    dispatcher.run(stop, until_idle);
  }

  /// Returns whether all went well.
  [[nodiscard]] bool deliver_alerts(const std::stop_token& stop) const try {
    bool delivered = true;
    const auto sink = [&](const Alert& alert) {
      return delivered = !stop.stop_requested() && options_.on_alert(alert);
    };
    Inbox{*runner_.store}.deliver_alerts(sink, options_.lease);
    return delivered;
  } catch (const std::exception& error) {
    if (options_.on_trouble) options_.on_trouble(scrub(error.what()));
    return false;
  }

  WorkerOptions options_;
  detail::Runner runner_;
  detail::Gates gates_;
};

}  // namespace deadletter
