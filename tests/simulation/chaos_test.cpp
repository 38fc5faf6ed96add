// Deterministic simulation. A seed makes up calls and all kinds of trouble, real workers go through
// them on a virtual clock, and the library's promises are then checked.
//
//   SIMULATION_SEEDS=5000 simulation_tests chaos      runs more seeds
//   SIMULATION_SEED=17 simulation_tests chaos         repeats one

#include "tests/simulation/setups.hpp"
#include "tests/support/faulty_store.hpp"
#include "tests/support/queue.hpp"

#include <map>
#include <set>

namespace {

class Chaos : simulate::Fleet {
 public:
  explicit Chaos(std::uint64_t seed) : Fleet{seed % 3 + 1, {seed}}, random_(seed) {
    // The policy's hours are scaled down, and so are the outages.
    decider = dl::RetryDecider{dl::AttemptAndAgeDeadLetterPolicy{5, 30min},
                               dl::ExponentialBackoff{1s, 5min}};
    options = {
        .threads = 3 + below(3), .gate = dl::GateOptions{.hold_limit = 3h}, .time_limit = 10min};
    front = &faulty_;
    service = [this](const dl::Delivery& call, std::size_t worker) { return answer(call, worker); };
    plan_trouble();
    plan_calls();
    plan_operators();
    if (seed % 4 < 2) plan_stops();
  }

  /// Runs, and checks the promises. Returns a summary, which the seed must repeat.
  std::string check() {
    start();
    run(traffic, [] { return false; });
    for (int round = 0; round < 100 && !is_idle(); ++round) {
      at(now() + 30min, [] {});
      run(now() + 30min, [] { return false; });
    }
    std::set<std::string> alerted = cancelled_;
    for (const dl::Alert& alert : take_alerts(store)) {
      if (alert.kind != dl::AlertKind::dead_letter) continue;
      alerted.insert(alert.task_id);
      INFO(fmt::to_string(alert));
      REQUIRE(had_reason(calls_.at(alert.task_id), alert));
    }
    for (const auto& [id, planned] : calls_) {
      const dl::CallRecord record = dl::Queue{store}.find(id).value();
      INFO(id << " to " << record.call.tool << " is " << to_string(record.state));
      const int effects = planned.effects;
      REQUIRE((effects <= 1 || record.call.repeat == dl::Repeat::safe));
      REQUIRE(record.state > dl::State::running);

      REQUIRE((record.state == dl::State::done ? effects > 0 : alerted.contains(id)));
      // The store may be away for a while. A claim that is lost with its worker costs a lease,
      // which a clock that is set back prolongs.
      const Time allowed = 4min + (record.history.attempts.outcome_unknown ? set_back_ : Time{});
      if (record.call.tool == "steady") REQUIRE(planned.first_sent - planned.arrives <= allowed);
    }
    return fmt::format("{} requests, {} letters, ended at {}", requests_, alerted.size(),
                       now().count());
  }

 private:
  enum class Kind : std::uint8_t { good, always_fails, refused, kills_worker, never_returns };

  struct Planned {
    dl::ToolCall call;
    Kind kind;
    Time arrives;
    Time first_sent = Time::max();
    int effects = 0;
    bool met_bad_key = false;
  };
  struct Outage {
    std::string tool;
    Time from;
    Time to;
    /// 0 is a timeout, and 429 a limit of one call in 30 s.
    int status;
  };

  static constexpr Time traffic = 3h;
  static constexpr std::array tools{"steady", "read", "pay", "mail"};

  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
  Time within(Time span) { return Time{below(static_cast<int>(span.count()))}; }
  bool is_idle() { return store.stats().queued + store.stats().running == 0; }

