#pragma once

#include <deadletter/detail/text.hpp>

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace deadletter {

namespace detail {

template <class T>
concept Text = std::convertible_to<const T&, std::string_view>;

template <class Range>
concept PairRange = requires(const Range& range) {
  { range.begin()->first } -> Text;
  range.begin()->second;
};

template <class Range>
concept FieldRange = requires(const Range& range) {
  range.begin()->name_string().data();
  range.begin()->value().data();
};

template <class Range>
concept LineRange = requires(const Range& range) {
  { *range.begin() } -> Text;
};

}  // namespace detail

/// What HTTP clients hand back: pairs (a map, a multimap, a vector; a value may be a list),
/// Boost.Beast's fields, "Name: value" lines, or one block of such lines.
template <class T>
concept HeaderSource =
    detail::PairRange<T> || detail::FieldRange<T> || detail::LineRange<T> || detail::Text<T>;

/// Response headers, owned. Names match in any letter case.
class Headers {
 public:
  using Field = std::pair<std::string, std::string>;

  Headers() = default;
  Headers(std::initializer_list<std::pair<std::string_view, std::string_view>> fields) {
    for (const auto& [name, value] : fields) add(name, value);
  }

  template <HeaderSource Source>
  Headers(const Source& source) {
    if constexpr (detail::Text<Source>) {
      add_lines(source);
    } else {
      for (const auto& field : source) {
        if constexpr (detail::LineRange<Source>) {
          add_lines(field);
        } else if constexpr (detail::FieldRange<Source>) {
          add({field.name_string().data(), field.name_string().size()},
              {field.value().data(), field.value().size()});
        } else if constexpr (detail::Text<decltype(field.second)>) {
          add(field.first, field.second);
        } else {
          for (const auto& value : field.second) add(field.first, value);
        }
      }
    }
  }

  void add(std::string_view name, std::string_view value) {
    fields_.emplace_back(detail::trim(name), detail::trim(value));
  }

  /// The first value under this name.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const noexcept {
    for (const auto& [field, value] : fields_) {
      if (detail::iequals(field, name)) return value;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool empty() const noexcept { return fields_.empty(); }
  [[nodiscard]] auto begin() const noexcept { return fields_.begin(); }
  [[nodiscard]] auto end() const noexcept { return fields_.end(); }

 private:
  void add_lines(std::string_view block) {
    while (!block.empty()) {
      std::string_view line = detail::take_until(block, '\n');
      if (line.starts_with("HTTP/")) {
        fields_.clear();  // the lines so far belonged to a redirect or a 100 Continue
      } else if (line.find(':') != detail::npos) {
        const std::string_view name = detail::take_until(line, ':');
        add(name, line);
      }
    }
  }

  std::vector<Field> fields_;
};

}  // namespace deadletter
