#pragma once

#include <deadletter/decision/seed.hpp>
#include <deadletter/detail/queue/line.hpp>
#include <deadletter/detail/worker/gates.hpp>
#include <deadletter/detail/worker/job.hpp>
#include <deadletter/queue/store.hpp>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace deadletter::detail {

/// What a worker can take on.
struct Room {
  std::size_t idle_threads = 0;
  /// How many more calls are worth claiming ahead. None unless handlers have been quick.
  std::size_t ahead = 0;
};

struct Plan {
  std::vector<store::Pick> picks{};
  /// Calls that have been held past the limit.
  std::vector<store::Pick> outlasted{};
  /// When there may next be something to claim.
  SteadyTime next_chance = (SteadyTime::max)();
};

/// Chooses what to claim. Lines take turns, so one tool's backlog does not starve another's. Probes
/// and suspects, which can hang or need the whole worker, get at most half its time while others
/// wait.
class Planner {
 public:
  /// With more lines than this, each round surveys one page of them.
  static constexpr std::size_t LINES_PER_SURVEY = 64;

  explicit Planner(int threads) noexcept : threads_(threads) {}

  /// Where the next survey starts.
  [[nodiscard]] const std::string& page_start() const noexcept { return page_start_; }

  void note_started(const Job& job) noexcept {
    ++jobs_;
    if (job.claimed_as_probe) ++probes_;
    if (lane_of(job.row.line) == Lane::alone) running_alone_ = true;
  }

  void note_ended(const Job& job, SteadyTime now) noexcept {
    const SteadyTime::duration took = now - job.clock.read_at;
    --jobs_;
    if (job.claimed_as_probe) {
      --probes_;
      probes_rest_until_ = now + took / threads_;
    }
    if (std::exchange(running_alone_, false)) suspects_rest_until_ = now + took;
  }

  Plan plan(const store::Survey& survey, const Gates& gates, Room room, SteadyTime now) {
    Plan plan;
    if (running_alone_ || room.idle_threads == 0) return plan;
    auto [picks, probes] = find_due(survey, gates, now, plan);
    if (picks.empty() || (probes_ * 2 < threads_ && now >= probes_rest_until_)) {
      for (auto& [gate, lines] : probes) {
        picks.push_back(choose_probe(std::move(lines), survey.now));
      }
    }

    const auto is_suspect = [](const store::Pick& pick) {
      return lane_of(pick.line) == Lane::alone;
    };
    const auto suspect = std::ranges::find_if(picks, is_suspect);
    if (suspect != picks.end() &&
        (now >= suspects_rest_until_ || std::ranges::all_of(picks, is_suspect))) {
      suspect->limit = 1;
      if (jobs_ == 0) plan.picks.push_back(*suspect);  // otherwise, let the running calls end first
      return plan;
    }
    std::erase_if(picks, is_suspect);
    plan.picks = share_room(std::move(picks), room);
    if (turn_page(survey, !plan.picks.empty())) plan.next_chance = now;
    return plan;
  }

 private:
  static constexpr std::size_t OUTLASTED_PER_CLAIM = 256;
  static constexpr std::size_t MAX_BATCHED_PICKS = 16;

  struct Due {
    std::vector<store::Pick> picks;
    /// By gate key: the lines that could supply its probe.
    std::map<std::string_view, std::vector<store::Pick>> probes;
  };

  static Due find_due(const store::Survey& survey, const Gates& gates, SteadyTime now, Plan& plan) {
    Due found;
    for (const auto& [line, due] : survey.heads) {
      const GateOutlook gate = gates.outlook(gate_of(line), now);
      // An untried call is always due, so a clock that steps back does not strand it.
      const TimePoint due_by = is_fresh(lane_of(line)) ? (TimePoint::max)() : survey.now;
      if (gate.past_limit) {
        plan.outlasted.push_back({.line = line,
                                  .limit = OUTLASTED_PER_CLAIM,
                                  .queued_by = survey.now - gates.hold_limit()});
      }
      if (due > due_by) {
        plan.next_chance = std::min(plan.next_chance, later(now, to_ms(due - survey.now)));
      } else if (gate.passes > 0) {
        found.picks.push_back(
            {line, static_cast<std::size_t>(gate.passes), store::Order::oldest, due_by});
      } else if (now < gate.next_probe) {
        plan.next_chance = std::min(plan.next_chance, gate.next_probe);
      } else {
        found.probes[gate_of(line)].push_back(
            {line, 1, gate.probe_freshest ? store::Order::newest : store::Order::random, due_by});
      }
    }
    return found;
  }

  /// With no untried call, the freshest is the one that has waited longest.
  [[nodiscard]] store::Pick choose_probe(std::vector<store::Pick> lines, TimePoint now) const {
    const bool freshest = lines[0].order == store::Order::newest;
    const bool untried = freshest || random_.draw(now) < UNTRIED_SHARE_OF_RANDOM_PROBES;
    const auto unwanted = [&](const store::Pick& pick) {
      return is_fresh(lane_of(pick.line)) != untried;
    };
    if (!std::ranges::all_of(lines, unwanted)) std::erase_if(lines, unwanted);
    store::Pick choice =
        lines[static_cast<std::size_t>(random_.draw(now) * static_cast<double>(lines.size()))];
    if (freshest && !is_fresh(lane_of(choice.line))) choice.order = store::Order::oldest;
    return choice;
  }

  std::vector<store::Pick> share_room(std::vector<store::Pick> picks, Room room) {
    if (picks.empty()) return picks;
    std::ranges::sort(picks, {}, &store::Pick::line);
    std::ranges::rotate(picks,
                        std::ranges::upper_bound(picks, last_served_, {}, &store::Pick::line));
    if (room.ahead > 0) {
      // A round that claims ahead takes no unsafe call: the next call could crash the process
      // before that one's outcome is written.
      const bool batched = is_batched(lane_of(picks[0].line));
      picks.erase(
          std::ranges::find(picks, !batched,
                            [](const store::Pick& pick) { return is_batched(lane_of(pick.line)); }),
          picks.end());
      if (!batched) room.ahead = 0;
    }
    std::size_t left = room.idle_threads + room.ahead;
    std::size_t served = 0;
    for (; served < picks.size() && left > 0; ++served) {
      const std::size_t waiting = picks.size() - served;
      const std::size_t share =
          std::max((left + waiting - 1) / waiting, room.ahead / MAX_BATCHED_PICKS);
      picks[served].limit = std::min({picks[served].limit, share, left});
      left -= picks[served].limit;
    }
    picks.resize(served);
    last_served_ = picks.back().line;
    return picks;
  }

  /// Returns whether the next page should be surveyed at once.
  bool turn_page(const store::Survey& survey, bool served) {
    const bool more = survey.heads.size() == LINES_PER_SURVEY;
    if (!more && page_start_.empty()) return false;
    served_this_lap_ = served_this_lap_ || served;
    page_start_ = served ? last_served_ : more ? survey.heads.back().line : "";
    return !page_start_.empty() || std::exchange(served_this_lap_, false);
  }

  int threads_;
  Random random_;
  int jobs_ = 0;
  int probes_ = 0;
  bool running_alone_ = false;
  SteadyTime probes_rest_until_;
  SteadyTime suspects_rest_until_;
  std::string last_served_;
  std::string page_start_;
  bool served_this_lap_ = false;
};

}  // namespace deadletter::detail
