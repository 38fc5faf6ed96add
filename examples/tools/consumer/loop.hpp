#pragma once

// The loop that every broker's consumer runs. `dl::Call` decides, and this carries it out.

#include <deadletter/queue/idempotency_key.hpp>
#include <deadletter/queue/inbox.hpp>

#include "examples/tools/consumer/broker.hpp"
#include "examples/tools/consumer/gates.hpp"
#include "examples/tools/support/call_json.hpp"
#include "examples/tools/support/log.hpp"
#include "examples/tools/support/model_calls.hpp"
#include "examples/tools/tool_worker/tools.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

namespace consumer {

class Loop {
 public:
  /// Letters go to `inbox`, or to the broker if that is null.
  Loop(Broker& broker, const worker::Tools& tools, const dl::RetryDecider<>& decider,
       dl::Store* inbox, std::stop_token stop)
      : broker_(broker), tools_(tools), decider_(decider), inbox_(inbox), stop_(std::move(stop)) {}

  void run(bool until_idle) {
    while (!stop_.stop_requested()) {
      gates_.review(now(), [&](const std::string& key, dl::HoldEvent event) {
        log_.write("hold", fmt::format("{}: a hold has {}", key, event));
      });
      try {
        if (const std::optional<Message> message = broker_.receive()) {
          handle(*message);
        } else if (until_idle && broker_.is_empty()) {
          return;
        }
      } catch (const std::runtime_error& error) {
        pause_after(error);
      }
    }
  }

 private:
  static dl::TimePoint now() { return std::chrono::system_clock::now(); }

  void handle(const Message& message) {
    dl::broker::Note note = message.arrival.note;
    dl::Attempts& attempts = note.progress.attempts;
    std::optional<dl::ToolCall> call;
    try {
      call = call_in(message);
    } catch (const std::invalid_argument& fault) {
      attempts.note({0, now(), dl::error_class::invalid_request,
                     fmt::format("the message is not a call: {}", fault.what())});
      return park({name_of(message.body), "unreadable", message.body, dl::Repeat::safe}, attempts,
                  attempts.give_up(dl::Reason::permanent_error));
    }
    if (message.arrival.kills_consumers()) {
      return park(*call, attempts, attempts.give_up(dl::Reason::crashed));
    }
    if (message.arrival.must_copy_first(call->repeat)) return put_back(*call, note, {});
    advance(*call, note, message.arrival.has_room_for_note);
  }

  /// Takes the call one step on: it ends done, waiting or parked.
  void advance(const dl::ToolCall& call, dl::broker::Note note, bool may_be_held) {
    auto& [gate, line, last_used] = gates_.at(call.gate.empty() ? call.tool : call.gate, now());
    note.progress.id = std::hash<std::string>{}(call.task_id) | 1U;
    dl::Call life{{.repeat = call.repeat,
                   .key_lifetime = call.key_lifetime,
                   .deadline = call.deadline,
                   .timeout = tools_.common.timeout,
                   .gate = may_be_held ? &gate : nullptr},
                  decider_,
                  note.progress};
    dl::Step step = life.next();
    const bool is_due = life.progress().due <= now();  // so any wait is the gate's, not a backoff
    const dl::TimePoint limit = now() + Line::patience(gate.pace(), note.wake, now());
    for (; step.wait && is_due && now() < limit; step = life.next()) {
      dl::SteadyTimer::sleep(dl::Milliseconds{1}, stop_);
    }
    if (step.park) return park(call, life.attempts(), *step.park);
    if (step.wait) {
      const bool queues = is_due && !call.deadline;
      return put_back(call, {life.progress(), note.crashes},
                      queues ? line.delay(*step.wait, gate.pace(), note.wake, now()) : *step.wait);
    }

    dl::Headers headers;
    const dl::Outcome outcome = tools_.send({call.task_id,
                                             call.tool,
                                             call.arguments,
                                             call.idempotency_key,
                                             life.attempts().count + 1,
                                             call.deadline,
                                             {},
                                             call.traceparent,
                                             &headers});
    if (outcome) {
      life.succeeded(headers);
      return broker_.remove();
    }
    const dl::Decision decision = life.failed(outcome.error());
    if (decision.action == dl::Action::dead_letter) return park(call, life.attempts(), decision);
    report(call, life.attempts(), decision);
    put_back(call, {life.progress()}, decision.delay);
  }

