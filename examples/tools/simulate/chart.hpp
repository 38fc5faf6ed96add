#pragma once

#include "examples/tools/simulate/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace simulate {

struct Contender {
  std::string name;
  Summary summary;
};

struct Measure {
  std::string_view title;
  long (*value)(const Summary&);
  std::string (*label)(long value);
};

inline std::string count_label(long count) { return fmt::format("{}", fmt::group_digits(count)); }

inline constexpr std::array MEASURES{
    Measure{"Good calls wrongly parked", [](const Summary& s) { return s.good_calls_parked; },
            count_label},
    Measure{"Failed calls", [](const Summary& s) { return s.failed_calls; }, count_label},
    Measure{"Time to catch up",
            [](const Summary& s) { return static_cast<long>(s.catch_up.count()); },
            [](long ms) { return dl::format_duration(Time{ms}); }}};

/// A panel of bars for each measure, with the first contender picked out.
inline std::string svg_chart(std::string_view title, const std::vector<Contender>& contenders) {
  constexpr int names_width = 170;
  constexpr int panel_width = 230;
  constexpr double longest_bar = 140;
  constexpr int top = 92;
  constexpr int row_height = 30;
  const int bottom = top + row_height * static_cast<int>(contenders.size());

  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" font-family="sans-serif" font-size="13" fill="#222">)"
      "\n"
      R"(<rect width="100%" height="100%" fill="#fff"/>)"
      "\n",
      names_width + 3 * panel_width + 10, bottom + 40);
  const auto text = [&](double x, int y, std::string_view words, std::string_view style = "") {
    svg += fmt::format(R"(<text x="{:.0f}" y="{}"{}>{}</text>)"
                       "\n",
                       x, y, style, words);
  };
  constexpr std::string_view bold = R"( font-weight="bold")";
  text(16, 32, title, R"( font-size="17" font-weight="bold")");
  text(16, bottom + 24,
       "Shorter is better. Simulated; the other rules are models of their documented defaults. "
       "Parked calls never catch up.",
       R"( font-size="12" fill="#666")");

  int x = names_width;
  for (const Measure& measure : MEASURES) {
    text(x, top - 18, measure.title, bold);
    svg += fmt::format(R"(<path d="M{} {}V{}" stroke="#bbb"/>)"
                       "\n",
                       x, top - 6, bottom - 4);
    long most = 1;
    for (const Contender& contender : contenders) {
      most = std::max(most, measure.value(contender.summary));
    }
    int y = top;
    for (const auto& [name, summary] : contenders) {
      const bool ours = y == top;
      const double length =
          longest_bar * static_cast<double>(measure.value(summary)) / static_cast<double>(most);
      if (x == names_width) text(16, y + 14, name, ours ? bold : "");
      svg += fmt::format(R"(<rect x="{}" y="{}" width="{:.1f}" height="19" fill="{}"/>)"
                         "\n",
                         x, y, length, ours ? "#0b6bcb" : "#9aa5b1");
      text(x + length + 6, y + 14, measure.label(measure.value(summary)),
           ours ? R"( font-weight="bold" fill="#0b6bcb")" : "");
      y += row_height;
    }
    x += panel_width;
  }
  return svg + "</svg>\n";
}

}  // namespace simulate
