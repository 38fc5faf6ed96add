// Decides recorded HTTP responses, one JSON line each.

#include <deadletter/response.hpp>

#include "examples/support/command_line.hpp"
#include "examples/support/terminal.hpp"
#include "examples/tools/support/call_json.hpp"
#include "examples/tools/support/json_lines.hpp"
#include "examples/tools/support/response_json.hpp"

#include <chrono>
#include <limits>
#include <optional>
#include <string>

namespace dl = deadletter;
using support::Json;
using support::JsonObject;
using support::JsonType;

namespace {

/// Empty for a success.
std::optional<dl::Decision> decide(const JsonObject& line) {
  static const dl::RetryDecider decider;
  const support::Response response{line.object("error")};
  const dl::TimePoint now = line.time("now").value_or(std::chrono::system_clock::now());
  const dl::TimePoint first_seen = line.time("first_seen").value_or(now);
  const int attempts = line.find("attempts") != nullptr
                           ? line.integer("attempts", 1, std::numeric_limits<int>::max())
                           : 1;

  const dl::Repeat repeat =
      line.find("repeat") != nullptr ? support::repeat_in(line) : dl::Repeat::keyed;

  std::optional<dl::HttpError> error =
      dl::failure_in(response.status, response.headers, response.body);
  if (!error) return std::nullopt;
  return decider.decide(dl::FailureRecord{.error = std::move(*error),
                                          .attempts = attempts,
                                          .first_seen = first_seen,
                                          .now = now,
                                          .repeat = repeat});
}

void print_json(const JsonObject::Member* id, const std::optional<dl::Decision>& decision) {
  std::string id_json = "null";
  if (id != nullptr) id_json = id->type == JsonType::number ? id->text : support::quoted(id->text);
  if (!decision) {
    return fmt::print(
        R"({{"id":{},"action":"none","delay_ms":0,"reason":null,"class":"success","wait_ms":null,"outcome_unknown":false}})"
        "\n",
        id_json);
  }
  fmt::print(
      R"({{"id":{},"action":"{}","delay_ms":{},"reason":"{}","class":"{}","wait_ms":{},"outcome_unknown":{}}})"
      "\n",
      id_json, decision->action, decision->delay.count(), decision->reason, decision->error_class,
      decision->wait ? std::to_string(decision->wait->count()) : "null", decision->outcome_unknown);
}

void add_row(support::Table& table, const std::string& id,
             const std::optional<dl::Decision>& decision) {
  if (!decision) return table.add({id, "success", "none", "-", "-", "-", "-"});
  table.add({id, fmt::to_string(decision->error_class), fmt::to_string(decision->action),
             decision->action == dl::Action::backoff ? dl::format_duration(decision->delay) : "-",
             decision->wait ? dl::format_duration(*decision->wait) : "-",
             fmt::to_string(decision->reason), decision->outcome_unknown ? "unknown" : "none"});
}

}  // namespace

int main(int argc, char** argv) {
  std::string file = "-";
  bool as_table = false;
  CLI::App app{"Says what to do about each HTTP response: retry, back off or dead-letter."};
  app.add_option("file", file, "JSON lines to read (default: standard input)");
  app.add_flag("--table", as_table, "Print a table for people instead of JSON lines");
  app.footer(R"(Each line is like
  {"id":"a","error":{"status":429,"headers":{"retry-after":"20"},"body":"..."}}
and may add "repeat" (safe, unsafe, or keyed by default), "attempts" (1),
"first_seen" and "now" (2026-06-01T12:00:00Z).
A bad line is reported and skipped, and the exit status is then 1.)");

  return support::run(app, argc, argv, [&] {
    support::Table table{{"ID", "CLASS", "ACTION", "DELAY", "SERVER WAIT", "REASON", "EFFECT"}};
    const std::size_t bad =
        support::for_each_json_line(file, [&](const JsonObject& line, std::size_t) {
          if (as_table) return add_row(table, line.text_or("id", "-"), decide(line));
          print_json(line.find("id"), decide(line));
        });
    if (as_table) table.print();
    return bad == 0 ? 0 : 1;
  });
}
