#pragma once

// Values in PostgreSQL's binary format.

#include <deadletter/detail/sql/connection.hpp>

#include <libpq-fe.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter::detail::postgres {

inline constexpr Oid bytea_type = 17;
inline constexpr Oid int8_type = 20;
inline constexpr Oid bytea_array_type = 1001;
inline constexpr Oid int8_array_type = 1016;

class Parameters {
 public:
  Parameters() = default;

  explicit Parameters(std::span<const sql::Value> values) {
    for (const sql::Value& value : values) {
      append_value(start(value.is_bytes ? bytea_type : int8_type), value);
    }
  }

  /// An array for each column.
  explicit Parameters(const sql::Batch& batch) {
    for (std::size_t column = 0; column < batch.width; ++column) {
      const bool is_bytes = batch.values[column].is_bytes;
      std::string& array = start(is_bytes ? bytea_array_type : int8_array_type);
      // One dimension, no nulls, the element type, the length and the first index.
      for (const std::size_t word : std::initializer_list<std::size_t>{
               1, 0, is_bytes ? bytea_type : int8_type, batch.size(), 1}) {
        append_big_endian(array, word, 4);
      }
      for (std::size_t i = column; i < batch.values.size(); i += batch.width) {
        append_big_endian(array, is_bytes ? batch.values[i].bytes.size() : 8, 4);
        append_value(array, batch.values[i]);
      }
    }
  }

  [[nodiscard]] int count() const noexcept { return static_cast<int>(types_.size()); }
  [[nodiscard]] const Oid* types() const noexcept { return types_.data(); }

  /// Calls `send(values, lengths, formats)` with libpq's three arrays.
  auto with_arrays(std::invocable<const char* const*, const int*, const int*> auto send) const {
    std::vector<const char*> values;
    std::vector<int> lengths;
    for (const std::string& bytes : encoded_) {
      values.push_back(bytes.data());
      lengths.push_back(static_cast<int>(bytes.size()));
    }
    const std::vector<int> binary(encoded_.size(), 1);
    return send(values.data(), lengths.data(), binary.data());
  }

 private:
  std::string& start(Oid type) {
    types_.push_back(type);
    return encoded_.emplace_back();
  }

  static void append_big_endian(std::string& out, std::uint64_t number, unsigned size) {
    while (size-- > 0) out += static_cast<char>(number >> (8 * size));
  }

  static void append_value(std::string& out, const sql::Value& value) {
    if (value.is_bytes) {
      out += value.bytes;
    } else {
      append_big_endian(out, static_cast<std::uint64_t>(value.number), 8);
    }
  }

  std::vector<Oid> types_;
  std::vector<std::string> encoded_;
};

class Columns final : public sql::Fields {
 public:
  Columns(const PGresult* result, int row) noexcept : result_(result), row_(row) {}

  std::int64_t number() override {
    std::uint64_t number = 0;
    for (const char byte : next()) number = (number << 8U) | static_cast<unsigned char>(byte);
    return static_cast<std::int64_t>(number);
  }
  std::string bytes() override { return std::string{next()}; }

 private:
  std::string_view next() noexcept {
    const int column = next_++;
    return {PQgetvalue(result_, row_, column),
            static_cast<std::size_t>(PQgetlength(result_, row_, column))};
  }

  const PGresult* result_;
  int row_;
  int next_ = 0;
};

}  // namespace deadletter::detail::postgres
