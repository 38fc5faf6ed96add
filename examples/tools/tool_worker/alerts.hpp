#pragma once

#include "examples/support/http_client.hpp"
#include "examples/tools/support/log.hpp"
#include "examples/tools/tool_worker/secrets.hpp"

#include <deadletter/queue.hpp>

#include <chrono>
#include <mutex>
#include <string>
#include <thread>

namespace worker {

namespace dl = deadletter;

/// POSTs alerts to one receiver, whose format is "json", "slack" or "alertmanager".
class AlertSender {
 public:
  AlertSender(const std::string& url, const std::string& format, dl::Milliseconds timeout,
              support::Log& log)
      : format_(format),
        timeout_(timeout),
        log_(log),
        client_(secrets_.client_for("--alert-url", url,
                                    is_alertmanager_root(url, format) ? "/api/v2/alerts" : "")) {}

  dl::Receipt send(const dl::Alert& alert) {
    const std::lock_guard lock{mutex_};
    if (format_ == "slack") return folder_.offer(alert);
    return post(format_ == "json" ? dl::json_body(alert) : dl::alertmanager_body(alert));
  }

 private:
  /// Sends the folded counts as they fall due, and all that are left at the end.
  void send_counts(const std::stop_token& stop) {
    const auto flush = [&](bool all) {
      const std::lock_guard lock{mutex_};
      return folder_.flush(all);
    };
    constexpr std::chrono::seconds pause{1};
    while (dl::SteadyTimer::sleep(pause, stop), !stop.stop_requested()) flush(false);
    for (int tries = 1; !flush(true); ++tries, std::this_thread::sleep_for(pause)) {
      if (tries == 5) {
        return log_.write("trouble", "the last counts of letters were not sent: see `dlq poison`");
      }
    }
  }

  static bool is_alertmanager_root(const std::string& url, const std::string& format) {
    return format == "alertmanager" && !support::contains(Secrets{}.expand(url), "/alerts");
  }

  dl::Receipt post(const std::string& body) {
    const dl::TimePoint now = std::chrono::system_clock::now();
    if (now < not_before_) return false;
    dl::Result<std::string> reply =
        client_.post({.body = body, .timeout = timeout_, .accept = {.html = true}});
    if (reply) return true;
    secrets_.mask(reply.error());
    const dl::Decision decision = dl::RetryDecider{}.decide(dl::FailureRecord{
        .error = reply.error(), .attempts = 1, .first_seen = now, .repeat = dl::Repeat::safe});
    const bool for_good = decision.action == dl::Action::dead_letter;
    if (decision.wait && !for_good) {
      not_before_ = now + std::min<dl::Milliseconds>(*decision.wait, std::chrono::minutes{5});
    }
    log_.trouble(fmt::format("an alert was {}: {}",
                             for_good ? "refused for good (check --alert-url and --alert-format)"
                                      : "not delivered, and will be tried again",
                             dl::describe(reply.error())));
    return {false, for_good};
  }

  std::string format_;
  dl::Milliseconds timeout_;
  support::Log& log_;
  Secrets secrets_;
  support::HttpClient client_;
  std::mutex mutex_;
  dl::AlertFolder folder_{[this](const std::string& text) { return post(dl::slack_body(text)); }};
  dl::TimePoint not_before_;
  std::jthread counts_{[this](const std::stop_token& stop) { send_counts(stop); }};
};

}  // namespace worker
