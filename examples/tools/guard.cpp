// Replays recorded conversations through the loop guard, one tool call to a JSON line.

#include <deadletter/agent.hpp>

#include "examples/support/command_line.hpp"
#include "examples/tools/support/call_json.hpp"
#include "examples/tools/support/json_lines.hpp"
#include "examples/tools/support/response_json.hpp"

#include <chrono>
#include <map>
#include <optional>
#include <string>

namespace dl = deadletter;

namespace {

/// Empty if the call succeeded.
std::optional<dl::Error> error_in(const support::JsonObject& line, const dl::ToolCall& call) {
  if (line.find("error") == nullptr) return std::nullopt;
  const auto [status, headers, body] = support::Response{line.object("error")};
  std::optional<dl::HttpError> error = dl::failure_in(status, headers, body);
  using Source = dl::HttpError::Source;
  if (!error || (error->source != Source::tool && error->source != Source::json_rpc)) return error;
  return dl::mcp::result_of(status, headers, body, call.arguments).error();
}

/// A log has each call's ending, after whatever retries its agent made, so nothing is retried here.
dl::ToolReply replay(dl::LoopGuard& guard, const dl::ToolCall& call, std::optional<dl::Error> error,
                     dl::TimePoint now) {
  dl::ToolReply reply = guard.check(call, now);
  if (reply.refused) return reply;
  if (!error) return guard.succeeded(call, reply), reply;
  dl::Call life{{.repeat = call.repeat, .max_attempts = 1}};
  (void)life.next(now);
  const dl::Decision decision = life.failed(std::move(*error), now);
  return guard.failed(call, std::move(reply), {decision, life.attempts()}, now);
}

}  // namespace

int main(int argc, char** argv) {
  std::string file = "-";
  CLI::App app{
      "Shows which of your agent's recorded tool calls the loop guard would have refused."};
  app.add_option("file", file, "JSON lines to read (default: standard input)");
  app.footer(R"(Each line is like
  {"conversation":"c1","task_id":"call-2","tool":"charge","arguments":{},"repeat":"keyed","error":{"status":504}}
A line without "error" succeeded. "error" is as for decide, and "now" may give the call's time.
A bad line is reported and skipped, and the exit status is then 1.)");

  return support::run(app, argc, argv, [&] {
    std::map<std::string, dl::LoopGuard> guards;
    const dl::TimePoint start = std::chrono::system_clock::now();
    const std::size_t bad =
        support::for_each_json_line(file, [&](const support::JsonObject& line, std::size_t) {
          const dl::ToolCall call = support::call_in(line);
          const dl::ToolReply reply =
              replay(guards[line.text_or("conversation", "")], call, error_in(line, call),
                     line.time("now").value_or(start));
          fmt::print("{}\n",
                     support::to_text(
                         {{"task_id", call.task_id},
                          {"sent", !reply.refused},
                          {"key_of", reply.refused ? support::Json() : support::Json(reply.key_of)},
                          {"say", reply.failed ? support::Json(reply.text) : support::Json()}}));
        });
    return bad == 0 ? 0 : 1;
  });
}
