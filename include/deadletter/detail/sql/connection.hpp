#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace deadletter::detail::sql {

/// A 64-bit integer or borrowed bytes. Nothing is stored as text, so NUL and bad UTF-8 are safe.
struct Value {
  template <class T>
    requires std::integral<T> || std::is_enum_v<T>
  Value(T given) noexcept : number(static_cast<std::int64_t>(given)) {}
  Value(std::string_view given) noexcept : is_bytes(true), bytes(given.empty() ? "" : given) {}
  Value(const std::string& given) noexcept : Value(std::string_view{given}) {}

  bool is_bytes = false;
  std::int64_t number = 0;
  std::string_view bytes;
};

/// Rows of values, all of one width.
struct Batch {
  std::vector<Value> values;
  std::size_t width = 1;

  void add(std::initializer_list<Value> row) {
    width = row.size();
    values.insert(values.end(), row);
  }
  [[nodiscard]] std::size_t size() const noexcept { return values.size() / width; }
};

/// The columns of one result row, read from left to right. NULL reads as 0 or as empty.
class Fields {
 public:
  virtual ~Fields() = default;
  virtual std::int64_t number() = 0;
  virtual std::string bytes() = 0;
};

using RowReader = std::function<void(Fields&)>;

/// What the shared SQL needs from a database. Statements use $1, $2... and now_ms(), and these
/// marks:
///   {lock}                FOR UPDATE SKIP LOCKED, where the database has row locks
///   {FROM rows}, {, rows} and {USING rows}   where a database that takes a batch whole joins it in
///   {racing SQL}          kept only where two writers can overlap
class Connection {
 public:
  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  virtual void query(std::string_view statement, std::span<const Value> values,
                     const RowReader& read) = 0;

  /// Runs a statement for each row of a batch, and returns how many rows of the table it changed.
  /// For an UPDATE or a DELETE, `matched` can be told which rows of the batch changed any.
  virtual std::size_t apply(std::string_view statement, const Batch& batch,
                            std::vector<bool>* matched) = 0;

  virtual void begin() = 0;
  /// `announce`: the transaction queued calls, so idle workers should wake.
  virtual void commit(bool announce) = 0;
  virtual void rollback() noexcept = 0;

  void select(std::string_view statement, std::initializer_list<Value> values,
              const RowReader& read) {
    query(statement, values, read);
  }

  std::int64_t scalar(std::string_view statement, std::initializer_list<Value> values = {}) {
    std::int64_t result = 0;
    query(statement, values, [&](Fields& fields) { result = fields.number(); });
    return result;
  }

  std::size_t change(std::string_view statement, const Batch& batch) {
    return batch.size() == 0 ? 0 : apply(statement, batch, nullptr);
  }

  std::vector<bool> match(std::string_view statement, const Batch& batch) {
    std::vector<bool> matched(batch.size());
    if (!matched.empty()) apply(statement, batch, &matched);
    return matched;
  }
};

/// Rolls back unless it is committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection) : connection_(&connection) { connection.begin(); }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    if (connection_ != nullptr) connection_->rollback();
  }

  void commit(bool announce = false) {
    connection_->commit(announce);
    connection_ = nullptr;
  }

 private:
  Connection* connection_;
};

/// The statement with each {mark} replaced by what `expand` makes of its inside.
std::string expand_marks(std::string_view statement, std::invocable<std::string_view> auto expand) {
  std::string expanded;
  for (std::size_t open = statement.find('{'); open != std::string_view::npos;
       open = statement.find('{')) {
    const std::size_t close = statement.find('}', open);
    expanded.append(statement.substr(0, open))
        .append(expand(statement.substr(open + 1, close - open - 1)));
    statement.remove_prefix(close + 1);
  }
  return expanded.append(statement);
}

}  // namespace deadletter::detail::sql
