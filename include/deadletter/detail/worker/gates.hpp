#pragma once

#include <deadletter/decision/scrub.hpp>
#include <deadletter/detail/queue/line.hpp>
#include <deadletter/detail/worker/job.hpp>
#include <deadletter/loop/outage_gate.hpp>
#include <deadletter/queue/store.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter::detail {

/// A worker's outage gates, one for each gate key. Through the store, a hold outlives the worker
/// that began it, and a fleet raises one alert for it.
class Gates {
 public:
  explicit Gates(std::optional<GateOptions> options) : options_(options) {}

  [[nodiscard]] Milliseconds hold_limit() const {
    return options_.value_or(GateOptions{}).hold_limit;
  }

  /// Null if gates are off.
  std::shared_ptr<OutageGate> gate_for(std::string_view key) {
    if (!options_) return nullptr;
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      found = entries_.emplace(key, Entry{std::make_shared<OutageGate>(*options_)}).first;
    }
    return found->second.gate;
  }

  [[nodiscard]] GateOutlook outlook(std::string_view key, SteadyTime now) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? GateOutlook{} : found->second.gate->outlook(now);
  }

  /// Learns from a job that has ended.
  void note(const Job& job) {
    if (!job.gate) return;
    const auto found = entries_.find(gate_of(job.row.line));
    Entry& entry = found->second;
    const std::vector<FailedAttempt>& errors = job.history.attempts.errors;
    if (job.change.state == State::done) {
      // A healthy gate has nothing to remember, and a worker may meet millions of tenants.
      if (!entry.announced && entry.gate.use_count() == 2 &&
          entry.gate->outlook(steady_now()).open) {
        entries_.erase(found);
      }
    } else if (!errors.empty()) {
      entry.last_failure = errors.back();
    }
  }

  /// Writes the starts and ends of holds, and takes up those that others have written.
  void exchange(Store& store, const store::Survey& survey, bool drained, SteadyTime now) {
    for (const Hold& hold : survey.holds) {
      if (!gate_for(hold.gate)) return;
      Entry& entry = entries_.find(hold.gate)->second;
      if (entry.announced || !entry.gate->outlook(now).open) continue;
      entry.gate->resume_hold(to_ms(age(hold.since, survey.now)), now);
      entry.announced = true;
    }
    for (auto& [key, entry] : entries_) {
      if (drained) entry.gate->drained();
      if (!entry.unwritten) entry.unwritten = entry.gate->take_alert(now);
      if (!entry.unwritten) continue;
      const bool started = entry.unwritten == HoldEvent::started;
      store.mark_hold({.kind = started ? AlertKind::hold_started : AlertKind::hold_ended,
                       .time = survey.now,
                       .tool = key,
                       .error_class = entry.last_failure.error_class,
                       .error = scrub(entry.last_failure.error)});
      entry.announced = started;
      entry.unwritten.reset();
    }
  }

 private:
  struct Entry {
    std::shared_ptr<OutageGate> gate;
    FailedAttempt last_failure{};
    bool announced = false;
    std::optional<HoldEvent> unwritten{};
  };

  std::optional<GateOptions> options_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace deadletter::detail
