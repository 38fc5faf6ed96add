#pragma once

// Real workers and a real store, on a virtual clock.

#include <deadletter/store/sqlite.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace simulate {

namespace dl = deadletter;
using Time = dl::Milliseconds;  // since the start

inline constexpr dl::TimePoint START{std::chrono::years{56}};

/// What happens, in order of time and then of scheduling.
class Events {
 public:
  [[nodiscard]] Time now() const { return now_; }
  void at(Time time, std::function<void()> event) {
    events_.emplace(std::max(time, now_), std::move(event));
  }

  /// Until nothing is left to happen by `limit`, or `done` says so.
  void run(Time limit, const std::function<bool()>& done) {
    while (!events_.empty() && events_.begin()->first <= limit && !done()) {
      const auto next = events_.extract(events_.begin());
      now_ = next.key();
      next.mapped()();
    }
  }

 private:
  Time now_{};
  std::multimap<Time, std::function<void()>> events_;
};

/// A tool's answer to a request, and how long it takes to come.
struct Reply {
  dl::Outcome outcome = dl::Outcome::success();
  Time latency{100};
  dl::Headers headers{};
};

/// Workers that share one store. Each is the library's own Dispatcher.
class Fleet : public Events {
 public:
  /// Is called as each request is sent, with the number of the worker that sends it.
  using Service = std::function<Reply(const dl::Delivery&, std::size_t worker)>;

  /// How far the store's clock has been stepped.
  Time clock_offset{};
  dl::SqliteStore store{":memory:", {.clock = [this] { return START + now() + clock_offset; }}};
  /// What the workers use. A test can put a faulty store in front of the real one.
  dl::Store* front = &store;
  Service service;
  dl::RetryDecider<> decider;
  dl::WorkerOptions options;

  Fleet(std::size_t size, dl::Seed seed)
      : decider(seed), seeds_(seed.value << 16U), workers_(size) {}

  [[nodiscard]] std::size_t size() const { return workers_.size(); }

  /// Starts a worker, in place of any that had its number.
  void start(std::size_t number) {
    Worker& worker = workers_[number];
    worker.next_step.reset();
    const dl::Seed seed{++seeds_};
    worker.dispatcher = std::make_shared<dl::Dispatcher>(
        *front, dl::RetryDecider{decider.policy(), decider.backoff(), seed}, options,
        [this] { return dl::SteadyTime{std::chrono::hours{1} + now()}; }, seed);
    wake(number, now());
  }
  void start() {
    for (std::size_t number = 0; number < size(); ++number) start(number);
  }

  /// As SIGKILL would: what it holds is neither finished nor given back.
  void kill(std::size_t number) { workers_[number].dispatcher.reset(); }
  [[nodiscard]] dl::Dispatcher* dispatcher(std::size_t number) {
    return workers_[number].dispatcher.get();
  }

  /// Call it after changing the store. Workers notice at once, a different one first each time.
  void changed() {
    ++first_;
    for (std::size_t i = 0; i < size(); ++i) wake((first_ + i) % size(), now());
  }

 private:
  struct Worker {
    std::shared_ptr<dl::Dispatcher> dispatcher;
    std::optional<Time> next_step;
  };

  void wake(std::size_t number, Time time) {
    std::optional<Time>& next = workers_[number].next_step;
    if (next && *next <= time) return;
    next = time;
    at(time, [this, number, time] {
      if (workers_[number].next_step == time) step(number);
    });
  }

  void step(std::size_t number) {
    Worker& worker = workers_[number];
    worker.next_step.reset();
    if (!worker.dispatcher) return;
    const dl::Dispatcher::Round round = worker.dispatcher->step();
    const auto next = std::min(round.next, dl::SteadyTime{std::chrono::years{100}});
    wake(number,
         std::max(now(), std::chrono::ceil<Time>(next.time_since_epoch()) - std::chrono::hours{1}));
    if (round.ready > 0) tell_others(number);  // of the leases
    start_calls(number);
  }

  void start_calls(std::size_t number) {
    const std::weak_ptr<dl::Dispatcher> alive = workers_[number].dispatcher;
    while (const auto dispatcher = alive.lock()) {
      const std::optional<dl::Delivery> call = dispatcher->start();
      if (!call) return dispatcher->has_news() ? wake(number, now()) : void();
      Reply reply = service(*call, number);
      call->report_headers(std::move(reply.headers));
      at(now() + reply.latency,
         [this, number, alive, call = *call, outcome = std::move(reply.outcome)] {
           if (alive.expired()) return;
           alive.lock()->finish(call, outcome);
           tell_others(number);
           start_calls(number);
         });
    }
  }

  /// A worker notices what another has done when it next polls.
  void tell_others(std::size_t number) {
    for (std::size_t i = 1; i < size(); ++i) wake((number + i) % size(), now() + Time{200});
  }

  std::uint64_t seeds_;
  std::vector<Worker> workers_;
  std::size_t first_ = 0;
};

}  // namespace simulate
