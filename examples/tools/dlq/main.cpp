// The command line for a queue and its dead letters.

#include "examples/support/command_line.hpp"
#include "examples/tools/dlq/enqueue.hpp"
#include "examples/tools/dlq/letters.hpp"
#include "examples/tools/dlq/show.hpp"
#include "examples/tools/dlq/stats.hpp"
#include "examples/tools/support/open_store.hpp"

#include <algorithm>
#include <iostream>
#include <memory>
#include <optional>
#include <sstream>
#include <string>

namespace dl = deadletter;

namespace {

struct Request {
  std::string db;
  std::string file = "-";
  std::string id;
  dlq::Selection selection;
  dl::ReplayOptions replay;
  bool json = false;
  bool prometheus = false;
  bool reveal = false;
};

/// As `enqueue` would take them: a file's byte order mark is dropped, and a string of JSON
/// unwrapped.
std::string new_arguments(std::string text) {
  if (text == "-") text = (std::ostringstream{} << std::cin.rdbuf()).str();
  const std::string_view json = support::tidy(text);
  std::string arguments = json.starts_with('"') && support::is_json(json)
                              ? nlohmann::json::parse(json).get<std::string>()
                              : std::string{json};
  support::require(support::is_json(arguments), "--arguments is not valid JSON");
  support::require(!support::contains(arguments, "[redacted]"),
                   "--arguments holds a masked value: copy it from show --reveal");
  return arguments;
}

std::vector<std::string> reasons_to_park() {
  std::vector<std::string> names;
  for (auto reason = dl::Reason::permanent_error; reason <= dl::Reason::queue_limit;
       reason = static_cast<dl::Reason>(static_cast<int>(reason) + 1)) {
    names.emplace_back(to_string(reason));
  }
  return names;
}

void describe(CLI::App& app, Request& request) {
  app.require_subcommand(0, 1)->fallthrough();
  app.add_flag("--json", request.json, "Print JSON");
  app.add_option("--db", request.db, "A SQLite file, or a postgresql:// URL")
      ->required()
      ->envname("DEADLETTER_DB");
  const auto command = [&](const char* name, const char* help) {
    CLI::App* added = app.add_subcommand(name, help);
    added->add_flag("--json", request.json, "Print JSON");
    return added;
  };
  const auto selecting = [&](const char* name, const char* help) {
    CLI::App* added = command(name, help);
    dl::LetterFilter& filter = request.selection.filter;
    // An unset shell variable must not select everything.
    const auto not_empty = [](const std::string& text) {
      return text.empty() ? "must not be empty" : "";
    };
    added->add_option("--shape", filter.shape, "Only letters of this shape")->check(not_empty);
    added->add_option("--class", filter.error_class, "Only letters of this error class")
        ->check(not_empty)
        ->check([](const std::string& text) {
          return std::ranges::count(reasons_to_park(), text) > 0 ? "that is a reason: use --reason"
                                                                 : "";
        });
    added->add_option("--reason", request.selection.reason, "Only letters parked for this reason")
        ->transform(CLI::IsMember(reasons_to_park(), CLI::ignore_case));
    added->add_option("--tool", filter.tool, "Only calls to this tool")->check(not_empty);
    added->add_option("--limit", filter.limit, "At most this many, in the order they were enqueued")
        ->check(CLI::Range(0, 1'000'000'000));
    return added;
  };
  const auto changing = [&](const char* name, const char* help) {
    CLI::App* added = selecting(name, help);
    added->add_option("id", request.selection.ids, "Task ids");
    added->add_flag("--dry-run", request.replay.dry_run,
                    "Say what would happen, and change nothing");
    return added;
  };

  CLI::App* enqueue = command("enqueue", "Queue calls from JSON lines: all of them, or none");
  enqueue->add_option("file", request.file, "Default: standard input");
  enqueue->footer(R"(Each line is like
  {"task_id":"call-17","tool":"charge","arguments":{"amount":500},"repeat":"keyed","messages":[]}
"repeat" is safe, keyed or unsafe. "arguments" may be a string of JSON.
Optional: "messages", "idempotency_key", "key_lifetime", "deadline" and "gate".)");
  command("stats", "Count the calls in each state, and show outages")
      ->add_flag("--prometheus", request.prometheus, "Print Prometheus text")
      ->excludes("--json");
  selecting("list", "List dead letters");
  CLI::App* show =
      command("show", "Show one call: what was sent, each attempt, and whether replay is safe");
  show->add_option("id", request.id, "A task id")->required();
  show->add_flag("--reveal", request.reveal, "Do not mask credentials");
  command("poison", "Count dead letters by shape, replayed and discarded ones included");
  CLI::App* replay = changing("replay", "Queue dead letters again");
  replay->add_option_function<std::string>(
      "--arguments",
      [&](const std::string& text) { request.replay.arguments = new_arguments(text); },
      "New arguments for one call, as JSON; - reads them from standard input");
  replay->add_flag("--force", request.replay.force,
                   "Even if the call may already have taken effect");
  replay->add_flag("--late", request.replay.late, "Even if its deadline has passed");
  changing("discard", "Remove dead letters; one that may have taken effect keeps its id reserved");
}

void show(dl::Store& store, const Request& request) {
  const std::optional<dl::CallRecord> record = dl::Queue{store}.find(request.id);
  if (!record) throw std::runtime_error{request.id + ": there is no such call"};
  const dlq::Show view{*record, dl::Inbox{store}.replay({&*record, 1}, {.dry_run = true})[0],
                       request.reveal};
  request.json ? view.print_json() : view.print_for_people(store.now());
}

int replay(dl::Store& store, const Request& request) {
  support::require(!request.replay.arguments || request.selection.ids.size() == 1,
                   "--arguments needs exactly one task id");
  return dlq::act_on(store, request.selection,
                     request.replay.dry_run ? "would be replayed" : "replayed", request.json,
                     [&](dlq::Page page) { return dl::Inbox{store}.replay(page, request.replay); });
}

int execute(std::string_view command, const Request& request) {
  if (command == "enqueue") return dlq::enqueue(request.db, request.file, request.json);
  const std::unique_ptr<dl::Store> store = support::open_store(request.db, false);
  const dl::Inbox inbox{*store};
  if (command == "replay") return replay(*store, request);
  if (command == "discard") {
    return dlq::act_on(*store, request.selection,
                       request.replay.dry_run ? "would be discarded" : "discarded", request.json,
                       [&](dlq::Page page) { return inbox.discard(page, request.replay.dry_run); });
  }
  if (command == "list") {
    dlq::list(inbox, request.selection, request.json);
  } else if (command == "show") {
    show(*store, request);
  } else if (command == "poison") {
    dlq::print_poison(inbox.poison(), request.json);
  } else if (request.json) {
    dlq::print_stats_json(store->stats());
  } else if (request.prometheus) {
    dlq::print_stats_prometheus(store->stats());
  } else {
    dlq::print_stats_table(store->stats());
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  Request request;
  CLI::App app{
      "Queues tool calls, and inspects, replays or discards those that were dead-lettered."};
  describe(app, request);
  return support::run(app, argc, argv, [&] {
    support::require(!app.get_subcommands().empty(), "give a command: see --help");
    return execute(app.get_subcommands()[0]->get_name(), request);
  });
}
