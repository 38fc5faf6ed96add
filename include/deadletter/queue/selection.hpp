#pragma once

// Choosing stored calls, to list or change them.

#include <deadletter/queue/call_record.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace deadletter {

/// Selects calls, in the order in which they were first stored. An empty field selects all.
struct Filter {
  std::string shape{};
  /// Why a letter was parked, or any other call's latest error.
  std::string error_class{};
  std::string tool{};
  /// If empty, a list has 100 calls, and a change takes all.
  std::optional<std::size_t> limit{};
  /// For the next page, the `ref.id` of the last call on this one.
  std::int64_t after = 0;
  std::string gate{};
  std::optional<Reason> reason{};
  /// Only calls that have ended since this time or, if they have not ended, were queued since.
  std::optional<TimePoint> since{};
  /// For a change, exactly these calls. The other fields are then not used.
  std::vector<std::string> task_ids{};
};

/// What became of a request to change one call.
struct [[nodiscard]] Verdict {
  /// Empty if it was done.
  std::string refusal{};

  explicit operator bool() const noexcept { return refusal.empty(); }
};

/// Hears of each call once its change is stored or refused. False stops the work after that page.
using Report = std::function<bool(std::string_view task_id, const Verdict&)>;

struct Tally {
  std::size_t changed = 0;
  std::size_t refused = 0;
};

namespace detail {

/// The part of a filter that a store has no index for.
inline bool matches(const CallRecord& record, const Filter& filter) {
  const std::vector<FailedAttempt>& errors = record.history.attempts.errors;
  const bool has_class =
      record.state == State::dead || filter.error_class.empty() ||
      (!errors.empty() && errors.back().error_class.name() == filter.error_class);
  const TimePoint time = record.state > State::running ? record.time : record.queued_at;
  return has_class && (filter.gate.empty() || record.call.gate == filter.gate) &&
         (!filter.reason || record.history.reason == filter.reason) && filter.since <= time;
}

/// `use` returns whether to go on. A page may be empty.
void for_each_page(Store& store, State state, const Filter& filter,
                   std::predicate<std::vector<CallRecord>&> auto use) {
  constexpr std::size_t page_size = 512;
  std::size_t left = filter.limit.value_or((std::numeric_limits<std::size_t>::max)());
  store::Query query{.state = state,
                     .shape = filter.shape,
                     .tool = filter.tool,
                     .error_class = state == State::dead ? filter.error_class : "",
                     .after_id = filter.after,
                     .limit = lesser(left, page_size)};
  for (bool more = true; more && left > 0; query.limit = page_size) {
    std::vector<store::Row> rows = store.read(query);
    std::vector<CallRecord> page;
    for (store::Row& row : rows) {
      query.after_id = row.ref.id;
      CallRecord record = record_of(std::move(row));
      if (page.size() < left && matches(record, filter)) page.push_back(std::move(record));
    }
    left -= page.size();
    more = use(page) && rows.size() == query.limit;
  }
}

}  // namespace detail
}  // namespace deadletter
