#pragma once

#include <deadletter/detail/worker/job.hpp>
#include <deadletter/detail/worker/planner.hpp>
#include <deadletter/detail/worker/runner.hpp>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <mutex>
#include <span>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

namespace deadletter::detail {

/// The threads that run handlers. It borrows each job from `submit` until `collect` returns it.
class Pool {
 public:
  /// A job that has been ready for this long without any starting goes back to the store.
  static constexpr Milliseconds PATIENCE{50};

  Pool(const Runner& runner, int threads) : runner_(runner) {
    threads_.reserve(static_cast<std::size_t>(threads));
    while (std::cmp_less(threads_.size(), threads)) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
  }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    for (std::jthread& thread : threads_) thread.request_stop();
  }

  [[nodiscard]] Room room() {
    const std::lock_guard lock{mutex_};
    // A thread is not free until its last outcome has been written.
    const std::size_t busy = running_ + finished_.size();
    if (!ready_.empty() || busy >= threads_.size()) return {};
    const double ahead = typical_time_ < QUICK
                             ? BATCH_TIME / typical_time_ * static_cast<double>(threads_.size())
                             : 0;
    return {threads_.size() - busy, static_cast<std::size_t>(std::min(ahead, MAX_BATCH))};
  }

  void submit(std::span<Job* const> jobs) {
    const std::lock_guard lock{mutex_};
    ready_.insert(ready_.end(), jobs.begin(), jobs.end());
    last_start_ = steady_now();
    for (std::size_t i = 0; i < std::min(jobs.size(), threads_.size()); ++i) has_work_.notify_one();
  }

  /// The jobs whose `change` is ready to write. Rethrows what a user's decider threw.
  [[nodiscard]] std::vector<Job*> collect(bool give_back_unstarted) {
    const std::lock_guard lock{mutex_};
    if (failure_) std::rethrow_exception(failure_);
    if (give_back_unstarted ||
        (running_ == threads_.size() && steady_now() - last_start_ >= PATIENCE)) {
      for (Job* job : std::exchange(ready_, {})) {
        job->change = given_back(job->row);
        finished_.push_back(job);
      }
    }
    return std::exchange(finished_, {});
  }

  /// Returns at `time`, on `wake`, or when a thread has finished a job and has no other.
  void wait_until(SteadyTime time) {
    std::unique_lock lock{mutex_};
    if (!ready_.empty()) time = std::min(time, steady_now() + PATIENCE);
    needs_attention_.wait_until(lock, time, [&] { return std::exchange(woken_, false); });
  }

  void wake() {
    const std::lock_guard lock{mutex_};
    woken_ = true;
    needs_attention_.notify_one();
  }

 private:
  using Seconds = std::chrono::duration<double>;
  static constexpr Seconds QUICK = Milliseconds{5};
  static constexpr Seconds BATCH_TIME = Milliseconds{20};
  static constexpr double MAX_BATCH = 512;

  void work(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    while (has_work_.wait(lock, stop, [&] { return !ready_.empty(); }) && !stop.stop_requested()) {
      Job* const job = ready_.front();
      ready_.pop_front();
      ++running_;
      const SteadyTime began = last_start_ = steady_now();
      lock.unlock();
      const std::exception_ptr failure = run(*job);
      const Seconds took = steady_now() - began;
      lock.lock();
      --running_;
      if (failure) failure_ = failure;
      finished_.push_back(job);
      if (job->admission != Admission::hold) typical_time_ += (took - typical_time_) / 8;
      if (ready_.empty()) {
        woken_ = true;
        needs_attention_.notify_one();
      }
    }
  }

  std::exception_ptr run(Job& job) const noexcept try {
    job.change = runner_(job);
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }

  const Runner& runner_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::condition_variable needs_attention_;
  bool woken_ = false;
  std::deque<Job*> ready_;
  std::vector<Job*> finished_;
  std::size_t running_ = 0;
  SteadyTime last_start_;
  Seconds typical_time_ = BATCH_TIME;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;  // last, so that they end before the rest is destroyed
};

}  // namespace deadletter::detail
