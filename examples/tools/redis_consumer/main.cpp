// Runs tool calls from a Redis stream, as one of a consumer group.

#include <deadletter/redis.hpp>

#include "examples/support/text.hpp"
#include "examples/tools/consumer/program.hpp"
#include "examples/tools/redis_consumer/connection.hpp"
#include "examples/tools/redis_consumer/scripts.hpp"

#include <fmt/ranges.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace consumer {
namespace {

namespace redis = dl::redis;

std::string unix_ms(dl::TimePoint time) {
  return std::to_string(std::chrono::floor<dl::Milliseconds>(time.time_since_epoch()).count());
}

class Redis final : public Broker {
 public:
  Redis(Address address, std::string stream, const Settings& settings)
      : address_(std::move(address)), stream_(std::move(stream)), settings_(settings) {
    support::require(!stream_.empty(), "--queue must not be empty");
    connect();
  }

  std::optional<Message> receive() override {
    // After any trouble this may be another server, or one that has lost the group.
    if (!std::exchange(is_sound_, false)) connect();
    entry_ = eval(scripts::TEND, {unix_ms(std::chrono::system_clock::now()),
                                  std::to_string(settings_.lease.count())});
    const bool redelivered = !entry_.empty();
    if (!redelivered) {
      entry_ = connection_->ask({"XREADGROUP", "GROUP", scripts::GROUP, scripts::GROUP, "COUNT",
                                 "1", "BLOCK", "100", "STREAMS", stream_, ">"});
      if (!entry_.empty()) entry_.erase(entry_.begin());  // the stream's name
    }
    is_sound_ = true;
    if (entry_.empty()) return std::nullopt;
    const std::string note = field(dl::broker::NOTE_NAME).value_or("");
    const dl::broker::Arrival arrival = redis::arrival({id(), note, redelivered}, memory_);
    origin_ = arrival.note.progress.due ? "copy" : "producer";
    if (const std::optional<std::string> call = field(redis::CALL_FIELD)) return {{*call, arrival}};
    return Message{.body = fmt::to_string(fmt::join(entry_, "\n")),
                   .arrival = arrival,
                   .fault = R"(its entry has no field named "call")"};
  }

  std::optional<dl::Reason> put_back(const dl::broker::Note& note, dl::Repeat) override {
    eval(std::string{scripts::STORE_COPY} + scripts::REMOVE,
         with_fields({id(), origin_, unix_ms(note.wake)}, dl::broker::retry_note(note)));
    return std::nullopt;
  }

  void store_letter(const dl::Decision& decision, const dl::Attempts& attempts) override {
    try {
      eval(scripts::STORE_LETTER, with_fields({}, dl::broker::letter_note(decision, attempts)));
    } catch (const ErrorReply& error) {
      if (!support::contains(error.what(), "WRONGTYPE")) throw;
      throw Refused{fmt::format("Redis: {}:dead is not a stream", stream_)};
    }
  }

  void remove() override { eval(scripts::REMOVE, {id(), origin_}); }

  bool is_empty() override { return eval(scripts::COUNT, {}).at(0) == "0"; }

 private:
  void connect() {
    connection_.emplace(address_);
    const dl::Headers info = connection_->ask({"INFO"}).at(0);
    const bool durable = is_durable();
    const Words since = eval(scripts::JOIN, {std::string{info.find("run_id").value_or("")},
                                             unix_ms(redis::remembers_since(info, durable))});
    memory_ = dl::TimePoint{dl::Milliseconds{std::stoll(since.at(0))}};
    if (durable) return;
    settings_.warn(
        "Redis does not show 'appendonly yes' and 'appendfsync always', so a restart can lose "
        "calls, and parks the unsafe calls from before it");
  }

  bool is_durable() try {
    const Words words = connection_->ask({"CONFIG", "GET", "append*"});
    dl::Headers config;
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) config.add(words[i], words[i + 1]);
    return redis::is_durable(config);
  } catch (const ErrorReply&) {
    return false;  // hosted servers often refuse CONFIG
  }

  Words eval(const std::string& script, const Words& arguments) {
    Words command{"EVAL", scripts::PRELUDE + script, "4"};
    for (const char* suffix : {"", ":waiting", ":server", ":dead"}) {
      command.push_back(stream_ + suffix);
    }
    command.emplace_back(scripts::GROUP);
    command.insert(command.end(), arguments.begin(), arguments.end());
    return connection_->ask(command);
  }

  [[nodiscard]] const std::string& id() const { return entry_.front(); }

  [[nodiscard]] std::optional<std::string> field(std::string_view name) const {
    for (std::size_t i = 1; i + 1 < entry_.size(); i += 2) {
      if (entry_[i] == name) return entry_[i + 1];
    }
    return std::nullopt;
  }

  /// Appends the entry's fields, with this note in place of its own.
  [[nodiscard]] Words with_fields(Words words, const std::string& note) const {
    constexpr std::size_t most_words = 4000;  // Lua cannot pass many more to a command
    for (std::size_t i = 1; i + 1 < entry_.size(); i += 2) {
      const bool fits =
          i < most_words || (entry_[i] == redis::CALL_FIELD && words.size() < most_words + 8);
      if (fits && entry_[i] != dl::broker::NOTE_NAME) {
        words.insert(words.end(), {entry_[i], entry_[i + 1]});
      }
    }
    words.insert(words.end(), {std::string{dl::broker::NOTE_NAME}, note});
    return words;
  }

  Address address_;
  std::string stream_;
  const Settings& settings_;
  std::optional<Connection> connection_;
  bool is_sound_ = true;
  dl::TimePoint memory_;
  Words entry_;  // the one in hand: its id, and then each field's name and value
  std::string origin_;
};

}  // namespace
}  // namespace consumer

int main(int argc, char** argv) {
  std::string url;
  std::string stream;
  return consumer::run(
      argc, argv, "a Redis stream",
      {{"--broker", &url, "redis://USER:PASSWORD@HOST:PORT/DATABASE"},
       {"--queue", &stream,
        "The stream, with each call in the field 'call'. Letters go to NAME:dead"}},
      [&](const consumer::Settings& settings) {
        return std::make_unique<consumer::Redis>(consumer::parse_address(url, "redis", 6379),
                                                 stream, settings);
      });
}