  void plan_trouble() {
    for (int i = below(5); i > 0; --i) {
      constexpr std::array statuses{0, 401, 429, 502, 503, 529};
      const Time from = within(1h);
      outages_.push_back(
          {tools.at(random_() % 3 + 1), from, from + within(90min), statuses.at(random_() % 6)});
    }
    for (int i = below(6); i > 0; --i) at(within(traffic), [this] { crash(random_() % size()); });
    for (int i = below(6); i > 0; --i) at(within(traffic), [this] { faulty_.loses_reply = true; });
    for (int i = below(3); i > 0; --i) {
      const Time from = within(traffic);
      at(from, [this] { faulty_.away = true; });
      at(from + within(1min), [this] { faulty_.away = false; });
    }
    // Nothing can tell a key's age once the clock has gone far back and its workers have restarted.
    const bool goes_far_back = below(4) == 0;
    key_lifetime_ = goes_far_back ? 1000h : 1h;
    for (int i = below(3); i > 0; --i) {
      const Time step = below(2) == 0 ? within(20min) : -within(goes_far_back ? 2h : 30s);
      set_back_ += std::max(-step, Time{});
      at(within(traffic), [this, step] { clock_offset += step, changed(); });
    }
  }

  void plan_calls() {
    bool has_hang = false;
    for (Time time{}; time < traffic; time += below(10) == 0 ? 0s : within(1min)) {
      const std::size_t tool = random_() % tools.size();
      dl::ToolCall call = call_named(std::to_string(calls_.size()),
                                     tool < 2    ? dl::Repeat::safe
                                     : tool == 2 ? dl::Repeat::keyed
                                                 : dl::Repeat::unsafe,
                                     tools.at(tool));
      call.key_lifetime = key_lifetime_;
      if (tool > 0 && below(20) == 0) call.deadline = simulate::START + time + within(1h);
      auto kind = tool > 0 && below(25) == 0 ? static_cast<Kind>(below(4) + 1) : Kind::good;
      if (kind == Kind::never_returns && std::exchange(has_hang, true)) kind = Kind::refused;
      calls_.emplace(call.task_id, Planned{call, kind, time});
      at(time,
         [this, id = call.task_id] { dl::Queue{store}.enqueue(calls_.at(id).call), changed(); });
    }
  }

  /// They never force, so nothing that they do may repeat an effect.
  void plan_operators() {
    for (int i = below(12); i > 0; --i) {
      at(within(traffic), [this] {
        const dl::Inbox inbox{store};
        for (const dl::CallRecord& letter : inbox.list()) {
          const Planned& planned = calls_.at(letter.call.task_id);
          const int choice = planned.kind == Kind::never_returns ? 9 : below(6);
          if (choice == 0) (void)inbox.replay(letter.call.task_id, {.late = true});
          if (choice == 1) {
            const std::string patch = fmt::format(R"({{"n":{}}})", random_());
            (void)inbox.replay(letter.call.task_id, planned.call.gate.empty()
                                                        ? dl::ReplayOptions{.patch = patch}
                                                        : dl::ReplayOptions{.new_key = true});
          }
          if (choice == 2 && inbox.discard(letter.call.task_id)) {
            dl::Queue{store}.enqueue(planned.call);
          }
        }
        changed();
      });
    }
  }

  /// Pauses, during which nothing new may start, and cancels. Most calls get a gate key of their
  /// own.
  void plan_stops() {
    for (auto& [id, planned] : calls_) {
      if (planned.call.tool != "read") planned.call.gate = "tenant's " + planned.call.tool;
    }
    for (const char* key : {"read", "pay", "mail", "tenant's mail"}) {
      const Time from = within(traffic);
      at(from, [this, key] { dl::Queue{store}.pause(key), changed(); });
      at(from + 1s, [this, key] { paused_.insert(key); });  // calls in hand have started by then
      at(from + 1s + within(30min),
         [this, key] { paused_.erase(key), dl::Queue{store}.resume(key), changed(); });
    }
    at(within(traffic), [this] {
      dl::Queue{store}.cancel_all(
          {.tool = tools.at(random_() % 3 + 1)}, false,
          [&](std::string_view id, const dl::Verdict&) { return cancelled_.emplace(id), true; });
      changed();
    });
  }

