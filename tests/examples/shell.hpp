#pragma once

#include "examples/support/loopback_server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

#include <nlohmann/json.hpp>

#include <functional>
#include <mutex>

using nlohmann::json;

struct Shell {
  TempDir folder;
  std::string db = folder / "queue.db";

  [[nodiscard]] Finished dlq(std::vector<std::string> words, const std::string& input = "") const {
    words.insert(words.begin(), {"dlq", "--db", db});
    return run(words, input);
  }
  void enqueue(const std::string& lines) const { REQUIRE(dlq({"enqueue"}, lines).status == 0); }
  [[nodiscard]] json stats() const { return json::parse(dlq({"stats", "--json"}).out); }

  [[nodiscard]] std::vector<std::string> worker(const support::LoopbackServer& server,
                                                std::vector<std::string> more = {}) const {
    more.insert(more.begin(), {"tool_worker", "--db", db, "--url", server.url() + "/tools",
                               "--alert-url", server.url() + "/alerts", "--until-idle"});
    return more;
  }
};

inline std::string line_for(const std::string& id, const std::string& tool,
                            const json& arguments = json::object(), const char* repeat = "keyed") {
  return json{{"task_id", id}, {"tool", tool}, {"arguments", arguments}, {"repeat", repeat}}
             .dump() +
         "\n";
}

/// Tools, and a receiver of alerts, that remember what they are sent.
class Service {
 public:
  /// `answer` is given the calls to tools, one at a time.
  explicit Service(httplib::Server::Handler answer = [](const auto&, auto&) {})
      : answer_(std::move(answer)) {}

  [[nodiscard]] std::vector<httplib::Request> sent_to(std::string_view path) {
    const std::lock_guard lock{mutex_};
    std::vector<httplib::Request> found;
    std::ranges::copy_if(requests_, std::back_inserter(found),
                         [&](const auto& request) { return request.path == path; });
    return found;
  }

 private:
  httplib::Server::Handler answer_;
  std::mutex mutex_;
  std::vector<httplib::Request> requests_;

 public:
  support::LoopbackServer server{
      [this](const httplib::Request& request, httplib::Response& response) {
        const std::lock_guard lock{mutex_};
        requests_.push_back(request);
        if (request.path != "/alerts") answer_(request, response);
      }};
};
