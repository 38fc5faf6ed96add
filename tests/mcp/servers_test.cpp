#include <deadletter/agent.hpp>

#include "examples/support/loopback_server.hpp"
#include "examples/support/mcp_stdio.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

#include <cstdlib>

using nlohmann::json;

namespace {

std::string from_launcher(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any
  if (value == nullptr) throw std::runtime_error{"run these tests with: tests/run mcp"};
  return value;
}

/// The SDK's server, over one transport or the other.
struct Shop {
  TempDir folder;
  std::vector<std::string> command{from_launcher("MCP_NODE"),
                                   from_launcher("MCP_FOLDER") + "/server.mjs", folder / "effects"};
  std::optional<support::McpServer> stdio;
  std::optional<Process> http;
  std::string url;
  std::string session;
  dl::LoopGuard guard;
  int calls = 0;

  void start(bool over_http) {
    if (!over_http) return void(stdio.emplace(command));
    url = support::LoopbackServer{[](const auto&, auto&) {}, 1}.url();  // a port that is free
    command.push_back(url.substr(url.rfind(':') + 1));
    http.emplace(command);
    const json hello{{"protocolVersion", "2025-06-18"},
                     {"capabilities", json::object()},
                     {"clientInfo", {{"name", "test"}, {"version", "1"}}}};
    REQUIRE(eventually([&] {
      const httplib::Result reply = post("initialize", hello, 30s);
      return reply && !(session = reply->get_header_value("mcp-session-id")).empty();
    }));
  }

  httplib::Result post(const std::string& method, const json& params, dl::Milliseconds timeout) {
    httplib::Client client{url};
    client.set_read_timeout(timeout);
    httplib::Headers headers{{"Accept", "application/json, text/event-stream"}};
    if (!session.empty()) headers.emplace("Mcp-Session-Id", session);
    return client.Post(
        "/", headers,
        json{{"jsonrpc", "2.0"}, {"id", ++calls}, {"method", method}, {"params", params}}.dump(),
        "application/json");
  }

  dl::Result<std::string> send(const dl::ToolCall& call, dl::Milliseconds timeout) {
    const json params{{"name", call.tool}, {"arguments", json::parse(call.arguments)}};
    if (stdio) {
      return dl::mcp::result_of(stdio->request("tools/call", params, timeout), call.arguments);
    }
    const httplib::Result reply = post("tools/call", params, timeout);
    if (!reply) return dl::TransportError{dl::Transport::timed_out};
    return dl::mcp::result_of(reply->status, reply->headers, reply->body, call.arguments);
  }

  /// The model makes one call `times` times. Returns the last reply.
  dl::ToolReply ask(const std::string& tool, int times, dl::Repeat repeat = dl::Repeat::unsafe,
                    const json& item = "tea") {
    const dl::ToolCall call{std::to_string(++calls), tool, json{{"item", item}}.dump(), repeat};
    dl::ToolReply reply = guard.run(call, tool == "hang" ? 2s : 60s,
                                    [&](const dl::Attempt& attempt, const std::string&) {
                                      return send(call, attempt.time_left);
                                    });
    return times == 1 ? reply : ask(tool, times - 1, repeat, item);
  }

  [[nodiscard]] long effects(const std::string& tool) const {
    return std::ranges::count(lines_of(read_file(folder / "effects")), tool);
  }
};

}  // namespace

TEST_CASE_METHOD(Shop, "the SDK's tools, over both transports") {
  start(GENERATE(false, true));
  CHECK(ask("buy", 2).text == "bought");
  CHECK(effects("buy") == 2);
  for (const char* tool : {"hang", "bad_output", "late_throttle"}) {
    INFO(tool);
    CHECK(ask(tool, 30).stuck);
    CHECK(effects(tool) == 1);
  }
  CHECK(ask("tests", 5).refused);
  CHECK(effects("tests") == 2);
  CHECK(ask("locked", 1, dl::Repeat::safe).text == "3 rows");
  CHECK(ask("echo", 1, dl::Repeat::safe, "rate limit exceeded, retry in 2 seconds").failed);
  CHECK(effects("echo") == 1);
  CHECK(contains(ask("buy", 1, dl::Repeat::unsafe, 7).text, "Nothing was changed"));
  CHECK(contains(ask("absent", 1).text, "Nothing was changed"));
}

TEST_CASE_METHOD(Shop, "a session that the server does not know asks for a new one") {
  start(true);
  const std::string known = std::exchange(session, "forgotten");
  const dl::ToolCall call{"a", "buy", R"({"item":"tea"})", dl::Repeat::unsafe};
  const dl::ToolReply reply =
      guard.run(call, {.budget = 60s, .repeat = call.repeat, .remedies = dl::Remedy::new_session},
                [&](const dl::Attempt& attempt, const std::string&) {
                  if (attempt.remedy == dl::Remedy::new_session) session = known;
                  return send(call, attempt.time_left);
                });
  CHECK(reply.text == "bought");
  CHECK(effects("buy") == 1);
}

TEST_CASE_METHOD(Shop, "mcp_agent asks its user to settle a doubt") {
  const json hang{{"name", "hang"}, {"arguments", {{"item", "tea"}}}};
  write_file(folder / "script", json{hang, hang, hang}.dump());
  command.insert(command.begin(),
                 {"mcp_agent", "--budget", "1s", "--script", folder / "script", "--"});
  const Finished done = run(command, "\nn\ny\n");
  CHECK(contains(done.out, "did take effect"));
  CHECK(effects("hang") == 2);
}

TEST_CASE_METHOD(Shop, "mcp_agent on the official filesystem server") {
  const Finished done =
      run({"mcp_agent", "--", command[0],
           from_launcher("MCP_FOLDER") +
               "/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js",
           folder / ""});
  CHECK(read_file(folder / "note.txt") == "Hello");
  CHECK(contains(done.out, "failed: EISDIR"));
  CHECK(contains(done.out, "the model is stuck"));
}
