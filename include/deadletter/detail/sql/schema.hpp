#pragma once

#include <deadletter/queue/store.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace deadletter::detail::sql {

inline constexpr std::int64_t schema_version = 2;

struct ColumnTypes {
  /// The id of a deleted last row may be used again.
  std::string_view key;
  /// No id is ever used again.
  std::string_view serial_key;
  std::string_view number;
  std::string_view bytes;
};

/// Every store starts as version 1, and is then upgraded, so that all stores end up alike.
///
/// `calls` holds what is large and seldom changes, `states` what is small and often does. A state
/// is 0 queued, 1 running, 2 done or 3 dead; a dead row with no shape has been discarded. Times are
/// Unix milliseconds, and a deadline of 0 is none.
inline std::string version_1(const ColumnTypes& types) {
  return fmt::format(R"(
CREATE TABLE calls (
  id {key}, task_id {bytes} NOT NULL UNIQUE, tool {bytes} NOT NULL, digest {bytes} NOT NULL,
  idempotency_key {bytes} NOT NULL, repeat {number} NOT NULL, key_lifetime {number} NOT NULL,
  arguments {bytes} NOT NULL, messages {bytes} NOT NULL);
CREATE TABLE states (
  id {number} PRIMARY KEY, version {number} NOT NULL, state {number} NOT NULL,
  line {bytes} NOT NULL, due {number} NOT NULL, queued_at {number} NOT NULL, deadline {number} NOT NULL,
  claimed_at {number} NOT NULL DEFAULT 0, lease_end {number} NOT NULL DEFAULT 0,
  shape {bytes} NOT NULL, history {bytes} NOT NULL, result {bytes});
CREATE INDEX queued ON states (line, due, id, queued_at) WHERE state = 0;
CREATE INDEX running ON states (lease_end) WHERE state = 1;
CREATE INDEX done ON states (due) WHERE state = 2;
CREATE INDEX dead ON states (id, shape, due) WHERE state = 3;
CREATE TABLE shapes (
  shape {bytes} PRIMARY KEY, tool {bytes} NOT NULL, class {bytes} NOT NULL, error {bytes} NOT NULL,
  count {number} NOT NULL, first_time {number} NOT NULL, last_time {number} NOT NULL);
CREATE TABLE alerts (
  id {serial}, due {number} NOT NULL DEFAULT 0, kind {number} NOT NULL, time {number} NOT NULL,
  tool {bytes} NOT NULL, class {bytes} NOT NULL, error {bytes} NOT NULL, task_id {bytes} NOT NULL,
  reason {number} NOT NULL, shape {bytes} NOT NULL, count {number} NOT NULL);
CREATE INDEX undelivered ON alerts (due, id);
CREATE TABLE holds (gate {bytes} PRIMARY KEY, since {number} NOT NULL);
)",
                     fmt::arg("key", types.key), fmt::arg("serial", types.serial_key),
                     fmt::arg("number", types.number), fmt::arg("bytes", types.bytes));
}

/// An alert's `due` is its place in its lane. The `gate` of a pause may be a tool.
inline std::string upgrade_to_2(const ColumnTypes& types) {
  return fmt::format(R"(
ALTER TABLE states ADD traceparent {bytes};
ALTER TABLE alerts RENAME TO outbox;
ALTER TABLE outbox ADD lane {number} NOT NULL DEFAULT 1;
ALTER TABLE outbox ADD lease_end {number} NOT NULL DEFAULT 0;
DROP INDEX undelivered;
UPDATE outbox SET lane = 0, due = 0 WHERE kind <> 0;
CREATE INDEX undelivered ON outbox (lane, due, id);
CREATE TABLE pauses (gate {bytes} PRIMARY KEY, since {number} NOT NULL);
CREATE TABLE paces (
  gate {bytes} NOT NULL, worker {number} NOT NULL, pace {number} NOT NULL, expires {number} NOT NULL,
  PRIMARY KEY (gate, worker));
)",
                     fmt::arg("number", types.number), fmt::arg("bytes", types.bytes));
}

/// A worker of version 1 would ignore pauses, and looks at the version only when it starts. It does
/// read `alerts` before each claim, so an upgrade leaves a view of that name, which fails with
/// this.
inline constexpr std::string_view news_for_old_workers =
    "this store was upgraded to schema version 2: use a newer deadletter";

inline void check_version(std::int64_t found, std::string_view store_name) {
  if (found >= 1 && found <= schema_version) return;
  throw StoreError{fmt::format("{}: its schema is version {}, and this release reads up to version "
                               "{}: use a newer deadletter",
                               store_name, found, schema_version),
                   false};
}

/// Adds to an error that it came from an upgrade, which then changed nothing.
[[noreturn]] inline void fail_upgrade(const StoreError& error) {
  throw StoreError{
      fmt::format("{} (while upgrading the schema to version {})", error.what(), schema_version),
      error.temporary()};
}

}  // namespace deadletter::detail::sql
