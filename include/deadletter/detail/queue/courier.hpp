#pragma once

#include <deadletter/queue/store.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace deadletter::detail {

/// Carries a store's alerts to a sink.
class Courier {
 public:
  Courier(Store& store, AlertSink sink, Milliseconds lease)
      : store_(store), sink_(std::move(sink)), lease_(lease) {}

  /// Returns how many alerts the sink took. Each lane stops when the sink first returns false.
  std::size_t deliver(bool with_refused) && {
    using enum store::AlertLane;
    for (bool more = true; more;) {
      while (deliver_page(urgent)) {
      }
      with_refused = with_refused && deliver_page(refused);
      more = with_refused || deliver_page(letters);
    }
    return taken_;
  }

 private:
  /// Returns whether another page of the lane is worth trying.
  bool deliver_page(store::AlertLane lane) {
    constexpr std::size_t page_size = 16;
    if (lane == store::AlertLane::urgent && urgent_waits_) return false;
    const std::vector<Alert> alerts = store_.claim_alerts(lane, page_size, lease_);
    const std::size_t taken_before = taken_;
    std::vector<Receipt> receipts;
    bool waits = false;
    try {
      while (receipts.size() < alerts.size() && !waits) {
        Receipt& receipt = receipts.emplace_back(false);  // in case the sink throws
        receipt = sink_(alerts[receipts.size() - 1]);
        taken_ += receipt.taken ? 1 : 0;
        waits = !receipt.taken && !receipt.refused_for_good;
      }
    } catch (...) {
      store_.settle_alerts(alerts, receipts);
      throw;
    }
    store_.settle_alerts(alerts, receipts);
    if (lane == store::AlertLane::urgent) urgent_waits_ = waits;
    // Alerts that are refused again stay in their lane, so only progress is a reason to go on.
    return !waits && alerts.size() == page_size &&
           (lane != store::AlertLane::refused || taken_ > taken_before);
  }

  Store& store_;
  AlertSink sink_;
  Milliseconds lease_;
  std::size_t taken_ = 0;
  bool urgent_waits_ = false;
};

}  // namespace deadletter::detail
