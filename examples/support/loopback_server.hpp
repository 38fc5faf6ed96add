#pragma once

#include <httplib.h>

#include <csignal>
#include <cstddef>
#include <string>
#include <thread>
#include <utility>

namespace support {

/// An HTTP server on a free loopback port, which gives every POST to one handler.
class LoopbackServer {
 public:
  explicit LoopbackServer(httplib::Server::Handler handler, std::size_t threads = 16) {
    std::signal(SIGPIPE, SIG_IGN);
    server_.new_task_queue = [threads] { return new httplib::ThreadPool{threads}; };
    server_.set_tcp_nodelay(true).set_keep_alive_timeout(1).set_keep_alive_max_count(1'000'000);
    // cpp-httplib's backlog of 5 would make many clients that connect at once wait for seconds.
    socket_t listener = -1;
    server_.set_socket_options([&listener](socket_t socket) { listener = socket; });
    server_.Post(".*", std::move(handler));
    port_ = server_.bind_to_any_port("127.0.0.1");
    ::listen(listener, SOMAXCONN);
    thread_ = std::jthread{[this] { server_.listen_after_bind(); }};
    while (!server_.is_running()) std::this_thread::yield();
  }
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;
  ~LoopbackServer() { server_.stop(); }

  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

 private:
  httplib::Server server_;
  int port_ = 0;
  std::jthread thread_;
};

/// Closes the connection before the reply is whole.
inline void drop_reply(httplib::Response& response) {
  response.set_content_provider(100, "application/json",
                                [](std::size_t, std::size_t, httplib::DataSink&) { return false; });
}

}  // namespace support
