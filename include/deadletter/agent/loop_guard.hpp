#pragma once

#include <deadletter/agent/reply.hpp>
#include <deadletter/detail/canonical_json.hpp>
#include <deadletter/loop/retry.hpp>
#include <deadletter/queue/tool_call.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <utility>

namespace deadletter {

/// What `check` says before a call is sent, and what `run` and `failed` say afterwards.
struct [[nodiscard]] ToolReply {
  /// What the model is told: the tool's result, or why there is none.
  std::string text{};
  /// The guard refused the call, and it was not sent.
  bool refused = false;
  bool failed = false;
  /// The call, or an earlier one like it, may have taken effect. `settle` resolves that.
  bool in_doubt = false;
  /// The model keeps repeating a refused call, so the turn should end.
  bool stuck = false;
  /// The idempotency key to send, and the task id of the call that first used it.
  std::string key{};
  std::string key_of{};
  /// Set if the call failed, but not if it was refused.
  std::optional<GaveUp> ending{};
};

/// Watches the repeats that a model makes itself, under new call ids, which no retry loop sees.
/// It knows a call by its tool and its canonical arguments. Keep one for each conversation; threads
/// may share it.
class LoopGuard {
 public:
  /// Checks the call, sends it with retries, and words the reply for the model. `send(attempt,
  /// key)` returns a `Result<std::string>`. `options.repeat` must equal `call.repeat`.
  template <std::invocable<const Attempt&, const std::string&> F, Decider D = RetryDecider<>,
            Timer T = SteadyTimer>
  ToolReply run(const ToolCall& call, RetryOptions options, F send, const D& decider = D{},
                T&& timer = T{}) {
    detail::require(options.repeat.value == call.repeat.value,
                    "LoopGuard: the options' repeat is not the call's");
    detail::require(!options.repair && (options.remedies & Remedy::shrink_input) == Remedy::none,
                    "LoopGuard: new arguments must come from the model, as a new call");
    detail::require(options.budget.value.count() > 0, "LoopGuard: budget must be positive");
    const TimePoint start = timer.now();
    ToolReply reply = check(call, start);
    if (reply.refused) return reply;
    options.key_lifetime = call.key_lifetime - key_age(call, start);
    if (call.deadline && *call.deadline <= start) {
      return failed(call, std::move(reply), {.decision = Attempts{}.give_up(Reason::deadline)},
                    start);
    }
    if (call.deadline) {
      options.budget = detail::lesser(options.budget.value,
                                      std::chrono::ceil<Milliseconds>(*call.deadline - start));
    }

    const auto keyed_send = [&](const Attempt& attempt) { return send(attempt, reply.key); };
    std::optional<Result<std::string, GaveUp>> result;
    if (const auto thrown =
            detail::catching([&] { result.emplace(retry(options, keyed_send, decider, timer)); })) {
      // A hook or a classifier threw and the history is lost, so assume that the call may have run.
      (void)failed(call, reply, {.attempts = {.key_first_used = start, .outcome_unknown = true}},
                   timer.now());
      std::rethrow_exception(thrown);
    }
    if (!*result) return failed(call, std::move(reply), std::move(result->error()), timer.now());
    succeeded(call, reply);
    return {.text = std::move(**result),
            .key = std::move(reply.key),
            .key_of = std::move(reply.key_of)};
  }

  /// The same, with only a budget to give.
  template <std::invocable<const Attempt&, const std::string&> F>
  ToolReply run(const ToolCall& call, Milliseconds budget, F send) {
    return run(call, {.budget = budget, .repeat = call.repeat}, std::move(send));
  }

  /// For a loop of your own: unless this refuses the call, send it, and report how that went. Until
  /// then a call that is not `safe` is running, and the same call is refused.
  ToolReply check(const ToolCall& call, TimePoint now = std::chrono::system_clock::now()) {
    const Identity identity = identity_of(call);
    const std::lock_guard lock{mutex_};
    ToolReply reply{.key = call.idempotency_key.empty() ? fmt::format("{}-{}", nonce_, ++keys_)
                                                        : call.idempotency_key,
                    .key_of = call.task_id};
    if (call.repeat == Repeat::safe && !records_.contains(identity)) return reply;
    if (!has_room_for(identity)) {
      return {"Not sent: too many earlier calls may have taken effect. Stop, and tell the user.",
              true, true, false, true};
    }

    Record& past = records_[identity];
    if (past.running) {
      return {
          "Not sent: the same call is still running. Wait for its result, and ask again only if it "
          "should be done twice.",
          true, true};
    }
    reply.in_doubt = past.doubt.outcome_unknown;
    if (!past.doubt.may_send(detail::terms_of(call), now)) {
      reply.text = fmt::format(
          "Not sent: the same call ({}) may already have taken effect, and sending it again could "
          "do it twice. Check whether it happened, or ask the user.",
          past.key_of);
    } else if (past.failures >= 2 && past.progress == progress_ &&
               std::chrono::abs(now - past.time) < past.pause) {
      reply.text = fmt::format(
          "Not sent: the same call has failed {} times, and nothing has changed since. The last "
          "error was: {}\nChange the call, fix the cause, or tell the user.",
          past.failures, past.error);
    }
    if (reply.in_doubt) std::tie(reply.key, reply.key_of) = std::pair{past.key, past.key_of};
    if (reply.text.empty()) {
      past.refusals = 0;
      past.running = call.repeat != Repeat::safe;
      return reply;
    }
    reply.refused = reply.failed = true;
    reply.stuck = ++past.refusals >= 3;
    if (reply.stuck) {
      reply.text += "\nYou are stuck. Stop calling tools, and tell the user what went wrong.";
    }
    return reply;
  }

