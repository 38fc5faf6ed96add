#include "examples/support/loopback_server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

TEST_CASE("http_retry gets through a server that misbehaves, with one key throughout") {
  std::atomic<int> requests = 0;
  std::atomic<int> keyed = 0;
  const support::LoopbackServer server{[&](const httplib::Request& request,
                                           httplib::Response& response) {
    keyed += request.get_header_value("Idempotency-Key") == "k1" ? 1 : 0;
    switch (++requests) {
      case 1: return support::drop_reply(response);
      case 2:
        return response.set_content(R"({"ok":false,"error":"ratelimited"})", "application/json");
      default: return response.set_content("done", "text/plain");
    }
  }};
  const Finished done = run({"http_retry", server.url(), "--key", "k1"});
  CHECK(done.out == "done\n");
  CHECK(requests == 3);
  CHECK(keyed == 3);
}

TEST_CASE("http_retry does not sit out a wait that is past its budget") {
  const support::LoopbackServer server{[](const httplib::Request&, httplib::Response& response) {
    response.status = 429;
    response.set_header("Retry-After", "3600");
  }};
  const Finished done = run({"http_retry", server.url()});
  CHECK(done.status == 1);
  CHECK(contains(done.err, "dead_letter (rate_limited, deadline)"));
  CHECK(contains(run({"http_retry", "file:///etc/passwd"}).err, "must look like http://"));
}

TEST_CASE("libcurl does not resend by itself when a reused connection dies") {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t size = sizeof address;
  REQUIRE(bind(listener, reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(listen(listener, 8) == 0);
  getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
  Process client{{"http_retry", fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port))}};

  int connection = -1;
  REQUIRE(eventually([&] { return (connection = accept(listener, nullptr, nullptr)) >= 0; }));
  const auto read_request = [&] {
    for (char c = 0; c != '}';) REQUIRE(read(connection, &c, 1) == 1);
  };
  const std::string_view busy = "HTTP/1.1 429 Busy\r\nContent-Length: 0\r\n\r\n";
  read_request();
  REQUIRE(write(connection, busy.data(), busy.size()) > 0);
  read_request();
  close(connection);

  CHECK(contains(client.wait().err, "dead_letter (disconnected, outcome_unknown)"));
  CHECK(accept(listener, nullptr, nullptr) < 0);
  close(listener);
}
