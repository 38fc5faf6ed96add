#pragma once

// The least that an MCP client needs over stdio. A real agent would use its own client.

#include <nlohmann/json.hpp>

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <stdexcept>
#include <string>
#include <vector>

namespace support {

class McpServer {
 public:
  /// Starts the server, and greets it.
  explicit McpServer(std::vector<std::string> command) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw std::runtime_error{"no socket pair"};
    }
    socket_ = ends[0];
    std::vector<char*> argv;
    argv.reserve(command.size() + 1);
    for (std::string& word : command) argv.push_back(word.data());
    argv.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const int failed = posix_spawnp(&process_, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    const nlohmann::json hello{{"protocolVersion", "2025-06-18"},
                               {"capabilities", nlohmann::json::object()},
                               {"clientInfo", {{"name", "mcp_agent"}, {"version", "1"}}}};
    if (failed != 0 || request("initialize", hello, std::chrono::minutes{2}).empty()) {
      close(socket_);
      throw std::runtime_error{command[0] + " did not start as an MCP server"};
    }
    send({{"jsonrpc", "2.0"}, {"method", "notifications/initialized"}});
  }
  McpServer(const McpServer&) = delete;
  McpServer& operator=(const McpServer&) = delete;
  ~McpServer() {
    close(socket_);
    kill(process_, SIGTERM);
    waitpid(process_, nullptr, 0);
  }

  /// The response's text, or nothing if none came in time.
  std::string request(const std::string& method, const nlohmann::json& params,
                      std::chrono::milliseconds timeout) {
    send({{"jsonrpc", "2.0"}, {"id", ++id_}, {"method", method}, {"params", params}});
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    for (std::string line; !(line = read_line(deadline)).empty();) {
      const nlohmann::json message = nlohmann::json::parse(line, nullptr, false);
      if (message.contains("id") && message["id"] == id_ && !message.contains("method")) {
        return line;
      }
    }
    return {};
  }

 private:
  void send(const nlohmann::json& message) const {
    const std::string line = message.dump() + "\n";
    ::send(socket_, line.data(), line.size(), MSG_NOSIGNAL);  // a failure shows as no response
  }

  std::string read_line(std::chrono::steady_clock::time_point deadline) {
    std::size_t end = buffer_.find('\n');
    for (std::array<char, 65536> chunk{}; end == std::string::npos;) {
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
      pollfd wanted{socket_, POLLIN, 0};
      if (left.count() <= 0 || poll(&wanted, 1, static_cast<int>(left.count())) <= 0) return {};
      const ssize_t size = read(socket_, chunk.data(), chunk.size());
      if (size <= 0) return {};
      buffer_.append(chunk.data(), static_cast<std::size_t>(size));
      end = buffer_.find('\n', buffer_.size() - static_cast<std::size_t>(size));
    }
    std::string line = buffer_.substr(0, end + 1);
    buffer_.erase(0, end + 1);
    return line;
  }

  int socket_ = -1;
  pid_t process_ = 0;
  int id_ = 0;
  std::string buffer_;
};

}  // namespace support
