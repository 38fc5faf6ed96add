// The command line for a queue and its dead letters.

#include "examples/support/command_line.hpp"
#include "examples/tools/dlq/change.hpp"
#include "examples/tools/dlq/control.hpp"
#include "examples/tools/dlq/enqueue.hpp"
#include "examples/tools/dlq/list.hpp"
#include "examples/tools/dlq/metrics.hpp"
#include "examples/tools/dlq/show.hpp"
#include "examples/tools/dlq/stats.hpp"
#include "examples/tools/support/open_store.hpp"

#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <string>

namespace dl = deadletter;

namespace {

/// As `enqueue` would take it: "-" is standard input, and a file's byte order mark is dropped.
std::string json_in(std::string_view flag, std::string text) {
  if (text == "-") text = (std::ostringstream{} << std::cin.rdbuf()).str();
  support::require(support::is_json(support::tidy(text)),
                   fmt::format("{} is not valid JSON", flag));
  return std::string{support::tidy(text)};
}

/// A string of JSON is unwrapped too.
std::string arguments_in(std::string_view flag, const std::string& text) {
  std::string json = json_in(flag, text);
  if (json.starts_with('"')) json = json_in(flag, nlohmann::json::parse(json).get<std::string>());
  support::require(!support::contains(json, "[redacted]"),
                   fmt::format("{} holds a masked value: copy it from show --reveal", flag));
  return json;
}

/// Each command's flags, beside what it does.
class Commands {
 public:
  explicit Commands(CLI::App& app) : app_(app) {
    app.require_subcommand(0, 1)->fallthrough();
    app.add_flag("--json", json_, "Print JSON");
    app.add_option("--db", db_, "A SQLite file, or a postgresql:// URL")
        ->required()
        ->envname("DEADLETTER_DB");
    add_producing();
    add_seeing();
    add_stopping();
    add_fixing();
  }

  int run() {
    support::require(!app_.get_subcommands().empty(), "give a command: see --help");
    actions_.at(app_.get_subcommands()[0])();
    return status_;
  }

 private:
  CLI::App& add(const char* name, const char* help, std::function<void()> action) {
    CLI::App* added = app_.add_subcommand(name, help);
    added->add_flag("--json", json_, "Print JSON");
    actions_[added] = std::move(action);
    return *added;
  }

  CLI::App& with_id(CLI::App& command, const char* name = "id", const char* help = "A task id") {
    command.add_option(name, id_, help)->required();
    return command;
  }

  /// A command that changes the selected calls in one state.
  CLI::App& add_change(const char* name, const char* help, dl::State state, const char* verb,
                       std::function<dl::Tally(const dl::Filter&, const dl::Report&)> change) {
    CLI::App& command = add(name, help, [this, state, verb, change = std::move(change)] {
      status_ = dlq::change_calls(store(), state, selection_, verb, json_, change);
    });
    selection_.filters.add_to(command, state == dl::State::dead);
    command.add_option("id", selection_.ids, "Task ids");
    command.add_flag("--dry-run", selection_.dry_run, "Say what would happen, and change nothing");
    return command;
  }

  dl::Store& store() {
    if (!store_) store_ = support::open_store(db_, false);
    return *store_;
  }
  dl::Queue queue() { return dl::Queue{store()}; }
  dl::Inbox inbox() { return dl::Inbox{store()}; }

  void add_producing() {
    CLI::App& enqueue = add("enqueue", "Queue calls from JSON: all of them, or none",
                            [this] { dlq::enqueue(db_, file_, defaults_, json_); });
    enqueue.add_option("file", file_, "Default: standard input");
    enqueue.add_option_function<std::string>(
        "--repeat",
        [this](const std::string& text) {
          defaults_.repeat = dlq::named("--repeat", text, dl::Repeat::safe, dl::Repeat::unsafe);
        },
        "safe, keyed or unsafe, for calls that do not say");
    enqueue.add_option("--gate", defaults_.gate, "The gate key, for calls that give none");
    enqueue.footer(R"(Each call is like
  {"task_id":"call-17","tool":"charge","arguments":{"amount":500},"repeat":"keyed","messages":[]}
or a tool call as the OpenAI or Anthropic API emits it. Give them as lines, or as one array.
"repeat" is safe, keyed or unsafe. "arguments" may be a string of JSON.
Optional: "messages", "idempotency_key", "key_lifetime", "deadline", "gate" and "traceparent".)");

    CLI::App& wait = with_id(
        add("wait", "Print a call's result; exit with 2 if it is parked, or 3 at the timeout",
            [this] { status_ = dlq::wait(queue(), id_, timeout_); }));
    support::add_duration(wait, "--timeout", timeout_, "How long to wait")->default_str("for ever");
  }

