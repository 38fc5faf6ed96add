#include "examples/tools/consumer/program.hpp"

#include "examples/tools/consumer/loop.hpp"
#include "examples/tools/support/open_store.hpp"
#include "examples/tools/support/retry_settings.hpp"
#include "examples/tools/support/signals.hpp"

#include <curl/curl.h>

using namespace std::chrono_literals;

int consumer::run(int argc, char** argv, const std::string& source, const std::vector<Flag>& flags,
                  const Open& open) {
  worker::Tools tools;
  support::RetrySettings retry;
  std::string db;
  dl::Milliseconds lease{};
  bool until_idle = false;

  CLI::App app{
      fmt::format("Runs tool calls from {}. Each message is one call, as for dlq enqueue, and is "
                  "POSTed to URL/<tool>.",
                  source)};
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    return dl::scrub(CLI::FailureMessage::simple(failed, error));  // it may quote a broker's URL
  });
  for (const Flag& flag : flags) {
    app.add_option(flag.name, *flag.value, flag.help)->required(flag.required);
  }
  tools.common.add_to(app);
  app.get_option("--url")->required();
  app.remove_option(app.get_option("--concurrency"));  // a consumer runs one call at a time
  tools.accept.add_to(app);
  app.add_option("--db", db, "Park calls in this inbox, and not with the broker");
  app.add_flag("--until-idle", until_idle, "Exit once no call is waiting");
  retry.add_to(app);
  support::add_duration(app, "--lease", lease,
                        "How long until SQS or Redis gives a dead consumer's call to another")
      ->default_str("twice the timeout");

  return support::run(app, argc, argv, [&] {
    const dl::Milliseconds timeout = tools.common.timeout;
    support::require(timeout > 0ms && timeout <= 5h, "--timeout must be from 1 ms to 5 h");
    support::require(lease <= 10h, "--lease must be at most 10 h");
    tools.complete();
    const Settings settings{retry.decider(), lease > 0ms ? lease : timeout * 2, !db.empty(),
                            until_idle,
                            [](const std::string& text) { support::Log{}.write("note", text); }};
    const support::StopOnSignal stop{settings.warn};
    const std::unique_ptr<Broker> broker = open(settings);
    const auto inbox = db.empty() ? nullptr : support::open_store(db, true, settings.warn);
    Loop{*broker, tools, settings.decider, inbox.get(), stop.token()}.run(until_idle);
    return 0;
  });
}

consumer::Address consumer::parse_address(const std::string& url, const std::string& scheme,
                                          int default_port) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed{curl_url(), &curl_url_cleanup};
  const auto part = [&](CURLUPart which, unsigned flags = CURLU_URLDECODE) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owned{text, &curl_free};
    return std::string{owned ? owned.get() : ""};
  };
  // An @ after the host means that part of the password has been taken for the host.
  support::require(
      curl_url_set(parsed.get(), CURLUPART_URL, worker::Secrets{}.expand(url).c_str(),
                   CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK &&
          part(CURLUPART_SCHEME) == scheme && !support::contains(part(CURLUPART_PATH, 0), "@") &&
          part(CURLUPART_QUERY).empty() && part(CURLUPART_FRAGMENT).empty(),
      fmt::format("--broker must look like {}://USER:PASSWORD@HOST:PORT, with any special "
                  "character percent-encoded. TLS is not supported",
                  scheme));
  std::string host = part(CURLUPART_HOST);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  const std::string port = part(CURLUPART_PORT);
  return {part(CURLUPART_USER), part(CURLUPART_PASSWORD), host,
          port.empty() ? default_port : std::stoi(port), part(CURLUPART_PATH).erase(0, 1)};
}
