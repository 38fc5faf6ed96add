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

  std::size_t insert(std::span<const dl::store::NewRow> rows) override { return up().insert(rows); }
  std::vector<dl::store::Row> claim(std::span<const dl::store::Pick> picks,
                                    dl::Milliseconds lease) override {
    return reply(up().claim(picks, lease));
  }
  std::vector<bool> renew(std::span<const dl::store::Ref> rows, dl::Milliseconds lease) override {
    return up().renew(rows, lease);
  }
  std::vector<bool> write(std::span<const dl::store::Change> changes) override {
    return reply(up().write(changes));
  }
  std::vector<bool> erase(std::span<const dl::store::Ref> rows) override {
    return up().erase(rows);
  }
  std::vector<dl::Alert> claim_alerts(bool urgent, std::size_t limit,
                                      dl::Milliseconds lease) override {
    return up().claim_alerts(urgent, limit, lease);
  }
  void settle_alerts(std::span<const dl::Alert> alerts, std::size_t delivered) override {
    up().settle_alerts(alerts, delivered);
  }
  void announce(std::span<const dl::Alert> alerts) override { up().announce(alerts); }
  std::vector<dl::Hold> holds() override { return up().holds(); }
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