  void put_back(const dl::ToolCall& call, dl::broker::Note note, dl::Milliseconds delay) {
    note.wake = now() + std::min<dl::Milliseconds>(delay, std::chrono::days{1});
    if (const std::optional<dl::Reason> reason = broker_.put_back(note, call.repeat)) {
      park(call, note.progress.attempts, note.progress.attempts.give_up(*reason));
    }
  }

  /// Keeps the message in hand while its letter is turned away. Letting go of it would lose the
  /// reason, and would count towards a limit at which the broker drops it.
  void park(dl::ToolCall call, const dl::Attempts& attempts, const dl::Decision& decision) {
    do {
      try {
        store_letter(call, attempts, decision);
        report(call, attempts, decision);
        return broker_.remove();  // only now: a crash before this repeats the letter at worst
      } catch (const Refused& error) {
        pause_after(error);
      } catch (const dl::StoreError& error) {
        pause_after(error);
      }
    } while (!stop_.stop_requested());
  }

  void store_letter(dl::ToolCall& call, const dl::Attempts& attempts,
                    const dl::Decision& decision) {
    if (inbox_ == nullptr || call.arguments.size() > dl::MAX_PAYLOAD_SIZE) {
      return broker_.store_letter(decision, attempts);
    }
    try {
      dl::Inbox{*inbox_}.park(call, attempts, decision);
    } catch (const dl::TaskConflict&) {  // the producer has used one task id for two calls
      call.task_id = name_of(fmt::format("{} {}", now().time_since_epoch().count(), call.task_id));
      dl::Inbox{*inbox_}.park(call, attempts, decision);
    }
  }

  /// A call without a key of its own gets one from its body, which every copy keeps.
  static dl::ToolCall call_in(const Message& message) {
    support::require(message.fault.empty(), message.fault);
    const support::JsonObject line{message.body};
    std::optional<dl::ToolCall> call;
    const auto take = [&](dl::ToolCall found, const support::JsonObject&) {
      support::require(!call, "it holds several calls: send each as a message of its own");
      call = std::move(found);
    };
    if (support::ModelReader::recognises(line)) {
      support::ModelReader{{support::repeat_in(line)}, take}.read(line);
    } else {
      call = support::call_in(line);
    }
    support::require(call.has_value(), "it is some other part of a model's reply");
    call->idempotency_key = message.idempotency_key.value_or(dl::idempotency_key(*call));
    dl::validate(*call);
    return std::move(*call);
  }

  /// A task id for a message that has none to use.
  static std::string name_of(const std::string& text) {
    return "message-" + dl::idempotency_key({"", "", text, dl::Repeat::safe}).substr(0, 16);
  }

  void report(const dl::ToolCall& call, const dl::Attempts& attempts,
              const dl::Decision& decision) const {
    log_.write("failure", fmt::format("{}: {}: {}", call.task_id, decision,
                                      support::shortened(attempts.last_error(), 200)));
  }

  void pause_after(const std::exception& error) {
    log_.trouble(fmt::format("{}; trying again", error.what()));
    dl::SteadyTimer::sleep(std::chrono::seconds{1}, stop_);
  }

  Broker& broker_;
  const worker::Tools& tools_;
  const dl::RetryDecider<>& decider_;
  dl::Store* inbox_;
  std::stop_token stop_;
  Gates gates_{tools_.common.limits};
  support::Log log_;
};

}  // namespace consumer
