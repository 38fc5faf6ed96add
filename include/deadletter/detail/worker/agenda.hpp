#pragma once

#include <deadletter/detail/queue/line.hpp>
#include <deadletter/loop/outage_gate.hpp>
#include <deadletter/queue/store.hpp>
#include <deadletter/queue/worker_options.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace deadletter::detail {

enum class Readiness : std::uint8_t { ready, probe, waiting };

/// All that a worker knows about one gate key.
struct Target {
  Target(std::string_view name, const std::optional<GateOptions>& options, Seed seed)
      : key(name), id(seed.value) {
    if (options) gate.emplace(*options, seed);
  }

  std::string key;
  std::uint64_t id;
  std::optional<OutageGate> gate;
  /// When the front of each lane falls due. Empty if the lane is thought to be empty.
  std::array<std::optional<TimePoint>, lanes.size()> fronts{};
  int in_hand = 0;
  int running = 0;
  /// Its latest attempt was answered, so it is not hanging.
  bool answers = false;
  bool hold_announced = false;
  FailedAttempt last_failure{};
  TimePoint last_wanted{};

  // Its place in the agenda, and its turns:
  std::tuple<Readiness, std::int64_t, std::uint64_t> place{};
  std::int64_t turn = 0;
  std::size_t next_lane = 0;
  bool take_newest = false;

  [[nodiscard]] Outlook outlook(std::size_t lane, TimePoint now) {
    return gate ? protocol_of(*gate).outlook(lanes[lane].stake, now) : Outlook{.room = 1 << 30};
  }
};

/// Which gate keys have a call that may start, in the order of their turns, and when the others
/// will. Its work does not grow with the number of keys that are waiting.
class Agenda {
 public:
  Agenda(const WorkerOptions& options, Seed seed) : options_(options), ids_(seed.value << 32U) {}

  /// The starts and ends of holds, for the caller to store and remove.
  std::vector<Alert> alerts;
  /// No suspect is due before this.
  TimePoint suspects_rest_until;

  Target& target(std::string_view key) {
    if (const auto found = targets_.find(key); found != targets_.end()) return found->second;
    const auto own = options_.gates.find(key);
    return targets_
        .try_emplace(std::string{key}, key,
                     own == options_.gates.end() ? options_.gate : own->second, Seed{++ids_})
        .first->second;
  }

  /// The first `count` targets that are ready in this way.
  [[nodiscard]] std::vector<Target*> first(Readiness readiness, std::size_t count) const {
    std::vector<Target*> found;
    for (auto entry = order_.lower_bound({readiness, INT64_MIN, 0});
         entry != order_.end() && std::get<0>(entry->first) == readiness && found.size() < count;
         ++entry) {
      found.push_back(entry->second);
    }
    return found;
  }

  [[nodiscard]] TimePoint next_review() const {
    const auto entry = order_.lower_bound({Readiness::waiting, INT64_MIN, 0});
    if (entry == order_.end()) return (TimePoint::max)();
    return TimePoint{TimePoint::duration{std::get<1>(entry->first)}};
  }

  void review_due(TimePoint now) {
    while (next_review() <= now) review(*first(Readiness::waiting, 1)[0], now);
  }

  /// `change` may alter a target, which is then reviewed.
  void review_each(TimePoint now, std::invocable<Target&> auto change) {
    for (auto entry = targets_.begin(); entry != targets_.end();) {
      Target& each = entry++->second;
      if (change(each)) review(each, now);
    }
  }

