#pragma once

#include <deadletter/queue/selection.hpp>

#include <concepts>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace deadletter::detail {

/// The change to make to a call, or why none may be made.
using Plan = std::variant<store::Change, std::string>;

/// Changes calls that are in one state, in short transactions that leave workers room to write.
class Amender {
 public:
  using Planner = std::function<Plan(const CallRecord&, TimePoint now)>;

  Amender(Store& store, State state, bool dry_run, Report report, Planner plan)
      : store_(store),
        state_(state),
        dry_run_(dry_run),
        report_(std::move(report)),
        plan_(std::move(plan)) {}

  Tally run(const Filter& filter) && {
    for (auto id = filter.task_ids.begin(); id != filter.task_ids.end() && go_on_; ++id) {
      const std::optional<CallRecord> record = find_record(store_, *id, false);
      record ? amend({&*record, 1}) : tell(*id, "there is no such call");
    }
    if (filter.task_ids.empty()) {
      for_each_page(store_, state_, filter, [&](const auto& page) { return amend(page), go_on_; });
    }
    return tally_;
  }

 private:
  void amend(std::span<const CallRecord> page) {
    constexpr std::size_t most_bytes = std::size_t{16} << 20U;
    const TimePoint now = store_.now();
    std::size_t bytes = 0;
    for (const CallRecord& record : page) {
      Plan plan = record.state == state_
                      ? plan_(record, now)
                      : fmt::format("it is {}, not {}", record.state,
                                    state_ == State::dead ? "a dead letter" : "waiting");
      if (auto* change = std::get_if<store::Change>(&plan)) {
        bytes += change->history.size() + (change->arguments ? change->arguments->size() : 0);
        changes_.push_back(std::move(*change));
        ids_.push_back(record.call.task_id);
      } else {
        tell(record.call.task_id, std::get<std::string>(std::move(plan)));
      }
      if (bytes > most_bytes) bytes = 0, write();
    }
    write();
  }

  void write() {
    const std::vector<bool> written =
        dry_run_ ? std::vector(ids_.size(), true) : store_.write(changes_);
    for (std::size_t i = 0; i < ids_.size(); ++i) {
      tell(ids_[i], written[i] ? "" : "a worker or someone else has just changed it");
    }
    changes_.clear();
    ids_.clear();
  }

  void tell(std::string_view task_id, std::string refusal) {
    ++(refusal.empty() ? tally_.changed : tally_.refused);
    if (report_ && !report_(task_id, {std::move(refusal)})) go_on_ = false;
  }

  Store& store_;
  State state_;
  bool dry_run_;
  Report report_;
  Planner plan_;
  std::vector<store::Change> changes_;
  std::vector<std::string_view> ids_;  // of `changes_`
  Tally tally_;
  bool go_on_ = true;
};

/// Runs `change(filter, report)` on one call.
Verdict verdict_on(std::string_view task_id, std::invocable<Filter, Report> auto change) {
  Verdict verdict;
  change(Filter{.task_ids = {std::string{task_id}}},
         [&](std::string_view, const Verdict& given) { return verdict = given, true; });
  return verdict;
}

}  // namespace deadletter::detail
