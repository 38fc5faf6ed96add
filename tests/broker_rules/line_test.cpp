#include "examples/tools/consumer/line.hpp"

#include "tests/support/catch.hpp"

#include <map>

namespace {

/// A backlog goes through a gate, on a broker that delivers a copy only on a `tick` of its clock.
/// Returns the time taken as a share of the ideal, and the copies that were stored for each call.
std::pair<double, double> drain_at(double rate, int calls, dl::Milliseconds tick) {
  dl::OutageGate gate{{.max_rate = rate}, dl::Seed{1}};
  consumer::Line line;
  std::multimap<dl::TimePoint, dl::TimePoint> queue;  // each delivery, and the time promised
  for (int i = 0; i < calls; ++i) queue.emplace(T0, dl::TimePoint{});
  dl::TimePoint now = T0;
  double copies = 0;
  while (!queue.empty()) {
    const auto message = queue.extract(queue.begin());
    now = std::max(now, message.key()) + 2ms;
    dl::Call call{{.repeat = dl::Repeat::unsafe, .gate = &gate}};
    dl::Step step = call.next(now);
    const auto limit = now + consumer::Line::patience(gate.pace(now), message.mapped(), now);
    while (step.wait && now < limit) step = call.next(now += 1ms);
    if (!step.wait) {
      call.succeeded(now);
      continue;
    }
    const dl::TimePoint wake = now + line.delay(*step.wait, gate.pace(now), message.mapped(), now);
    queue.emplace(wake + tick - wake.time_since_epoch() % tick, wake);
    ++copies;
  }
  return {(now - T0) / 1.0s * rate / calls, copies / calls};
}

}  // namespace

TEST_CASE("a backlog behind a rate limit keeps the gate busy, with few copies") {
  const double rate = GENERATE(0.02, 0.2, 1.0, 5.0, 20.0, 100.0);
  const dl::Milliseconds tick = GENERATE(100ms, 1000ms);
  const auto [time, copies] = drain_at(rate, static_cast<int>(std::max(rate * 120, 10.0)), tick);
  CAPTURE(rate, tick.count());
  CHECK(time < 1.2);
  CHECK(copies < 15);
}

TEST_CASE("a call that is delivered early keeps its turn, and takes no other") {
  consumer::Line line;
  CHECK(line.delay(1s, 1, T0 + 5s, T0) == 5s);
  CHECK(line.delay(1s, 1, {}, T0) == 1s);
  CHECK(line.delay(1s, 1, {}, T0) == 1334ms);
}

TEST_CASE("a consumer that is behind keeps no call in hand for a slow gate") {
  CHECK(consumer::Line::patience(5, T0 - 1s, T0) == 250ms);
  CHECK(consumer::Line::patience(5, T0 - 1min, T0) == 0ms);
  CHECK(consumer::Line::patience(5, {}, T0) == 0ms);
  CHECK(consumer::Line::patience({}, T0, T0) == 0ms);
}
