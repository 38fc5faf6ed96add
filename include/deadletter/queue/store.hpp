#pragma once

// What a store must do. It makes no decisions about calls, but it does enforce the rules that must
// be atomic: unique task ids, fenced writes, pauses, and the order of alerts. tests/contract/ is
// the same contract as tests.

#include <deadletter/queue/alert.hpp>
#include <deadletter/queue/stats.hpp>
#include <deadletter/queue/tool_call.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter {

class StoreError : public std::runtime_error {
 public:
  StoreError(const std::string& what, bool temporary)
      : runtime_error(what), temporary_(temporary) {}

  /// The store was locked or unreachable, and the same operation may succeed later.
  [[nodiscard]] bool temporary() const noexcept { return temporary_; }

 private:
  bool temporary_;
};

/// A task id is already in use for another tool, other arguments or another `repeat`.
class TaskConflict : public std::invalid_argument {
 public:
  TaskConflict(std::size_t index, const std::string& task_id)
      : invalid_argument(
            "task_id " + task_id +
            " already names a call with another tool, other arguments or another repeat"),
        index_(index) {}

  /// The call's position among those given.
  [[nodiscard]] std::size_t index() const noexcept { return index_; }

 private:
  std::size_t index_;
};

namespace store {

/// One version of one row. A claim or a write makes a new version, which fences out the old.
struct Ref {
  std::int64_t id = 0;
  std::int64_t version = 0;
};

struct Row {
  Ref ref{};
  /// Its key is always filled in, and its gate key never: that is part of `line`.
  ToolCall call{"", "", "", Repeat::unsafe};
  State state = State::queued;
  /// Queued rows wait in lines, each in order of `due`.
  std::string line{};
  /// When a queued row may run, or when a done or dead one became so.
  TimePoint due{};
  TimePoint queued_at{};
  TimePoint claimed_at{};
  std::string history{};
  std::string result{};
  std::string shape{};
};

struct NewRow {
  const ToolCall* call;
  /// Equal for calls that are the same. It is the key too, unless the call has its own.
  std::string digest;
  std::string line;
  std::string history{};
  /// If given, the row starts out dead.
  std::optional<Alert> alert{};
};

/// Gives the next page of an insert, and then an empty one. It may itself be empty.
using MoreRows = std::function<std::vector<NewRow>()>;

enum class Order : std::uint8_t { oldest, newest, shuffled };

struct Pick {
  std::string line;
  std::size_t limit = 1;
  Order order = Order::oldest;
  TimePoint due_by = (TimePoint::max)();
  TimePoint queued_by = (TimePoint::max)();
  /// Chooses among the orders that `shuffled` can give to the front of the line.
  std::int64_t shuffle = 0;
};

/// When a change is accepted. Every fence also needs the row's version to be unchanged.
enum class Fence : std::uint8_t {
  version,  ///< The change then makes a new version.
  // These two keep the version, so a handler that is still alive can yet write the real outcome.
  running,  ///< Only while the row is running.
  lapsed,   ///< Only while it is running, and its lease has run out.
};

struct Change {
  Ref ref{};
  Fence fence = Fence::version;
  State state = State::queued;
  std::string line{};
  TimePoint due{};
  /// If empty, the stored history stays.
  std::string history{};
  std::string result{};
  /// Also sets `queued_at` to `due`.
  bool afresh = false;
  bool drop_deadline = false;
  /// If empty, the stored key stays.
  std::string key{};
  std::optional<std::string> arguments{};
  /// Counted under its shape, and stored with the change unless it is `quiet`.
  std::optional<Alert> alert{};
  bool quiet = false;
  /// Deletes the row, which frees its task id.
  bool erase = false;
};

/// Alerts wait in three lanes, so that none can block another.
enum class AlertLane : std::uint8_t {
  urgent,  ///< All but dead letters'. They keep their order.
  letters,
  refused,  ///< Dead letters' that were refused for good.
};

/// Selects rows, in order of id unless `due_by` is given. An empty field selects all.
struct Query {
  std::optional<State> state{};
  std::string task_id{};
  std::string shape{};
  std::string tool{};
  std::string error_class{};
  std::optional<TimePoint> due_by{};
  bool lease_lapsed = false;
  std::int64_t after_id = 0;
  std::size_t limit = 1;
  /// Also read the arguments, the messages and the result.
  bool with_payload = false;
};

/// What a worker needs to know each round. Its cost does not grow with the backlog.
struct Survey {
  struct Head {
    std::string line;
    TimePoint due;
  };

  TimePoint now{};
  /// The front of each line, in order of line.
  std::vector<Head> heads{};
  std::optional<TimePoint> first_lease_end{};
  /// Other than those that were refused for good.
  bool has_alerts = false;
};

}  // namespace store

/// Each operation is atomic, durable when it returns, safe to call from any thread, and timed by
/// the store's own clock. It throws StoreError if it cannot be done.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// Adds the rows whose task ids are new, and returns how many. If an id is known under another
  /// digest or `repeat`, it adds none and throws TaskConflict.
  virtual std::size_t insert(std::span<const store::NewRow> rows, const store::MoreRows& more) = 0;
  /// Leases queued rows, and returns them with their arguments but not their messages. It stops
  /// early once it has 16 MiB of arguments. A row whose tool or gate key is paused is moved to its
  /// `aside_line` instead. A pick of such a line moves its rows back, if their pause is over.
  virtual std::vector<store::Row> claim(std::span<const store::Pick> picks, Milliseconds lease) = 0;
  // These two return, for each row, whether the fence let it through.
  virtual std::vector<bool> renew(std::span<const store::Ref> rows, Milliseconds lease) = 0;
  virtual std::vector<bool> write(std::span<const store::Change> changes) = 0;

  /// Leases alerts that nobody else is delivering. No urgent one is given while an earlier one is
  /// leased.
  virtual std::vector<Alert> claim_alerts(store::AlertLane lane, std::size_t limit,
                                          Milliseconds lease) = 0;
  /// Ends their leases. `receipts` are for the first of them, and the rest keep their places. One
  /// that was taken is deleted, as is an urgent one that was refused for good. Any other letter's
  /// goes to the back of its lane.
  virtual void settle_alerts(std::span<const Alert> alerts, std::span<const Receipt> receipts) = 0;
  /// Stores urgent alerts, and returns how many. The start or end of a hold is recorded too, and
  /// dropped if it is not news.
  virtual std::size_t announce(std::span<const Alert> alerts) = 0;

  /// Returns whether that is a change.
  virtual bool set_paused(std::string_view key, bool paused) = 0;
  /// Each pace counts for `lifetime`, or until the same worker reports again.
  virtual void report_paces(std::int64_t worker, std::span<const Pace> paces,
                            Milliseconds lifetime) = 0;
  virtual Brakes brakes() = 0;

  virtual TimePoint now() = 0;
  virtual std::vector<store::Row> read(const store::Query& query) = 0;
  /// Its heads are those of the first `lines` lines that sort after `after`.
  virtual store::Survey survey(std::string_view after, std::size_t lines) = 0;
  virtual Stats stats() = 0;
  /// It reads every call that is not done, so it is slower than `stats`.
  virtual std::vector<ToolCount> tools() = 0;
  /// The commonest first.
  virtual std::vector<ShapeCount> shapes() = 0;

  /// Until stopped, calls `wake` when calls may have been queued. It may miss some: workers also
  /// poll.
  virtual void watch(const std::stop_token& stop, const std::function<void()>& wake) = 0;
};

}  // namespace deadletter
