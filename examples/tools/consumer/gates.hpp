#pragma once

#include <deadletter/deadletter.hpp>

#include "examples/tools/consumer/line.hpp"

#include <chrono>
#include <concepts>
#include <map>
#include <string>

namespace consumer {

/// A gate for each gate key that is in use.
class Gates {
 public:
  struct Entry {
    explicit Entry(const deadletter::GateOptions& options) : gate(options) {}

    deadletter::OutageGate gate;
    Line line;
    deadletter::TimePoint last_used;
  };

  explicit Gates(const deadletter::GateOptions& options) : options_(options) {}

  /// Valid until the next `review`.
  Entry& at(const std::string& key, deadletter::TimePoint now) {
    Entry& entry = gates_.try_emplace(key, options_).first->second;
    entry.last_used = now;
    return entry;
  }

  /// Reports each hold that has started or ended, and forgets gates that have gone out of use.
  void review(deadletter::TimePoint now,
              std::invocable<const std::string&, deadletter::HoldEvent> auto report) {
    if (std::chrono::abs(now - reviewed_) < std::chrono::seconds{1}) return;
    reviewed_ = now;
    for (auto& [key, entry] : gates_) {
      if (const auto event = entry.gate.take_alert(now)) report(key, *event);
    }
    std::erase_if(gates_, [&](const auto& item) {
      return now - item.second.last_used > std::chrono::days{1};
    });
  }

 private:
  deadletter::GateOptions options_;
  std::map<std::string, Entry> gates_;
  deadletter::TimePoint reviewed_;
};

}  // namespace consumer
