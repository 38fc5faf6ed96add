#pragma once

#include <deadletter/detail/queue/transitions.hpp>
#include <deadletter/loop/retry.hpp>
#include <deadletter/queue/alert.hpp>
#include <deadletter/queue/call_record.hpp>
#include <deadletter/queue/store.hpp>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace deadletter {

/// Selects dead letters, in the order in which their calls were first stored. An empty field
/// selects all.
struct LetterFilter {
  std::string shape{};
  std::string error_class{};
  std::string tool{};
  std::size_t limit = 100;
  /// For the next page, the `ref.id` of the last letter on this one.
  std::int64_t after = 0;
};

struct ReplayOptions {
  /// New arguments, which make a new idempotency key.
  std::optional<std::string> arguments{};
  /// Replay even though the call may already have taken effect.
  bool force = false;
  bool dry_run = false;
  /// Replay even though the deadline has passed. The call then has no deadline.
  bool late = false;
};

/// What became of a replay or a discard.
struct [[nodiscard]] Verdict {
  /// Empty if it was done.
  std::string refusal{};

  explicit operator bool() const noexcept { return refusal.empty(); }
};

/// Where dead letters wait for a person. The store must outlive it.
class Inbox {
 public:
  explicit Inbox(Store& store) noexcept : store_(&store) {}

  /// Parks a call that a custom loop has given up on, with its alert. If it is stored already,
  /// these attempts join its history. Returns false if they are there already, or the call is done.
  bool park(const ToolCall& call, const Attempts& attempts, const Decision& decision) const {
    store::NewRow row = detail::new_row(call);
    History history{attempts};
    history.attempts.outcome_unknown |= decision.outcome_unknown;
    for (FailedAttempt& failure : history.attempts.errors) failure.error = scrub(failure.error);
    // With no record of the key's first use, it must be taken to have expired.
    if (history.attempts.outcome_unknown && !attempts.key_first_used) {
      history.attempts.key_first_used = detail::long_ago;
    }
    row.alert = detail::condemn(call, history, decision, store_->now());
    row.history = detail::encode(history);
    while (store_->insert({&row, 1}) == 0) {
      const std::vector<store::Row> stored = store_->read({.task_id = call.task_id});
      if (stored.empty()) continue;  // it was discarded just now
      if (stored[0].state == State::running) {
        throw StoreError{"a worker is running " + call.task_id, true};
      }
      const std::optional<store::Change> change =
          detail::parked_again(stored[0], history.attempts, decision, row.alert->time);
      if (!change) return false;
      if (store_->write({&*change, 1})[0]) break;
    }
    return true;
  }

  bool park(const ToolCall& call, const GaveUp& ending) const {
    return park(call, ending.attempts, ending.decision);
  }

  /// A page of letters, without their arguments and messages.
  [[nodiscard]] std::vector<CallRecord> list(const LetterFilter& filter = {}) const {
    std::vector<CallRecord> letters;
    for (store::Row& row : store_->read({.state = State::dead,
                                         .shape = filter.shape,
                                         .tool = filter.tool,
                                         .error_class = filter.error_class,
                                         .after_id = filter.after,
                                         .limit = filter.limit})) {
      letters.push_back(detail::record_of(std::move(row)));
    }
    return letters;
  }

  /// One letter, whole.
  [[nodiscard]] std::optional<CallRecord> show(std::string_view task_id) const {
    std::optional<CallRecord> record = detail::find_record(*store_, task_id, true);
    if (record && record->state != State::dead) record.reset();
    return record;
  }

  /// Queues a letter again, unless that could repeat its effect.
  Verdict replay(std::string_view task_id, const ReplayOptions& options = {}) const {
    // With new arguments, the other overload reads the payload itself.
    const std::optional<CallRecord> record =
        detail::find_record(*store_, task_id, !options.arguments);
    return record ? replay({&*record, 1}, options)[0] : Verdict{no_such_call};
  }

  /// Replays a page from `list` in one transaction, going on past refusals.
  [[nodiscard]] std::vector<Verdict> replay(std::span<const CallRecord> letters,
                                            const ReplayOptions& options = {}) const {
    detail::require(!options.arguments || letters.size() <= 1,
                    "new arguments are for one call at a time");
    const TimePoint now = store_->now();
    std::vector<Verdict> verdicts;
    std::vector<store::Change> changes;
    for (const CallRecord& listed : letters) {
      // A page has no arguments, and new ones must be compared with the old.
      const std::optional<CallRecord> whole =
          options.arguments ? show(listed.call.task_id) : std::nullopt;
      const CallRecord& letter = whole ? *whole : listed;
      std::string key = whole ? detail::key_if_changed(letter.call, *options.arguments) : "";
      const bool safe =
          letter.history.attempts.may_send(detail::terms_of(letter.call), now, key.empty());
      Verdict verdict = check_is_letter(letter);
      if (verdict && !safe && !options.force) verdict.refusal = why_unsafe(letter, key.empty());
      if (verdict && !options.late && letter.call.deadline && now > *letter.call.deadline) {
        verdict.refusal = fmt::format(
            "its deadline passed {} ago; if it is still wanted, replay it as late (--late)",
            format_duration(detail::to_ms(now - *letter.call.deadline)));
      }
      if (verdict) {
        changes.push_back(
            detail::replayed(letter, std::move(key), options.arguments.value_or(""), !safe, now));
        changes.back().drop_deadline = options.late;
      }
      verdicts.push_back(std::move(verdict));
    }
    if (!options.dry_run) note_races(verdicts, store_->write(changes));
    return verdicts;
  }

