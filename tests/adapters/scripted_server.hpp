#pragma once

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

/// What the server does with one request.
struct Act {
  std::string bytes{};
  bool hang_up = false;
};

inline Act reply(int status, const std::string& body = "", const std::string& headers = "") {
  return {"HTTP/1.1 " + std::to_string(status) + " X\r\n" + headers +
          "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body};
}
inline Act hang_up() { return {.hang_up = true}; }
inline Act stay_silent() { return {}; }
inline Act half_a_reply() { return {"HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nhalf"}; }

/// A loopback server that answers requests from a script, byte for byte, and counts them.
/// A request's body must be "{}" or empty. With no script, its port refuses connections.
class ScriptedServer {
 public:
  explicit ScriptedServer(std::vector<Act> script) : script_(std::move(script)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    if (::bind(listener_, reinterpret_cast<sockaddr*>(&address), size) != 0) {
      throw std::runtime_error{"no loopback port is free"};
    }
    ::getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
    port = ntohs(address.sin_port);
    if (script_.empty()) return;
    ::listen(listener_, 8);
    thread_ = std::jthread{[this](const std::stop_token& stop) {
      while (readable(listener_, stop)) {
        const int peer = ::accept(listener_, nullptr, nullptr);
        ++connections;
        serve(peer, stop);
        ::close(peer);
      }
    }};
  }
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer() {
    thread_ = {};
    ::close(listener_);
  }

  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port); }

  std::uint16_t port = 0;
  std::atomic<std::size_t> requests = 0;
  std::atomic<std::size_t> connections = 0;

 private:
  static bool readable(int socket, const std::stop_token& stop) {
    pollfd wanted{socket, POLLIN, 0};
    while (!stop.stop_requested()) {
      if (::poll(&wanted, 1, 5) > 0) return true;
    }
    return false;
  }

  void serve(int peer, const std::stop_token& stop) {
    std::string request;
    for (char c = 0; readable(peer, stop) && ::recv(peer, &c, 1, 0) == 1;) {
      request += c;
      const bool has_body = request.find("Content-Length: 2\r") != std::string::npos;
      if (!request.ends_with(has_body ? "\r\n\r\n{}" : "\r\n\r\n")) continue;
      request.clear();
      const std::size_t turn = requests++;
      const Act act = turn < script_.size() ? script_[turn] : reply(200, "unscripted");
      ::send(peer, act.bytes.data(), act.bytes.size(), MSG_NOSIGNAL);
      if (act.hang_up) return;
    }
  }

  std::vector<Act> script_;
  int listener_ = ::socket(AF_INET, SOCK_STREAM, 0);
  std::jthread thread_;
};