  /// `reply` is what `check` returned for the call.
  void succeeded(const ToolCall& call, const ToolReply& reply) {
    forget(call, call.repeat != Repeat::safe, &reply.key);
  }

  ToolReply failed(const ToolCall& call, ToolReply reply, GaveUp ending,
                   TimePoint now = std::chrono::system_clock::now()) {
    const Identity identity = identity_of(call);
    const std::lock_guard lock{mutex_};
    const bool unsettled = call.repeat != Repeat::safe && detail::is_unsettled(ending);
    const bool was_sent = !ending.attempts.errors.empty();
    if (const auto found = records_.find(identity); found != records_.end()) {
      found->second.running = false;
    }
    if (unsettled || (was_sent && has_room_for(identity))) {
      Record& past = records_[identity];
      past.failures = past.progress == progress_ ? past.failures + 1 : 1;
      past.progress = progress_;
      past.time = now;
      past.pause = detail::lesser(ending.decision.wait.value_or(longest_pause), longest_pause);
      past.error = detail::scrubbed_clip(ending.attempts.last_error(), 400);
      if (unsettled && !past.doubt.outcome_unknown) {
        past.doubt = {.key_first_used = ending.attempts.key_first_used.value_or(now),
                      .outcome_unknown = true};
        past.key = reply.key;
        past.key_of = reply.key_of;
      }
      reply.in_doubt = past.doubt.outcome_unknown;
      // Whoever parks this call must know of the doubt about the earlier one too.
      if (reply.in_doubt) {
        ending.attempts.outcome_unknown = true;
        ending.attempts.key_first_used = past.doubt.key_first_used;
      }
    }
    reply.failed = true;
    reply.text = detail::reply_text(call.tool, call.repeat, ending, reply.in_doubt);
    ending.key = reply.key;
    reply.ending = std::move(ending);
    return reply;
  }

  /// Ends the doubt about a call, once you or the user have found out. Returns what to tell the
  /// model.
  std::string settle(const ToolCall& call, bool happened) {
    forget(call, happened);
    return happened ? "The call did take effect, although its reply was lost. It needs no repeat."
                    : "The call did not take effect. It may be sent again.";
  }

 private:
  /// The tool's name and a hash of the arguments, so that large ones cost no memory.
  using Identity = std::pair<std::string, std::size_t>;
  static constexpr std::size_t most_remembered = 1024;
  static constexpr Milliseconds longest_pause = std::chrono::minutes{1};

  /// What the guard remembers about a call that is running or has failed.
  struct Record {
    bool running = false;
    int failures = 0;
    int refusals = 0;
    std::uint64_t progress = 0;  // the value of `progress_` at the latest failure
    TimePoint time{};
    Milliseconds pause{};
    std::string error{};
    Attempts doubt{};
    std::string key{};
    std::string key_of{};

    [[nodiscard]] bool is_open() const noexcept { return running || doubt.outcome_unknown; }
  };

  static Identity identity_of(const ToolCall& call) {
    const std::optional<std::string> canonical = detail::canonical_json(call.arguments);
    return {std::string{detail::clip(call.tool, MAX_NAME_SIZE)},
            std::hash<std::string>{}(canonical ? *canonical : call.arguments)};
  }

  /// A random prefix for idempotency keys. Call ids will not do, because models reuse them.
  static std::string make_nonce() {
    std::random_device random;
    return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  }

  Milliseconds key_age(const ToolCall& call, TimePoint now) {
    const std::lock_guard lock{mutex_};
    const auto found =
        call.repeat == Repeat::keyed ? records_.find(identity_of(call)) : records_.end();
    if (found == records_.end()) return {};
    return detail::to_ms(detail::age(found->second.doubt.key_first_used.value_or(now), now));
  }

  /// Drops the call's record, unless it is in doubt and the success was under a different `key`.
  void forget(const ToolCall& call, bool changed_something, const std::string* key = nullptr) {
    const Identity identity = identity_of(call);
    const std::lock_guard lock{mutex_};
    const auto found = records_.find(identity);
    if (found != records_.end() &&
        (key == nullptr || !found->second.doubt.outcome_unknown || found->second.key == *key)) {
      records_.erase(found);
    }
    if (changed_something) ++progress_;
  }

  /// Forgets the oldest plain failure if need be, but never a doubt or a running call.
  bool has_room_for(const Identity& identity) {
    if (records_.size() < most_remembered || records_.contains(identity)) return true;
    const auto oldest = std::ranges::min_element(records_, {}, [](const auto& entry) {
      return std::pair{entry.second.is_open(), entry.second.time};
    });
    return !oldest->second.is_open() && (records_.erase(oldest), true);
  }

  std::mutex mutex_;
  std::map<Identity, Record> records_;
  std::uint64_t progress_ = 0;  // counts the successes that may have changed something
  std::string nonce_ = make_nonce();
  std::uint64_t keys_ = 0;
};

}  // namespace deadletter