  /// Removes a letter. If it may have taken effect, its task id stays taken for as long as a done
  /// call's would.
  Verdict discard(std::string_view task_id, bool dry_run = false) const {
    const std::optional<CallRecord> record = detail::find_record(*store_, task_id, false);
    return record ? discard({&*record, 1}, dry_run)[0] : Verdict{no_such_call};
  }

  [[nodiscard]] std::vector<Verdict> discard(std::span<const CallRecord> letters,
                                             bool dry_run = false) const {
    const TimePoint now = store_->now();
    std::vector<Verdict> verdicts;
    std::vector<store::Change> remembered;
    std::vector<store::Ref> forgotten;
    for (const CallRecord& letter : letters) {
      if (!verdicts.emplace_back(check_is_letter(letter)) || dry_run) continue;
      letter.history.attempts.outcome_unknown ? remembered.push_back(detail::discarded(letter, now))
                                              : forgotten.push_back(letter.ref);
    }
    if (dry_run) return verdicts;
    const std::vector<bool> written = store_->write(remembered);
    const std::vector<bool> erased = store_->erase(forgotten);
    auto next_written = written.begin();
    auto next_erased = erased.begin();
    for (std::size_t i = 0; i < letters.size(); ++i) {
      auto& next = letters[i].history.attempts.outcome_unknown ? next_written : next_erased;
      if (verdicts[i] && !*next++) verdicts[i].refusal = lost_race;
    }
    return verdicts;
  }

  /// How often each shape has been dead-lettered, the commonest first.
  [[nodiscard]] std::vector<ShapeCount> poison() const { return store_->shapes(); }

  /// Gives each waiting alert to `sink`, until it returns false or throws, and returns how many it
  /// took. News of holds comes first, and in order. An alert is delivered at least once: if this
  /// process dies, again after `lease`.
  template <std::predicate<const Alert&> Sink>
  std::size_t deliver_alerts(Sink sink, Milliseconds lease = std::chrono::seconds{30}) const {
    // Each kind stops at its own first refusal, so that neither can block the other.
    std::size_t total = 0;
    bool urgent_goes = true;
    for (bool letters_go = true; letters_go;) {
      if (urgent_goes) {
        const Progress urgent = deliver_page(true, sink, lease, total);
        urgent_goes = urgent != Progress::refused;
        if (urgent == Progress::more) continue;
      }
      letters_go = deliver_page(false, sink, lease, total) == Progress::more;
    }
    return total;
  }

 private:
  static constexpr std::size_t alerts_per_claim = 16;
  static constexpr const char* no_such_call = "there is no such call";
  static constexpr const char* lost_race = "someone else has just replayed or discarded it";

  enum class Progress : std::uint8_t { more, done, refused };

  Progress deliver_page(bool urgent, std::predicate<const Alert&> auto& sink, Milliseconds lease,
                        std::size_t& total) const {
    const std::vector<Alert> alerts = store_->claim_alerts(urgent, alerts_per_claim, lease);
    std::size_t delivered = 0;
    try {
      while (delivered < alerts.size() && sink(alerts[delivered])) ++delivered;
    } catch (...) {
      store_->settle_alerts(alerts, delivered);
      throw;
    }
    store_->settle_alerts(alerts, delivered);
    total += delivered;
    if (delivered < alerts.size()) return Progress::refused;
    return delivered == alerts_per_claim ? Progress::more : Progress::done;
  }

  static Verdict check_is_letter(const CallRecord& record) {
    if (record.state == State::dead) return {};
    return {fmt::format("it is {}, not a dead letter", to_string(record.state))};
  }

  static std::string why_unsafe(const CallRecord& letter, bool same_arguments) {
    const char* cause = same_arguments ? "its idempotency key has expired or is about to"
                                       : "new arguments make a new idempotency key";
    if (letter.call.repeat == Repeat::unsafe) cause = "the tool is unsafe to repeat";
    const FailedAttempt* doubt = letter.history.attempts.in_doubt();
    return fmt::format(
        "outcome unknown: {} may have taken effect, and {}; check with the service, then force it "
        "(--force)",
        doubt == nullptr ? "an attempt"
                         : fmt::format("attempt {} ({})", doubt->n, detail::clip(doubt->error, 80)),
        cause);
  }

  /// `written` has one entry for each verdict that is not a refusal.
  static void note_races(std::vector<Verdict>& verdicts, const std::vector<bool>& written) {
    auto next = written.begin();
    for (Verdict& verdict : verdicts) {
      if (verdict && !*next++) verdict.refusal = lost_race;
    }
  }

  Store* store_;
};

}  // namespace deadletter
