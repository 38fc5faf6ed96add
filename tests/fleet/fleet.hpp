#pragma once

#include "examples/support/loopback_server.hpp"
#include "tests/contract/fixture.hpp"

#include <map>
#include <mutex>
#include <set>

/// Real tool_worker processes, and the server that they call. The tool's name says how it behaves:
/// "keyed" honours keys, "unsafe" does not, "bad" is refused, and "killer" kills its caller.
class Fleet {
 public:
  Fleet(std::string db, std::size_t size, std::vector<std::string> options = {"--lease", "400ms"})
      : db_(std::move(db)), options_(std::move(options)), workers_(size) {}

  /// Starts every worker that is not running. `launcher` comes before the command.
  void revive(const std::vector<std::string>& launcher = {}, std::optional<std::size_t> only = {}) {
    const std::lock_guard lock{mutex_};
    for (std::size_t slot = 0; slot < workers_.size(); ++slot) {
      if ((workers_[slot] && !workers_[slot]->has_ended()) || only.value_or(slot) != slot) continue;
      std::vector<std::string> words = launcher;
      words.insert(words.end(), {BIN_DIR + "/tool_worker"s, "--db", db_, "--url",
                                 fmt::format("{}/{}", server_.url(), slot), "--alert-url",
                                 server_.url() + "/0/alert", "--threads", "2", "--backoff", "5ms"});
      words.insert(words.end(), options_.begin(), options_.end());
      workers_[slot] = std::make_unique<Process>(words);
      ++starts_;
    }
  }

  void kill(std::size_t slot) {
    const std::lock_guard lock{mutex_};
    workers_[slot].reset();
  }

  /// Keeps the workers running until nothing is left to do.
  bool drain(dl::Store& store) {
    return eventually([&] {
      revive();
      const dl::store::Survey survey = store.survey("", 64);
      return survey.heads.empty() && !survey.first_lease_end && !survey.has_alerts;
    });
  }

  /// Nothing is lost, nothing took effect twice, and every letter was alerted.
  void check_books(const Scratch& scratch, const std::vector<dl::ToolCall>& calls) {
    const std::lock_guard lock{mutex_};
    for (const dl::ToolCall& call : calls) {
      const dl::CallRecord record = scratch.record(call.task_id);
      INFO(call.task_id << " is " << to_string(record.state) << ", "
                        << to_string(record.history.reason));
      if (record.state == dl::State::done) {
        REQUIRE(effects_[call.task_id] == 1);
        continue;
      }
      REQUIRE(record.state == dl::State::dead);
      REQUIRE(effects_[call.task_id] <= 1);
      REQUIRE(alerted_.contains(call.task_id));
    }
  }

  [[nodiscard]] int requests() const { return requests_; }
  [[nodiscard]] std::size_t starts() const { return starts_; }

  static std::vector<dl::ToolCall> mixed_calls(const std::string& prefix, int each) {
    std::vector<dl::ToolCall> calls =
        calls_named(prefix + "k", each * 4, dl::Repeat::keyed, "keyed");
    std::ranges::move(calls_named(prefix + "u", each, dl::Repeat::unsafe, "unsafe"),
                      std::back_inserter(calls));
    calls.push_back(call_named(prefix + "b", dl::Repeat::keyed, "bad"));
    return calls;
  }

 private:
  void serve(const httplib::Request& request, httplib::Response& response) {
    const std::lock_guard lock{mutex_};
    const nlohmann::json body = nlohmann::json::parse(request.body);
    const std::string tool = request.path.substr(3);
    if (tool == "alert") {
      alerted_.insert(body.value("task_id", ""));
      return;
    }
    ++requests_;
    if (tool == "killer") {
      workers_[std::stoul(request.path.substr(1))].reset();
    } else if (tool == "bad") {
      response.status = 400;
    } else if (tool == "unsafe" ||
               keys_.insert(request.get_header_value("Idempotency-Key")).second) {
      ++effects_[body.at("id")];
    }
  }

  std::string db_;
  std::vector<std::string> options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Process>> workers_;
  std::size_t starts_ = 0;
  std::atomic<int> requests_ = 0;
  std::set<std::string> keys_;
  std::map<std::string, int> effects_;
  std::set<std::string> alerted_;
  support::LoopbackServer server_{
      [this](const auto& request, auto& response) { serve(request, response); }, 32};
};
