#pragma once

#include <deadletter/detail/queue/line.hpp>
#include <deadletter/queue/history.hpp>
#include <deadletter/queue/store.hpp>
#include <deadletter/queue/tool_call.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace deadletter {

/// A stored call as it stood when it was read. In the state `dead` it is a dead letter.
struct CallRecord {
  /// With its idempotency key and its gate key filled in.
  ToolCall call;
  State state;
  History history;
  /// What the handler returned, once it is done.
  std::string result;
  /// A dead letter's fingerprint.
  std::string shape;
  TimePoint queued_at;
  /// When it may next run, or when it was done or dead-lettered.
  TimePoint time;
  store::Ref ref;
};

namespace detail {

inline CallRecord record_of(store::Row row) {
  row.call.gate = gate_of(row.line);
  return {std::move(row.call),
          row.state,
          decode(row.history),
          std::move(row.result),
          std::move(row.shape),
          row.queued_at,
          row.due,
          row.ref};
}

inline std::optional<CallRecord> find_record(Store& store, std::string_view task_id,
                                             bool with_payload) {
  if (task_id.empty()) return std::nullopt;
  std::vector<store::Row> rows =
      store.read({.task_id = std::string{task_id}, .with_payload = with_payload});
  if (rows.empty()) return std::nullopt;
  return record_of(std::move(rows[0]));
}

}  // namespace detail
}  // namespace deadletter
