#pragma once

#include <deadletter/detail/sql/alerts.hpp>
#include <deadletter/detail/sql/connection.hpp>
#include <deadletter/detail/sql/leases.hpp>
#include <deadletter/detail/sql/reads.hpp>
#include <deadletter/detail/sql/writes.hpp>
#include <deadletter/queue/store.hpp>

#include <algorithm>
#include <concepts>
#include <mutex>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace deadletter::detail::sql {

/// A Store on one connection, which its threads take in turn.
template <std::derived_from<Connection> Database>
class SqlStore : public Store {
 public:
  template <class... Arguments>
    requires std::constructible_from<Database, Arguments...>
  explicit SqlStore(Arguments&&... arguments) : db_(std::forward<Arguments>(arguments)...) {}

  std::size_t insert(std::span<const store::NewRow> rows, const store::MoreRows& more) final {
    return transact(!rows.empty(), [&] { return sql::insert(db_, rows, more); }, true);
  }
  std::vector<store::Row> claim(std::span<const store::Pick> picks, Milliseconds lease) final {
    return transact(!picks.empty(), [&] { return sql::claim(db_, picks, lease); });
  }
  std::vector<bool> renew(std::span<const store::Ref> rows, Milliseconds lease) final {
    return transact(!rows.empty(), [&] { return sql::renew(db_, rows, lease); });
  }
  std::vector<bool> write(std::span<const store::Change> changes) final {
    return transact(
        !changes.empty(), [&] { return sql::write(db_, changes); },
        std::ranges::any_of(changes, &store::Change::afresh));
  }
  std::vector<Alert> claim_alerts(store::AlertLane lane, std::size_t limit,
                                  Milliseconds lease) final {
    return transact(true, [&] { return sql::claim_alerts(db_, lane, limit, lease); });
  }

  void settle_alerts(std::span<const Alert> alerts, std::span<const Receipt> receipts) final {
    transact(!alerts.empty(), [&] { return sql::settle_alerts(db_, alerts, receipts), true; });
  }

  std::size_t announce(std::span<const Alert> alerts) final {
    return transact(true, [&] { return sql::announce(db_, alerts); });
  }

  bool set_paused(std::string_view key, bool paused) final {
    return transact(true, [&] { return set_listed(db_, "pauses", key, paused); });
  }

  void report_paces(std::int64_t worker, std::span<const Pace> paces, Milliseconds lifetime) final {
    transact(!paces.empty(), [&] { return sql::report_paces(db_, worker, paces, lifetime), true; });
  }

  TimePoint now() final {
    return from_stored(look([](Connection& db) { return db.scalar("SELECT now_ms()"); }));
  }

  std::vector<store::Row> read(const store::Query& query) final { return look(sql::read, query); }

  store::Survey survey(std::string_view after, std::size_t lines) final {
    return look(sql::survey, after, lines);
  }

  Brakes brakes() final { return look(sql::brakes); }
  Stats stats() final { return look(sql::stats); }
  std::vector<ToolCount> tools() final { return look(sql::tools); }
  std::vector<ShapeCount> shapes() final { return look(sql::shapes); }

  void watch(const std::stop_token& stop, const std::function<void()>& wake) final {
    db_.watch(stop, wake);
  }

 private:
  template <class... Arguments, std::invocable<Database&, const Arguments&...> Read>
  auto look(Read select, const Arguments&... arguments) {
    const std::lock_guard lock{mutex_};
    return select(db_, arguments...);
  }

  template <std::invocable Work>
  std::invoke_result_t<Work> transact(bool needed, Work work, bool announce = false) {
    if (!needed) return {};
    const std::lock_guard lock{mutex_};
    Transaction transaction{db_};
    auto result = work();
    transaction.commit(announce);
    return result;
  }

  std::mutex mutex_;
  Database db_;
};

}  // namespace deadletter::detail::sql
