// A worker that runs each queued call as an HTTP POST.

#include <deadletter/queue.hpp>

#include "examples/support/accept_option.hpp"
#include "examples/support/command_line.hpp"
#include "examples/tools/support/open_store.hpp"
#include "examples/tools/support/post_call.hpp"
#include "examples/tools/support/retry_settings.hpp"
#include "examples/tools/support/signals.hpp"
#include "examples/tools/support/timestamp.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <thread>

namespace dl = deadletter;
using namespace std::chrono_literals;

namespace {

struct Settings {
  std::string db;
  std::string url;
  std::string alert_url;
  bool until_idle = false;
  int threads = 4;
  support::RetrySettings retry;
  support::AcceptOption accept;
  dl::Milliseconds lease = 30s;
  dl::Milliseconds timeout = 30s;
};

void log(std::string_view message) {
  fmt::print(stderr, "tool_worker: {}\n", support::printable(dl::scrub(message)));
}

/// The same trouble is reported once a minute, not on every try.
void log_trouble(std::string_view message) {
  static std::mutex mutex;
  static std::string last;
  static dl::SteadyTime next;
  const std::lock_guard lock{mutex};
  const dl::SteadyTime now = std::chrono::steady_clock::now();
  if (message == last && now < next) return;
  last = message;
  next = now + 1min;
  log(fmt::format("{}; trying again", message));
}

void log_failure(const dl::ToolCall& call, const dl::Attempts& attempts,
                 const dl::Decision& decision) {
  const bool slowed = attempts.age_slowed && decision.action != dl::Action::dead_letter;
  log(fmt::format("{} to {}, attempt {}: {} -> {}{}", call.task_id, call.tool, attempts.count,
                  support::shortened(attempts.last_error(), 200), decision,
                  slowed ? "; its age is slowed, because the tool looks down" : ""));
}

dl::Outcome send(const Settings& settings, const dl::Delivery& call) {
  thread_local support::HttpClient client{settings.url};
  return support::post_call(
      client, {call.tool, call.arguments, call.idempotency_key, settings.timeout, call.lease_lost,
               settings.accept(call.tool), call.reported});
}

std::string to_json(const dl::Alert& alert) {
  support::Json json{{"id", alert.id},
                     {"kind", to_string(alert.kind)},
                     {"time", support::timestamp(alert.time)},
                     {"tool", dl::scrub(alert.tool)}};
  if (alert.kind != dl::AlertKind::hold_ended) {
    json.update({{"class", alert.error_class.name()}, {"error", alert.error}});
  }
  if (!alert.task_id.empty()) json["task_id"] = alert.task_id;
  if (alert.kind == dl::AlertKind::dead_letter) {
    json.update(
        {{"reason", to_string(alert.reason)}, {"shape", alert.shape}, {"count", alert.count}});
  }
  return support::to_text(json);
}

void report(const dl::Stats& stats) {
  std::string line = fmt::format("{} queued, {} running, {} done, {} dead", stats.queued,
                                 stats.running, stats.done, stats.dead);
  for (const dl::Hold& hold : stats.holds) line += fmt::format("; holding {}", hold.gate);
  log(line);
}

/// Every few seconds, if anything has happened.
void show_progress(dl::Store& store, const std::atomic<long>& attempts,
                   const std::stop_token& done) {
  dl::Milliseconds pause = 5s;
  for (long reported = 0; dl::SteadyTimer::sleep(pause, done), !done.stop_requested();) {
    if (reported == attempts) continue;
    reported = attempts;
    try {
      // Counting a large store takes a while, so it is done less often.
      const dl::SteadyTime began = std::chrono::steady_clock::now();
      report(store.stats());
      pause = std::max<dl::Milliseconds>(5s, std::chrono::floor<deadletter::Milliseconds>(
                                                 std::chrono::steady_clock::now() - began) *
                                                 200);
    } catch (const dl::StoreError& error) {
      log_trouble(error.what());
    }
  }
}

int work(const Settings& settings) {
  const support::StopOnSignal stop;
  const support::HttpClient checked_url{settings.url};
  support::require(settings.timeout > 0ms, "--timeout must be positive");
  dl::WorkerOptions options{.threads = settings.threads,
                            .lease = settings.lease,
                            .timeout = settings.timeout,
                            .on_trouble = log_trouble,
                            .on_failure = log_failure,
                            .time_limit = std::max<dl::Milliseconds>(1h, settings.timeout * 2)};
  if (!settings.alert_url.empty()) {
    options.on_alert = [&, client = std::make_shared<support::HttpClient>(settings.alert_url)](
                           const dl::Alert& alert) {
      const dl::Result<std::string> reply = client->post(
          {.body = to_json(alert), .timeout = settings.timeout, .accept = {.html = true}});
      if (!reply) log_trouble("an alert was not delivered: " + dl::describe(reply.error()));
      return reply.has_value();
    };
  }
  const dl::RetryDecider decider = settings.retry.decider();

  const std::unique_ptr<dl::Store> store = support::open_store(settings.db, true);
  std::atomic<long> attempts = 0;
  dl::Worker worker{*store,
                    [&](const dl::Delivery& call) { return ++attempts, send(settings, call); },
                    decider, options};
  const std::jthread progress{
      [&](const std::stop_token& done) { show_progress(*store, attempts, done); }};
  if (!settings.until_idle) {
    worker.run(stop.token());
    return 0;
  }
  worker.run_until_idle(stop.token());
  if (!stop.token().stop_requested()) report(store->stats());
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  CLI::App app{
      "Runs queued tool calls: POSTs each one's arguments to URL/<tool>, with an Idempotency-Key."};
  app.option_defaults()->always_capture_default();
  app.add_option("--db", settings.db, "A SQLite file, or a postgresql:// URL")
      ->required()
      ->envname("DEADLETTER_DB");
  app.add_option("--url", settings.url, "Where the tools are")->required();
  app.add_option("--alert-url", settings.alert_url, "Where to POST each alert, as JSON");
  app.add_flag("--until-idle", settings.until_idle, "Exit once no call or alert is waiting");
  app.add_option("--threads", settings.threads, "How many calls run at once");
  settings.retry.add_to(app);
  settings.accept.add_to(app);
  support::add_duration(app, "--lease", settings.lease,
                        "How long until a dead worker's calls are taken up");
  support::add_duration(app, "--timeout", settings.timeout, "The limit on each request");
  return support::run(app, argc, argv, [&] { return work(settings); });
}
