#pragma once

// Stand-ins for the parts of a user's program that the documents' snippets mention.

#include <deadletter/agent.hpp>
#include <deadletter/asio.hpp>
#include <deadletter/curl.hpp>
#include <deadletter/httplib.hpp>
#include <deadletter/rabbitmq.hpp>
#include <deadletter/redis.hpp>
#include <deadletter/sqs.hpp>
#include <deadletter/store/postgres.hpp>
#include <deadletter/store/sqlite.hpp>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace asio = boost::asio;
namespace dl = deadletter;
using namespace std::chrono_literals;
using nlohmann::json;

struct Reply {
  bool complete = false;
  int status = 0;
  std::map<std::string, std::string> headers;
  std::string body;
};

inline Reply post(const auto&... /*request*/) { return {}; }
inline asio::awaitable<dl::Result<std::string>> async_post(dl::Milliseconds /*timeout*/) {
  co_return "";
}
inline std::string ask_model(std::string_view /*error*/) { return {}; }
inline std::string call_tool(const auto&... /*request*/) { return {}; }
inline dl::Result<std::string> ask_provider(const auto&... /*request*/) { return std::string{}; }
inline void tell_model(std::string_view /*text*/) {}
inline void end_turn() {}
inline void sign_in_again() {}
inline void drop_oldest_messages() {}
inline void schedule(dl::Milliseconds /*delay*/) {}
inline void change_visibility(std::chrono::seconds /*timeout*/) {}
inline void send_to_dead_letter_queue(std::string_view /*note*/) {}
inline void delete_message() {}
inline void publish(std::string_view /*queue*/, std::string_view /*note*/) {}
inline void acknowledge() {}
inline std::optional<dl::Error> send_to_tool(const dl::ToolCall& /*call*/) { return {}; }
inline void park(const auto&... /*call*/) {}
inline void page_someone(const auto& /*alert*/) {}

// The tutorial's agent: the parts that its reader supplies, and what one step leaves for the next.
struct ModelCall {
  std::string id;
  std::string name;
  json arguments;
};
struct Chat {
  std::string id;
  std::string (*request)();
  std::vector<ModelCall> (*add_answer)(const std::string& body);
  void (*add_result)(const std::string& id, const std::string& text);
};
struct McpClient {
  std::string (*request)(const std::string& method, const json& params, dl::Milliseconds timeout);
};
inline Chat chat;
inline McpClient server;
inline CURL* curl;
inline bool stuck;
inline std::map<std::string, dl::Repeat> repeats;
inline dl::ToolCall call{"", "", "", dl::Repeat::unsafe};
inline dl::ToolReply reply;
inline dl::SqliteStore store{":memory:"};
inline dl::Result<std::string, dl::GaveUp> ask(const std::string& /*body*/) { return ""; }
inline std::string run_tool(const ModelCall& /*wanted*/) { return {}; }

inline int attempts;
inline dl::TimePoint first_seen;
inline dl::TimePoint now;
inline std::string arguments;
inline std::string turn_json;
inline dl::HttpError failure;
inline PGconn* connection;
inline std::map<std::string, std::string> queue_attributes;
inline std::map<std::string, std::string> system_attributes;
inline std::map<std::string, std::string> message_attributes;
inline std::size_t message_size;
inline std::string note_header;
inline bool redelivered;
inline dl::OutageGate gate;
inline const dl::RetryDecider<> decider;