  void add_seeing() {
    add("stats", "Count the calls in each state, and show outages and pauses",
        [this] {
          if (prometheus_) return dlq::print_metrics(store().stats(), store().tools());
          json_ ? dlq::print_stats_json(store().stats()) : dlq::print_stats_table(store().stats());
        })
        .add_flag("--prometheus", prometheus_, "Print Prometheus text, with each tool's figures")
        ->excludes("--json");
    CLI::App& list = add("list", "List dead letters, or the calls in another state", [this] {
      dlq::list(store(), dlq::named("--state", state_, dl::State::queued, dl::State::discarded),
                selection_.filters, json_);
    });
    list.add_option("--state", state_, "queued, running, done, dead or discarded")
        ->capture_default_str();
    selection_.filters.add_to(list, true);
    with_id(add("show",
                "Show one call: what was sent, each attempt, and why it waits or whether replay is "
                "safe",
                [this] { dlq::show(store(), id_, reveal_, json_); }))
        .add_flag("--reveal", reveal_, "Do not mask credentials");
    add("poison", "Count dead letters by shape, replayed and discarded ones included",
        [this] { dlq::print_poison(inbox().poison(), json_); });
  }

  void add_stopping() {
    with_id(add("pause", "Keep every worker from starting these calls",
                [this] { dlq::pause(queue(), id_, json_); }),
            "key", "A tool or a gate key");
    with_id(add("resume", "End a pause, or the hold of an outage",
                [this] { dlq::resume(store(), id_, json_); }),
            "key", "A tool or a gate key");
    add_change("cancel", "Make queued calls dead letters, with one alert between them",
               dl::State::queued, "cancelled", [this](const auto& filter, const auto& report) {
                 return queue().cancel_all(filter, selection_.dry_run, report);
               });
  }

  void add_fixing() {
    CLI::App& replay = add_change(
        "replay", "Queue dead letters again", dl::State::dead, "replayed",
        [this](const auto& filter, const auto& report) {
          support::require(!replay_.arguments || filter.task_ids.size() == 1,
                           "--arguments needs exactly one task id; --patch changes many");
          replay_.dry_run = selection_.dry_run;
          return inbox().replay_all(filter, replay_, report);
        });
    replay.add_option_function<std::string>(
        "--arguments",
        [this](const std::string& text) { replay_.arguments = arguments_in("--arguments", text); },
        "New arguments for one call, as JSON; - reads them from standard input");
    replay
        .add_option_function<std::string>(
            "--patch",
            [this](const std::string& text) { replay_.patch = arguments_in("--patch", text); },
            "A JSON merge patch for each call's arguments, in which null removes a member")
        ->excludes("--arguments");
    replay.add_flag("--new-key", replay_.new_key, "With an idempotency key that was never used");
    replay.add_flag("--force", replay_.force, "Even if the call may already have taken effect");
    replay.add_flag("--late", replay_.late, "Even if its deadline has passed");

    with_id(add("resolve", "Say that a dead letter's call did happen, which makes it done",
                [this] {
                  const dl::Verdict verdict = inbox().resolve(id_, result_);
                  dlq::print_verdict(id_, verdict, "resolved", json_);
                  status_ = verdict ? 0 : 1;
                }))
        .add_option_function<std::string>(
            "--result", [this](const std::string& text) { result_ = json_in("--result", text); },
            "Its result, as JSON; - reads it from standard input");
    add_change("discard",
               "Remove dead letters; one that may have taken effect keeps its id reserved",
               dl::State::dead, "discarded", [this](const auto& filter, const auto& report) {
                 return inbox().discard_all(filter, selection_.dry_run, report);
               });
  }

  CLI::App& app_;
  std::map<const CLI::App*, std::function<void()>> actions_;
  std::unique_ptr<dl::Store> store_;
  int status_ = 0;

  std::string db_;
  std::string file_ = "-";
  std::string id_;
  std::string state_ = "dead";
  std::string result_;
  support::CallDefaults defaults_;
  dlq::Selection selection_;
  dl::ReplayOptions replay_;
  dl::Milliseconds timeout_ = dl::Milliseconds::max();
  bool json_ = false;
  bool prometheus_ = false;
  bool reveal_ = false;
};

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{
      "Queues tool calls, stops them, and inspects and fixes those that were dead-lettered."};
  Commands commands{app};
  return support::run(app, argc, argv, [&] { return commands.run(); });
}
