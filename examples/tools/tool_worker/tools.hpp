#pragma once

// Where each tool is, and how to call it.

#include "examples/support/accept_option.hpp"
#include "examples/support/command_line.hpp"
#include "examples/tools/support/post_call.hpp"
#include "examples/tools/tool_worker/secrets.hpp"

#include <deadletter/queue/worker_options.hpp>

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace worker {

namespace dl = deadletter;

/// The settings that the command line gives for every tool, and a config file for one.
struct Endpoint {
  std::string url;
  dl::Headers headers;
  dl::Milliseconds timeout{};
  dl::GateOptions limits;

  void add_to(CLI::App& app) {
    app.add_option("--url", url, "Where the tools are");
    app.add_option_function<std::vector<std::string>>(
           "--header",
           [this](const std::vector<std::string>& lines) {
             for (const std::string& line : lines) add_header(line);
           },
           "Send this with every call. ${NAME} is read from the environment, and ${file:PATH} "
           "from a file, again for each request")
        ->type_name("'NAME: VALUE'");
    support::add_duration(app, "--timeout", timeout, "The limit on each request");
    app.add_option("--concurrency", limits.max_concurrency,
                   "The most calls to one tool at once; 0 learns the limit")
        ->check(CLI::Range(0, 4095));
    app.add_option_function<std::string>(
        "--rate", [this](const std::string& text) { set_rate(text); },
        "The most calls to one tool, such as 10/s or 500/min");
  }

  /// No complaint quotes the line, which may hold a key.
  void add_header(std::string_view line) {
    const std::size_t colon = line.find(':');
    const std::string name{support::tidy(line.substr(0, colon))};
    const std::string_view value = support::tidy(line.substr(colon + 1));
    const auto is_token = [](char c) {
      return c > ' ' && c <= '~' && !support::contains("\"(),/;<=>?@[\\]{}", {&c, 1});
    };
    support::require(colon != std::string_view::npos && !name.empty() && !value.empty() &&
                         std::ranges::all_of(name, is_token),
                     "a header must look like 'Name: value', in quotes");
    const std::string_view last_word = value.substr(value.rfind(' ') + 1);
    support::require(
        !last_word.starts_with('$') ||
            last_word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_", 1) != std::string_view::npos,
        name + ": an environment variable is written as ${NAME}");
    for (const std::string_view own :
         {"idempotency-key", "task-id", "traceparent", "content-length", "transfer-encoding"}) {
      support::require(support::lower_case(name) != own,
                       name + " is set for each call, and cannot be given");
    }
    headers.add(name, value);
  }

  void inherit_headers(const Endpoint& other) {
    const dl::Headers own = headers;
    for (const auto& [name, value] : other.headers) {
      if (!own.find(name)) headers.add(name, value);
    }
  }

  void set_rate(const std::string& text) {
    const std::size_t slash = std::min(text.find('/'), text.size());
    const std::string unit =
        slash < text.size() ? support::lower_case(support::tidy(text.substr(slash + 1))) : "s";
    const auto period = dl::parse_duration(unit).has_value() ? dl::parse_duration(unit)
                                                             : dl::parse_duration("1" + unit);
    const support::Json count = support::Json::parse(text.substr(0, slash), nullptr, false);
    support::require(count.is_number() && count > 0 && period > dl::Milliseconds{},
                     "a rate must look like 10/s, 500/min or 1/5s");
    limits.max_rate = count.get<double>() / std::chrono::duration<double>{period.value()}.count();
  }
};

class Tools {
 public:
  Endpoint common{.url = {}, .headers = {}, .timeout = std::chrono::seconds{30}, .limits = {}};
  /// The headers that the config file gives for every tool.
  Endpoint from_file;
  std::map<std::string, Endpoint, std::less<>> named;
  support::AcceptOption accept;

  /// Fills in what each tool leaves to `common`, and refuses settings that no call could be sent
  /// with.
  void complete() {
    support::require(!common.url.empty() || !named.empty(),
                     "give --url, or tools in a --config file");
    support::require(common.timeout.count() > 0, "--timeout must be positive");
    common.inherit_headers(from_file);
    const std::string home = check("--url", common);
    for (auto& [name, tool] : named) {
      // A key is for one service, so a tool that is elsewhere gets only its own headers.
      const std::string origin = check("the url of " + name, tool);
      if (origin.empty() || origin == home) tool.inherit_headers(common);
      if (tool.timeout.count() == 0) tool.timeout = common.timeout;
      if (tool.limits.max_rate == 0) tool.limits.max_rate = common.limits.max_rate;
      if (tool.limits.max_concurrency == 0) {
        tool.limits.max_concurrency = common.limits.max_concurrency;
      }
    }
    support::require(!home.empty() || common.headers.empty(),
                     "headers for every tool need a --url to go to; or give each tool its own");
  }

  /// With threads enough for the widest tool, and one more so that it cannot starve the others.
  [[nodiscard]] dl::WorkerOptions worker_options() const {
    dl::WorkerOptions options{.threads = std::max(4, common.limits.max_concurrency + 1),
                              .timeout = common.timeout,
                              .gate = common.limits};
    for (const auto& [name, tool] : named) {
      options.threads = std::max(options.threads, tool.limits.max_concurrency + 1);
      options.timeout = std::max(options.timeout, tool.timeout);
      options.gates.emplace(name, tool.limits);
    }
    options.time_limit = std::max(options.time_limit, options.timeout * 2);
    return options;
  }

  [[nodiscard]] dl::Outcome send(const dl::Delivery& call) const {
    const auto found = named.find(call.tool);
    const Endpoint& tool = found == named.end() ? common : found->second;
    const bool has_own_url = found != named.end() && !tool.url.empty();
    if (!has_own_url && common.url.empty()) {
      return dl::ToolError{
          {.error_class = dl::error_class::permanent_target, .outcome_unknown = false},
          "no URL is set for this tool"};
    }
    support::Post request{has_own_url ? std::string_view{} : call.tool,
                          call.arguments,
                          call.idempotency_key,
                          tool.timeout,
                          call.lease_lost,
                          accept(call.tool),
                          call.reported,
                          support::call_headers(call.task_id, call.traceparent)};
    Secrets secrets;
    support::HttpClient* client = nullptr;
    try {
      client = &client_for(secrets.expand(has_own_url ? tool.url : common.url));
      for (const auto& [name, value] : tool.headers) {
        const std::string text = secrets.expand(value);
        if (!is_plain(name)) secrets.add(text.substr(text.rfind(' ') + 1));
        request.headers.add(name, text);
      }
    } catch (const std::invalid_argument& error) {
      return dl::TransportError{dl::Transport::not_sent,
                                error.what()};  // as while a key is replaced
    }
    dl::Outcome outcome = support::post_call(*client, request);
    if (!outcome) secrets.mask(outcome.error());
    return outcome;
  }

 private:
  /// Returns the URL's origin, if there is a URL.
  static std::string check(std::string_view setting, const Endpoint& tool) {
    Secrets secrets;
    for (const auto& [name, value] : tool.headers) {
      support::require(support::is_printable_ascii(secrets.expand(value)),
                       "the value of " + name + " must be ASCII");
    }
    return tool.url.empty() ? "" : secrets.client_for(setting, tool.url).origin();
  }

  /// Any other header may be a credential.
  static bool is_plain(std::string_view header) {
    const std::string name = support::lower_case(header);
    return name.starts_with("accept") || name.starts_with("content-") || name == "user-agent" ||
           name.ends_with("-version");
  }

  static support::HttpClient& client_for(const std::string& url) {
    thread_local std::map<std::string, support::HttpClient> clients;
    return clients.try_emplace(url, url).first->second;
  }
};

}  // namespace worker
