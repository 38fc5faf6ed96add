#pragma once

// All of a consumer but its broker: the flags, the signals and the loop.

#include "examples/tools/consumer/broker.hpp"
#include "examples/tools/support/note.hpp"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace consumer {

/// What a broker needs to know of the shared flags.
struct Settings {
  dl::RetryDecider<> decider;
  /// How long a message may be in hand before it is given to another consumer.
  dl::Milliseconds lease;
  bool has_inbox;
  bool until_idle;
  support::Note warn;
};

/// One of a broker's own flags.
struct Flag {
  std::string name;
  std::string* value;
  std::string help;
  bool required = true;
};

using Open = std::function<std::unique_ptr<Broker>(const Settings&)>;

/// The whole of `main`. `source` completes "Runs tool calls from".
int run(int argc, char** argv, const std::string& source, const std::vector<Flag>& flags,
        const Open& open);

/// The parts of a broker's URL, decoded. Those that it leaves out are empty.
struct Address {
  std::string user;
  std::string password;
  std::string host;
  int port = 0;
  /// Without its first slash.
  std::string path;
};

/// Expands ${NAME} and ${file:PATH} first. No complaint quotes the URL, which may hold a password.
Address parse_address(const std::string& url, const std::string& scheme, int default_port);

}  // namespace consumer
