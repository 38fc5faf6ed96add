#pragma once

#include "tests/support/catch.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>
#include <vector>

/// A loopback proxy that cuts a connection at every `period`th COMMIT: by turns before the server
/// has seen it, and after the server has carried it out.
class CommitCutter {
 public:
  CommitCutter(int server_port, int period) : server_(loopback(server_port)), period_(period) {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    REQUIRE(bind(listener_, reinterpret_cast<sockaddr*>(&address), size) == 0);
    REQUIRE(listen(listener_, 64) == 0);
    getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
    port_ = ntohs(address.sin_port);
    acceptor_ = std::jthread{[this] {
      std::vector<std::jthread> relays;
      for (int client = 0; (client = accept(listener_, nullptr, nullptr)) >= 0;) {
        relays.emplace_back([this, client](const std::stop_token& stop) { relay(client, stop); });
      }
    }};
  }
  CommitCutter(const CommitCutter&) = delete;
  CommitCutter& operator=(const CommitCutter&) = delete;
  ~CommitCutter() {
    shutdown(listener_, SHUT_RDWR);
    acceptor_.join();
    close(listener_);
  }

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] int cuts() const { return cuts_; }

 private:
  static sockaddr_in loopback(int port) {
    return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  }

  void relay(int client, const std::stop_token& stop) {
    std::array<pollfd, 2> ends{{{client, POLLIN, 0}, {socket(AF_INET, SOCK_STREAM, 0), POLLIN, 0}}};
    const int on = 1;
    for (const pollfd& end : ends) setsockopt(end.fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    bool open =
        connect(ends[1].fd, reinterpret_cast<const sockaddr*>(&server_), sizeof server_) == 0;
    bool drop_reply = false;
    for (std::array<char, 65536> buffer{}; open && !stop.stop_requested();) {
      if (poll(ends.data(), 2, 20) <= 0) continue;
      const std::size_t from = ends[0].revents != 0 ? 0 : 1;
      const ssize_t size = read(ends[from].fd, buffer.data(), buffer.size());
      if (size <= 0 || (from == 1 && drop_reply)) break;
      const std::string_view bytes{buffer.data(), static_cast<std::size_t>(size)};
      if (from == 0 && bytes.ends_with("COMMIT\0"s) && ++commits_ % period_ == 0) {
        if (++cuts_ % 2 == 0) break;
        drop_reply = true;
      }
      open = send(ends[1 - from].fd, bytes.data(), bytes.size(), MSG_NOSIGNAL) == size;
    }
    for (const pollfd& end : ends) close(end.fd);
  }

  sockaddr_in server_;
  int period_;
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  int port_ = 0;
  std::atomic<int> commits_ = 0;
  std::atomic<int> cuts_ = 0;
  std::jthread acceptor_;
};