  /// Puts a target in its place after any change to it. One with nothing to remember is destroyed.
  void review(Target& target, TimePoint now) {
    order_.erase(target.place);
    bool wanted = target.in_hand > 0;
    for (const auto& front : target.fronts) wanted = wanted || front;
    if (wanted || target.last_wanted == TimePoint{}) target.last_wanted = now;
    const bool held = target.gate && protocol_of(*target.gate).review(wanted, now);
    if (std::exchange(target.hold_announced, held) != held) {
      alerts.push_back({.kind = held ? AlertKind::hold_started : AlertKind::hold_ended,
                        .time = now,
                        .tool = target.key,
                        .error_class = target.last_failure.error_class,
                        .error = target.last_failure.error});
    }
    if (!wanted && !held && can_forget(target, now)) {
      return void(targets_.erase(targets_.find(target.key)));
    }

    Readiness readiness = Readiness::waiting;
    TimePoint next = later(now, held ? std::chrono::seconds{10} : memory);
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      if (const TimePoint due = due_of(target, lane, now); due > now) {
        next = lesser(next, due);
      } else if (const Outlook view = target.outlook(lane, now); view.room > 0) {
        readiness = lesser(readiness, view.probe ? Readiness::probe : Readiness::ready);
      } else {
        next = lesser(next, now + (view.wait.count() > 0 ? view.wait : std::chrono::seconds{1}));
      }
    }
    const bool waits = readiness == Readiness::waiting;
    target.place = {readiness, waits ? next.time_since_epoch().count() : target.turn, target.id};
    order_.emplace(target.place, &target);
  }

  /// What to claim on a target's turn, with as large a limit as its gate allows. Lanes take turns.
  std::optional<store::Pick> choose(Target& target, TimePoint now) {
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      const std::size_t lane = (target.next_lane + i) % lanes.size();
      if (due_of(target, lane, now) > now) continue;
      const Outlook view = target.outlook(lane, now);
      if (view.room == 0) continue;
      store::Pick pick{.line = line_name(lanes[lane].letter, target.key),
                       .limit = static_cast<std::size_t>(view.room),
                       .due_by = lanes[lane].fresh ? (TimePoint::max)() : now};
      // The front of a held line may be all poison, so probes look elsewhere in it.
      if (view.held && view.room < 8 && lanes[lane].fresh) {
        target.take_newest = view.probe && !target.take_newest;
        pick.order = target.take_newest ? store::Order::newest : store::Order::shuffled;
        pick.shuffle = ++turns_;
      }
      return pick;
    }
    return std::nullopt;
  }

  void end_turn(Target& target, const store::Pick& pick, TimePoint now) {
    target.next_lane = lane_index(pick.line) + 1;
    target.turn = ++turns_;
    review(target, now);
  }

  [[nodiscard]] bool has_pauses() const noexcept { return !paused_.empty(); }
  [[nodiscard]] bool is_paused(std::string_view key) const { return paused_.contains(key); }

  /// Of the targets that have had calls lately.
  [[nodiscard]] std::vector<Pace> paces(TimePoint now) {
    std::vector<Pace> found;
    for (auto& [key, each] : targets_) {
      if (!each.gate || now - each.last_wanted > std::chrono::minutes{2}) continue;
      if (const auto pace = each.gate->pace(now)) found.push_back({key, *pace});
    }
    return found;
  }

  /// Follows the store's pauses, and its holds: this worker's before a restart, and other workers'.
  void follow(const Brakes& brakes, TimePoint now) {
    const auto was_paused = std::exchange(paused_, {});
    for (const Hold& pause : brakes.pauses) paused_.insert(pause.gate);
    if (paused_ != was_paused) review_each(now, [](Target&) { return true; });

    if (!alerts.empty()) return;  // the store is behind us
    std::map<std::string_view, TimePoint> stored;
    for (const Hold& hold : brakes.holds) stored.emplace(target(hold.gate).key, hold.since);
    review_each(now, [&](Target& each) {
      const auto found = stored.find(each.key);
      const bool held = found != stored.end();
      if (!each.gate || held == each.hold_announced) return false;
      protocol_of(*each.gate).change_hold(now, [&](Holder& hold, TimePoint at) {
        held ? hold.resume(to_ms(age(found->second, now)), at) : hold.end();
      });
      each.hold_announced = held;
      return true;
    });
  }

  void end_holds(TimePoint now) {
    review_each(now, [&](Target& each) {
      if (each.gate) {
        protocol_of(*each.gate).change_hold(now, [](Holder& hold, TimePoint) { hold.end(); });
      }
      return each.hold_announced;
    });
  }

 private:
  /// How long an idle key's health and pace are remembered.
  static constexpr Milliseconds memory = std::chrono::hours{1};

  /// A call that has never been sent is always due, so a clock that steps back cannot strand it.
  [[nodiscard]] TimePoint due_of(const Target& target, std::size_t lane, TimePoint now) const {
    if (!target.fronts[lane] || is_paused(target.key)) return (TimePoint::max)();
    if (lanes[lane].fresh) return now;
    const bool suspect = lanes[lane].letter == suspect_lane;
    return greater(*target.fronts[lane], suspect ? suspects_rest_until : now);
  }

  /// A worker may meet millions of tenants.
  bool can_forget(Target& target, TimePoint now) const {
    if (now - target.last_wanted >= memory || !target.gate) return true;
    return targets_.size() > 1024 && protocol_of(*target.gate).is_at_rest(now);
  }

  const WorkerOptions& options_;
  std::map<std::string, Target, std::less<>> targets_;
  std::map<decltype(Target::place), Target*> order_;
  std::set<std::string, std::less<>> paused_;
  std::uint64_t ids_;
  std::int64_t turns_ = 0;
};

}  // namespace deadletter::detail
