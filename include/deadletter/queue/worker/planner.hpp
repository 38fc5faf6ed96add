#pragma once

#include <deadletter/decision/random.hpp>
#include <deadletter/queue/line.hpp>
#include <deadletter/queue/store.hpp>
#include <deadletter/queue/worker/gates.hpp>
#include <deadletter/queue/worker/pool.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter::detail {

struct Plan {
  std::vector<store::Pick> picks{};
  /// Calls that have been held past the limit.
  std::vector<store::Pick> outlasted{};
  /// When a call or a probe next falls due.
  SteadyTime next_chance = (SteadyTime::max)();
};

/// Chooses what to claim. Lines take turns, so one tool's backlog does not starve another's.
class Planner {
 public:
  /// `empty` says that the worker holds no call at all.
  Plan plan(const store::Survey& survey, const Gates& gates, Pool::Room room, bool empty,
            SteadyTime now) {
    Plan plan;
    std::vector<Candidate> candidates;
    std::map<std::string_view, std::vector<Candidate>> probes;
    for (const auto& [line, due] : survey.heads) {
      const GateOutlook gate = gates.outlook(gate_of(line), now);
      // An untried call is always due, so a clock that steps back does not strand it.
      const TimePoint due_by = is_fresh(lane_of(line)) ? (TimePoint::max)() : survey.now;
      if (gate.past_limit && now >= gate.next_probe) {
        plan.outlasted.push_back({.line = line,
                                  .limit = OUTLASTED_PER_CLAIM,
                                  .queued_by = survey.now - gates.hold_limit()});
      }
      if (due > due_by) {
        plan.next_chance = std::min(plan.next_chance, later(now, to_ms(due - survey.now)));
      } else if (gate.passes > 0) {
        candidates.push_back(
            {line, static_cast<std::size_t>(gate.passes), store::Order::oldest, due_by});
      } else if (now < gate.next_probe) {
        plan.next_chance = std::min(plan.next_chance, gate.next_probe);
      } else {
        probes[gate_of(line)].push_back(
            {line, 1, gate.probe_freshest ? store::Order::newest : store::Order::random, due_by});
      }
    }
    for (const auto& [gate, lines] : probes) candidates.push_back(choose_probe(lines, survey.now));

    const auto alone = std::ranges::find(candidates, Lane::alone,
                                         [](const Candidate& c) { return lane_of(c.line); });
    if (alone == candidates.end()) {
      share_room(candidates, room, plan);
    } else if (empty) {
      plan.picks.push_back({alone->line, 1, alone->order, alone->due_by});
    }
    return plan;
  }

 private:
  using Candidate = store::Pick;
  static constexpr std::size_t OUTLASTED_PER_CLAIM = 256;
  static constexpr std::size_t MAX_PICKS = 16;

  /// One of a gate's lines. With no untried call, the freshest is the one that has waited longest.
  [[nodiscard]] Candidate choose_probe(std::vector<Candidate> lines, TimePoint now) const {
    const bool freshest = lines[0].order == store::Order::newest;
    const bool untried = freshest || random_.draw(now) < UNTRIED_SHARE_OF_RANDOM_PROBES;
    const auto unwanted = [&](const Candidate& c) { return is_fresh(lane_of(c.line)) != untried; };
    if (!std::ranges::all_of(lines, unwanted)) std::erase_if(lines, unwanted);
    Candidate choice =
        lines[static_cast<std::size_t>(random_.draw(now) * static_cast<double>(lines.size()))];
    if (freshest && !is_fresh(lane_of(choice.line))) choice.order = store::Order::oldest;
    return choice;
  }

  void share_room(std::vector<Candidate>& candidates, Pool::Room room, Plan& plan) {
    std::ranges::sort(candidates, {}, &Candidate::line);
    std::ranges::rotate(candidates,
                        std::ranges::upper_bound(candidates, last_served_, {}, &Candidate::line));
    std::size_t total = room.idle_threads + room.ahead;
    std::size_t waiting = candidates.size();
    for (Candidate& pick : candidates) {
      const bool batched = is_batched(lane_of(pick.line));
      // With very many lines, a few take this round and the rest the next: each pick is a query.
      const std::size_t share = std::max((total + waiting - 1) / waiting, room.ahead / MAX_PICKS);
      --waiting;
      pick.limit = std::min({pick.limit, share, batched ? total : room.idle_threads});
      if (pick.limit == 0) break;
      total -= pick.limit;
      if (!batched) room.idle_threads -= pick.limit;
      last_served_ = pick.line;
      plan.picks.push_back(std::move(pick));
    }
    // Those that may not be batched go first, so each starts at once.
    std::ranges::partition(plan.picks,
                           [](const store::Pick& pick) { return !is_batched(lane_of(pick.line)); });
  }

  Random random_;
  std::string last_served_;
};

}  // namespace deadletter::detail
