#pragma once

#include <deadletter/queue/store.hpp>

namespace dl = deadletter;

/// Stands in front of a real store, and fails as a connection to it can.
class FaultyStore final : public dl::Store {
 public:
  explicit FaultyStore(dl::Store& real) : real_(real) {}

  bool away = false;
  /// The next claim or write is carried out, and its reply is lost.
  bool loses_reply = false;
  bool watch_throws = false;
  std::function<void()> before_write = [] {};

  std::size_t insert(std::span<const dl::store::NewRow> rows,
                     const dl::store::MoreRows& more) override {
    return up().insert(rows, more);
  }
  std::vector<dl::store::Row> claim(std::span<const dl::store::Pick> picks,
                                    dl::Milliseconds lease) override {
    return reply(up().claim(picks, lease));
  }
  std::vector<bool> renew(std::span<const dl::store::Ref> rows, dl::Milliseconds lease) override {
    return up().renew(rows, lease);
  }
  std::vector<bool> write(std::span<const dl::store::Change> changes) override {
    before_write();
    return reply(up().write(changes));
  }
  std::vector<dl::Alert> claim_alerts(dl::store::AlertLane lane, std::size_t limit,
                                      dl::Milliseconds lease) override {
    return up().claim_alerts(lane, limit, lease);
  }
  void settle_alerts(std::span<const dl::Alert> alerts,
                     std::span<const dl::Receipt> receipts) override {
    up().settle_alerts(alerts, receipts);
  }
  std::size_t announce(std::span<const dl::Alert> alerts) override { return up().announce(alerts); }
  bool set_paused(std::string_view key, bool paused) override {
    return up().set_paused(key, paused);
  }
  void report_paces(std::int64_t worker, std::span<const dl::Pace> paces,
                    dl::Milliseconds lifetime) override {
    up().report_paces(worker, paces, lifetime);
  }
  dl::Brakes brakes() override { return up().brakes(); }
  std::vector<dl::ToolCount> tools() override { return up().tools(); }
  dl::TimePoint now() override { return up().now(); }
  std::vector<dl::store::Row> read(const dl::store::Query& query) override {
    return up().read(query);
  }
  dl::store::Survey survey(std::string_view after, std::size_t lines) override {
    return up().survey(after, lines);
  }
  dl::Stats stats() override { return up().stats(); }
  std::vector<dl::ShapeCount> shapes() override { return up().shapes(); }
  void watch(const std::stop_token& stop, const std::function<void()>& wake) override {
    if (watch_throws) throw std::runtime_error{"cannot watch"};
    real_.watch(stop, wake);
  }

 private:
  dl::Store& up() {
    if (away) throw dl::StoreError{"the store is away", true};
    return real_;
  }

  template <class T>
  std::vector<T> reply(std::vector<T> result) {
    if (result.empty() || !std::exchange(loses_reply, false)) return result;
    throw dl::StoreError{"the reply was lost", true};
  }

  dl::Store& real_;
};
