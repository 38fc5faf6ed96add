#pragma once

// The flags that select calls. A mistyped one is an error, since "nothing matches" would mislead.

#include "examples/support/command_line.hpp"

#include <deadletter/queue.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace dlq {

namespace dl = deadletter;

/// The choice that `text` names in any letter case.
inline std::string one_of(std::string_view flag, std::string_view text,
                          const std::vector<std::string>& choices) {
  constexpr std::size_t most_shown = 30;
  if (std::ranges::count(choices, text) > 0) return std::string{text};
  for (const std::string& choice : choices) {
    if (support::lower_case(choice) == support::lower_case(support::tidy(text))) return choice;
  }
  throw std::invalid_argument{fmt::format(
      "{} {} is not known. The choices are: {}{}", flag, text,
      choices.empty() ? "none yet"
                      : fmt::to_string(fmt::join(
                            std::span{choices}.first(std::min(choices.size(), most_shown)), ", ")),
      choices.size() > most_shown ? ", and more that `dlq poison` lists" : "")};
}

template <class Enum>
  requires std::is_enum_v<Enum>
std::vector<std::string> names_of(Enum first, Enum last) {
  std::vector<std::string> names;
  for (int i = static_cast<int>(first); i <= static_cast<int>(last); ++i) {
    names.emplace_back(to_string(static_cast<Enum>(i)));
  }
  return names;
}

template <class Enum>
  requires std::is_enum_v<Enum>
Enum named(std::string_view flag, std::string_view text, Enum first, Enum last) {
  const std::vector<std::string> names = names_of(first, last);
  const auto index = std::ranges::find(names, one_of(flag, text, names)) - names.begin();
  return static_cast<Enum>(static_cast<int>(first) + index);
}

class Filters {
 public:
  void add_to(CLI::App& command, bool letters) {
    const auto add = [&](const char* flag, std::string& value, const char* help) {
      // An unset shell variable must not select everything.
      command.add_option(flag, value, help)->check([](const std::string& text) {
        return text.empty() ? "must not be empty" : "";
      });
    };
    add("--tool", filter_.tool, "Only calls to this tool");
    add("--gate", filter_.gate, "Only calls with this gate key");
    add("--since", since_,
        "Only calls that ended, or else were queued, in the last 2h, say, or since a time");
    add("--class", filter_.error_class, "Only calls whose last error has this class");
    if (letters) add("--shape", filter_.shape, "Only letters of this shape");
    if (letters) add("--reason", reason_, "Only letters parked for this reason");
    add("--limit", limit_, "At most this many, in the order they were enqueued");
  }

  [[nodiscard]] bool any() const {
    return !(filter_.tool + filter_.gate + filter_.error_class + filter_.shape + reason_ + since_ +
             limit_)
                .empty();
  }

  [[nodiscard]] dl::Filter checked(dl::Store& store, dl::State state) const {
    support::require(state == dl::State::dead || (filter_.shape + reason_).empty(),
                     "only dead letters have a --shape and a --reason");
    dl::Filter filter = filter_;
    if (!reason_.empty()) {
      filter.reason =
          named("--reason", reason_, dl::Reason::permanent_error, dl::Reason::queue_limit);
    }
    if (!limit_.empty()) {
      const support::Json limit = support::Json::parse(limit_, nullptr, false);
      support::require(limit.is_number_unsigned() && limit > 0,
                       "--limit must be a whole number, from 1 up");
      filter.limit = limit.get<std::size_t>();
    }
    if (!since_.empty()) filter.since = start_of(since_, store.now());
    if (!filter.shape.empty() || !filter.error_class.empty()) check_names(filter, store.shapes());
    return filter;
  }

 private:
  static dl::TimePoint start_of(const std::string& text, dl::TimePoint now) {
    if (const auto time = dl::parse_time(text)) return *time;
    const auto span = dl::parse_duration(text);
    const bool has_unit = text.find_first_not_of("0123456789. ") != std::string::npos;
    support::require(span && has_unit,
                     "--since must be a duration like 2h, or a time like 2026-06-01T12:00:00Z");
    return now - std::min<dl::Milliseconds>(span.value(), std::chrono::years{50});
  }

  static void check_names(dl::Filter& filter, const std::vector<dl::ShapeCount>& known) {
    using namespace dl::error_class;
    std::vector<std::string> shapes;
    std::set<std::string> classes;
    for (const dl::ErrorClass& kind :
         {transient, rate_limited, disconnected, unknown, invalid_request, credential,
          permanent_target, quota_exhausted, refused, tool_error}) {
      classes.emplace(kind.name());
    }
    for (const dl::ShapeCount& shape : known) {
      shapes.push_back(shape.shape);
      classes.emplace(shape.error_class.name());
    }
    if (!filter.shape.empty()) filter.shape = one_of("--shape", filter.shape, shapes);
    if (filter.error_class.empty()) return;
    const auto reasons = names_of(dl::Reason::permanent_error, dl::Reason::queue_limit);
    support::require(classes.contains(filter.error_class) ||
                         std::ranges::count(reasons, filter.error_class) == 0,
                     fmt::format("{} is a reason: use --reason. The classes are: {}",
                                 filter.error_class, fmt::join(classes, ", ")));
    filter.error_class = one_of("--class", filter.error_class, {classes.begin(), classes.end()});
  }

  dl::Filter filter_;
  std::string reason_;
  std::string since_;
  std::string limit_;
};

inline std::string nothing_matches(dl::State state, bool filtered) {
  return fmt::format("No {}{}.",
                     state == dl::State::dead ? "dead letters" : fmt::format("{} calls", state),
                     filtered ? " match" : "");
}

}  // namespace dlq
