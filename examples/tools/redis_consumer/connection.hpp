#pragma once

// Commands and their replies, on hiredis.

#include "examples/tools/consumer/program.hpp"

#include <hiredis.h>
#include <sys/time.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace consumer {

using Words = std::vector<std::string>;

/// The server's own answer that a command failed.
struct ErrorReply : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Connection {
 public:
  explicit Connection(const Address& address)
      : context_(redisConnectWithTimeout(address.host.c_str(), address.port, TIMEOUT), &redisFree) {
    if (!context_ || context_->err != 0 || redisSetTimeout(context_.get(), TIMEOUT) != REDIS_OK) {
      throw std::runtime_error{
          fmt::format("cannot connect to Redis at {}, port {}", address.host, address.port)};
    }
    try {
      if (!address.password.empty()) {
        ask({"AUTH", address.user.empty() ? "default" : address.user, address.password});
      }
    } catch (const ErrorReply&) {  // whose text may quote the command
      throw std::runtime_error{"Redis refused the user name or the password"};
    }
    if (!address.path.empty()) ask({"SELECT", address.path});
  }

  /// The strings and numbers in the reply, in order, however they are nested.
  Words ask(const Words& command) {
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    for (const std::string& word : command) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    const std::unique_ptr<void, decltype(&freeReplyObject)> reply{
        redisCommandArgv(context_.get(), static_cast<int>(command.size()), starts.data(),
                         sizes.data()),
        &freeReplyObject};
    if (!reply) throw std::runtime_error{std::string{"Redis: "} + context_->errstr};
    Words words;
    flatten(*static_cast<const redisReply*>(reply.get()), words);
    return words;
  }

 private:
  static constexpr timeval TIMEOUT{60, 0};

  static void flatten(const redisReply& reply, Words& words) {
    if (reply.type == REDIS_REPLY_ERROR) throw ErrorReply{std::string{"Redis: "} + reply.str};
    if (reply.type == REDIS_REPLY_INTEGER) words.push_back(std::to_string(reply.integer));
    if (reply.type == REDIS_REPLY_STRING) words.emplace_back(reply.str, reply.len);
    for (std::size_t i = 0; i < reply.elements; ++i) flatten(*reply.element[i], words);
  }

  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
};

}  // namespace consumer