  void crash(std::size_t worker) {
    kill(worker);
    at(now() + within(5s), [this, worker] {
      if (dispatcher(worker) == nullptr) start(worker);
    });
  }

  void take_effect(Planned& planned, const dl::Delivery& call) {
    const auto [first_use, is_new] = keys_.try_emplace(call.idempotency_key, now());
    const bool known = !is_new && now() - first_use->second < key_lifetime_;
    if (!known || planned.call.repeat != dl::Repeat::keyed) ++planned.effects;
  }

  Reply answer(const dl::Delivery& call, std::size_t worker) {
    ++requests_;
    Planned& planned = calls_.at(call.task_id);
    REQUIRE_FALSE((paused_.contains(call.tool) || paused_.contains(planned.call.gate)));
    planned.first_sent = std::min(planned.first_sent, now());
    const Time latency = below(2) == 0 ? 1ms : within(2s);
    for (const Outage& outage : outages_) {
      if (outage.tool != call.tool || now() < outage.from || now() >= outage.to) continue;
      if (outage.status == 429 && limit_.take(now())) continue;
      const bool may_run = outage.status == 0 || outage.status == 502 || outage.status == 503;
      if (may_run && planned.kind == Kind::good && below(2) == 0) take_effect(planned, call);
      planned.met_bad_key = planned.met_bad_key || outage.status == 401;
      if (outage.status == 0) return {dl::TransportError{dl::Transport::timed_out}, 30s};
      return {dl::HttpError{outage.status}, latency};
    }
    if (planned.kind == Kind::refused) return {dl::HttpError{400}, latency};
    take_effect(planned, call);
    if (planned.kind == Kind::always_fails) return {dl::HttpError{500}, latency};
    if (planned.kind == Kind::kills_worker) at(now(), [this, worker] { crash(worker); });
    return {.latency = planned.kind == Kind::never_returns ? 1000h : latency + 1ms};
  }

  /// Whether a letter is one that the manual allows.
  bool had_reason(const Planned& planned, const dl::Alert& alert) const {
    const dl::Repeat repeat = planned.call.repeat;
    if (planned.kind != Kind::good) return true;
    if (alert.reason == dl::Reason::deadline) return planned.call.deadline.has_value();
    if (alert.reason == dl::Reason::permanent_error) return planned.met_bad_key;
    // A key is no longer trusted when it is nearly a lifetime old.
    const bool old = alert.time - (simulate::START + planned.arrives) > key_lifetime_ * 0.85;
    return alert.reason == dl::Reason::outcome_unknown &&
           (repeat == dl::Repeat::unsafe || (repeat == dl::Repeat::keyed && old));
  }

  std::mt19937_64 random_;
  FaultyStore faulty_{store};
  Time key_lifetime_{};
  Time set_back_{};
  std::vector<Outage> outages_;
  simulate::TokenBucket limit_{1.0 / 30, 2};
  std::map<std::string, Planned> calls_;
  std::map<std::string, Time> keys_;
  std::set<std::string> paused_;
  std::set<std::string> cancelled_;
  int requests_ = 0;
};

}  // namespace

TEST_CASE("a probe that never returns does not stop the others") {
  CHECK_FALSE(Chaos{3066}.check().empty());
}

TEST_CASE("a handler that never returns costs the fleet one thread") {
  CHECK_FALSE(Chaos{2383}.check().empty());
}

TEST_CASE("an idle worker takes up the calls of the last pause when it ends") {
  CHECK_FALSE(Chaos{1749}.check().empty());
}

TEST_CASE("chaos") {
  const std::uint64_t first = setting("SIMULATION_SEED", 1);
  const std::uint64_t count = setting("SIMULATION_SEEDS", first == 1 ? 200 : 1);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    INFO("repeat with SIMULATION_SEED=" << seed);
    const std::string summary = Chaos{seed}.check();
    if (seed == first) CHECK(Chaos{seed}.check() == summary);
  }
}
