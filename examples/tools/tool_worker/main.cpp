// A worker that runs each queued call as an HTTP POST.

#include "examples/tools/support/open_store.hpp"
#include "examples/tools/support/retry_settings.hpp"
#include "examples/tools/support/signals.hpp"
#include "examples/tools/tool_worker/alerts.hpp"
#include "examples/tools/tool_worker/config.hpp"
#include "examples/tools/tool_worker/events.hpp"

#include <deadletter/queue.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

namespace dl = deadletter;
using namespace std::chrono_literals;

namespace {

struct Settings {
  std::string db;
  worker::Tools tools;
  std::string alert_url;
  std::string alert_format = "json";
  std::string log_format = "text";
  bool until_idle = false;
  std::optional<int> threads;
  support::RetrySettings retry;
  dl::Milliseconds lease = 30s;
};

/// At the start, and then every few seconds if anything has happened.
void show_progress(dl::Store& store, support::Log& log, const std::atomic<long>& attempts,
                   const std::stop_token& done) {
  dl::Milliseconds pause = 5s;
  for (long reported = -1; !done.stop_requested(); dl::SteadyTimer::sleep(pause, done)) {
    if (reported == attempts) continue;
    reported = attempts;
    try {
      // Counting a large store takes a while, so it is done less often.
      const dl::SteadyTime began = std::chrono::steady_clock::now();
      worker::log_stats(log, store.stats());
      const auto took =
          std::chrono::floor<dl::Milliseconds>(std::chrono::steady_clock::now() - began);
      pause = std::max<dl::Milliseconds>(5s, took * 200);
    } catch (const dl::StoreError& error) {
      log.trouble(error.what());
    }
  }
}

void work(const Settings& settings, support::Log& log) {
  const auto note = [&](const std::string& text) { log.write("note", text); };
  const support::StopOnSignal stop{note};
  dl::WorkerOptions options = settings.tools.worker_options();
  options.threads = settings.threads.value_or(options.threads);
  options.lease = settings.lease;
  options.on_trouble = [&](std::string_view text) {
    log.trouble(fmt::format("{}; trying again", text));
  };
  options.on_failure = std::bind_front(worker::log_failure, std::cref(log));
  options.on_event = std::bind_front(worker::log_event, std::cref(log));
  std::optional<worker::AlertSender> alerts;
  if (!settings.alert_url.empty()) {
    alerts.emplace(settings.alert_url, settings.alert_format, settings.tools.common.timeout, log);
    options.on_alert = [&](const dl::Alert& alert) { return alerts->send(alert); };
  }

  const dl::RetryDecider decider = settings.retry.decider();
  const std::unique_ptr<dl::Store> store = support::open_store(settings.db, true, note);
  std::atomic<long> attempts = 0;
  dl::Worker worker{*store,
                    [&](const dl::Delivery& call) { return ++attempts, settings.tools.send(call); },
                    decider, options};
  const std::jthread progress{
      [&](const std::stop_token& done) { show_progress(*store, log, attempts, done); }};
  settings.until_idle ? worker.run_until_idle(stop.token()) : worker.run(stop.token());
  if (!stop.token().stop_requested()) worker::log_stats(log, store->stats());
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  CLI::App app{
      "Runs queued tool calls: POSTs each one's arguments to URL/<tool>, with an Idempotency-Key."};
  app.option_defaults()->always_capture_default();
  app.set_config("--config", "",
                 "A TOML file of these flags, with a [tools.NAME] section for any tool");
  app.config_formatter(std::make_shared<worker::Config>(settings.tools))
      ->allow_config_extras(CLI::config_extras_mode::error);
  app.add_option("--db", settings.db, "A SQLite file, or a postgresql:// URL")
      ->required()
      ->envname("DEADLETTER_DB");
  settings.tools.common.add_to(app);
  settings.tools.accept.add_to(app);
  app.add_option("--alert-url", settings.alert_url, "Where to POST alerts");
  app.add_option("--alert-format", settings.alert_format, "What the receiver of alerts takes")
      ->transform(CLI::IsMember({"json", "slack", "alertmanager"}, CLI::ignore_case));
  app.add_option("--log-format", settings.log_format, "Of each line on standard error")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
  app.add_flag("--until-idle", settings.until_idle, "Exit once no call or alert is waiting");
  app.add_option("--threads", settings.threads,
                 "How many calls run at once: 4, or more for a larger concurrency");
  settings.retry.add_to(app);
  support::add_duration(app, "--lease", settings.lease,
                        "How long until a dead worker's calls are taken up");
  return support::run(app, argc, argv, [&] {
    support::Log log;
    log.json = settings.log_format == "json";
    try {
      settings.tools.complete();
      work(settings, log);
      return 0;
    } catch (const std::exception& error) {
      log.write("error", error.what());
      return 1;
    }
  });
}
