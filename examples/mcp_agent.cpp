// One whole turn of an agent, with a scripted model and a real MCP server over stdio:
//   mcp_agent -- npx -y @modelcontextprotocol/server-filesystem /some/scratch/folder

#include <deadletter/agent.hpp>

#include "examples/support/command_line.hpp"
#include "examples/support/mcp_stdio.hpp"

#include <chrono>
#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

namespace dl = deadletter;
using namespace std::chrono_literals;
using nlohmann::json;

namespace {

/// The calls that the model makes, in order. This one writes a note, and then will not accept
/// that a folder cannot be read as a file.
json default_script() {
  const json write{{"name", "write_file"},
                   {"arguments", {{"path", "note.txt"}, {"content", "Hello"}}}};
  const json read{{"name", "read_text_file"}, {"arguments", {{"path", "note.txt"}}}};
  const json misread{{"name", "read_text_file"}, {"arguments", {{"path", "."}}}};
  return {write, read, misread, misread, misread, misread, misread, misread};
}

/// Only a person, or a look at the service, can tell whether a call in doubt took effect.
std::optional<bool> ask_user(const dl::ToolCall& call) {
  fmt::print("  Did this call to {} take effect? [y/n, or Enter if unsure]\n",
             support::printable(call.tool));
  std::fflush(stdout);
  std::string answer;
  std::getline(std::cin, answer);
  answer = support::lower_case(support::tidy(answer));
  if (answer == "y" || answer == "yes") return true;
  return answer == "n" || answer == "no" ? std::optional{false} : std::nullopt;
}

int take_turn(support::McpServer& server, const json& script, dl::Milliseconds budget) {
  std::map<std::string, dl::Repeat> repeats;
  const json listed = json::parse(server.request("tools/list", json::object(), 30s));
  for (const json& tool : listed.at("result").at("tools")) {
    repeats[tool.at("name")] = dl::mcp::trusted_repeat(tool);
  }

  dl::LoopGuard guard;  // one for each conversation
  int calls = 0;
  for (const json& request : script) {
    const std::string name = request.at("name");
    const dl::ToolCall call{fmt::format("call-{}", ++calls), name, request.at("arguments").dump(),
                            repeats.try_emplace(name, dl::Repeat::unsafe).first->second};
    fmt::print("Model: {} {}\n", support::printable(name), support::shortened(call.arguments));

    dl::ToolReply reply =
        guard.run(call, budget, [&](const dl::Attempt& attempt, const std::string&) {
          return dl::mcp::result_of(server.request("tools/call", request, attempt.time_left),
                                    call.arguments);
        });
    if (const auto happened = reply.in_doubt ? ask_user(call) : std::nullopt) {
      reply.text = guard.settle(call, *happened);
    }

    fmt::print("  Told: {}\n", support::shortened(reply.text, 400));
    if (reply.stuck) return fmt::print("The turn ends, because the model is stuck.\n"), 0;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> command;
  std::string script;
  dl::Milliseconds budget = 60s;
  CLI::App app{"Runs a scripted model's tool calls on an MCP server that you trust."};
  app.add_option("command", command, "The server's command, after --")->required();
  app.add_option("--script", script, R"(A JSON file like [{"name":"tool","arguments":{}}])")
      ->check(CLI::ExistingFile);
  support::add_duration(app, "--budget", budget, "The time for each call");
  app.footer("Example: mcp_agent -- npx -y @modelcontextprotocol/server-filesystem SCRATCH_FOLDER");
  return support::run(app, argc, argv, [&] {
    const json calls = script.empty() ? default_script() : json::parse(std::ifstream{script});
    support::McpServer server{command};
    return take_turn(server, calls, budget);
  });
}
