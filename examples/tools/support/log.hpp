#pragma once

#include "examples/support/terminal.hpp"

#include <deadletter/queue/alert_formats.hpp>

#include <chrono>
#include <cstdio>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace support {

/// One line on standard error for each event, with its time and without credentials.
class Log {
 public:
  bool json = false;

  /// `fields` repeat the message's parts, for the JSON form.
  void write(std::string_view event, std::string_view message,
             const Json& fields = Json::object()) const {
    const std::string time = deadletter::format_time(std::chrono::system_clock::now());
    const std::string text = deadletter::scrub(message);
    std::string line;
    if (json) {
      Json all{{"time", time}, {"event", event}, {"message", text}};
      for (const auto& [name, value] : fields.items()) {
        all[name] = value.is_string() ? Json(deadletter::scrub(value.get<std::string>())) : value;
      }
      line = to_text(all) + '\n';
    } else {
      line = fmt::format("{} {}\n", time, printable(text));
    }
    std::fwrite(line.data(), 1, line.size(), stderr);  // a log that is gone must not stop the work
  }

  /// The same trouble is reported once a minute, not on every try.
  void trouble(std::string_view message) {
    const std::lock_guard lock{mutex_};
    const deadletter::SteadyTime now = std::chrono::steady_clock::now();
    if (now >= forget_at_) reported_.clear(), forget_at_ = now + std::chrono::minutes{1};
    if (reported_.emplace(message).second) write("trouble", message);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> reported_;
  deadletter::SteadyTime forget_at_;
};

}  // namespace support
