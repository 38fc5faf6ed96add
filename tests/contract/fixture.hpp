#pragma once

#include "tests/support/queue.hpp"

// To run the contract on a store, link these tests and define the two functions.

/// The path or URL of a new, empty store.
std::string scratch_store(const TempDir& folder);
/// A new connection to that store.
std::unique_ptr<dl::Store> connect_to(const std::string& where);

struct Scratch {
  TempDir folder;
  std::string where = scratch_store(folder);
  std::unique_ptr<dl::Store> owned = connect_to(where);
  dl::Store& store = *owned;
  dl::Queue queue{store};
  dl::Inbox inbox{store};

  [[nodiscard]] dl::CallRecord record(std::string_view task_id) const {
    return queue.find(task_id).value();
  }

  std::vector<dl::store::Row> claim(std::size_t limit, dl::Milliseconds lease = 1h,
                                    dl::store::Order order = {}, int shuffle = 0) {
    return store.claim(std::array{dl::store::Pick{
                           .line = "Ftool", .limit = limit, .order = order, .shuffle = shuffle}},
                       lease);
  }
  bool write(const dl::store::Change& change) { return store.write({&change, 1}).at(0); }

  void park(const dl::ToolCall& call, const dl::Error& error) {
    queue.enqueue(call);
    dl::Worker{store, fail_with(error), impatient(1)}.run_until_idle();
  }
};
