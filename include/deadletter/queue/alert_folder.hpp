#pragma once

#include <deadletter/decision/scrub.hpp>
#include <deadletter/queue/alert.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

namespace deadletter {

/// Turns alerts into as few messages as a chat can bear. The first letter of a shape is sent at
/// once, and the rest are counted. Use it on one thread at a time.
class AlertFolder {
 public:
  explicit AlertFolder(std::function<Receipt(const std::string& message)> send)
      : send_(std::move(send)) {}

  Receipt offer(const Alert& alert, SteadyTime now = std::chrono::steady_clock::now()) {
    const auto known = folds_.find(alert.shape);
    if (known != folds_.end()) {
      ++known->second.unsent;
      known->second.latest = alert;
      return true;
    }
    const Receipt receipt = send_(brief(alert));
    if (receipt.taken && alert.kind == AlertKind::dead_letter) folds_[alert.shape].last_sent = now;
    return receipt;
  }

  /// Sends the counts that are due. Call it every second or so, and with `all` before you exit.
  /// Returns false if the receiver could not take them yet.
  bool flush(bool all = false, SteadyTime now = std::chrono::steady_clock::now()) {
    for (auto& [shape, fold] : folds_) {
      if (fold.unsent == 0 || (!all && now < fold.last_sent + fold.gap)) continue;
      fold.last_sent = now;
      const Receipt receipt = send_(fmt::format("{} more of shape {}. The latest: {}", fold.unsent,
                                                shape, brief(fold.latest)));
      if (receipt.refused_for_good) continue;
      if (!receipt.taken) return false;
      fold.unsent = 0;
      fold.gap = detail::lesser(fold.gap * 2, std::chrono::minutes{30});
    }
    std::erase_if(folds_, [&](const auto& entry) {
      return entry.second.unsent == 0 && now - entry.second.last_sent >= std::chrono::hours{1};
    });
    return true;
  }

 private:
  struct Fold {
    SteadyTime last_sent;
    std::chrono::minutes gap{1};
    std::int64_t unsent = 0;
    Alert latest;
  };

  static std::string brief(const Alert& alert) {
    return detail::scrubbed_clip(to_string(alert), 800);
  }

  std::function<Receipt(const std::string&)> send_;
  std::map<std::string, Fold> folds_;
};

}  // namespace deadletter
