#pragma once

#include "examples/support/terminal.hpp"
#include "examples/tools/support/json_object.hpp"
#include "examples/tools/support/json_splitter.hpp"

#include <array>
#include <cerrno>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>
#include <stdexcept>
#include <string>
#include <system_error>

namespace support {

inline constexpr std::size_t MAX_LINE_SIZE = std::size_t{128} << 20U;

/// Reads a line, but keeps little more than MAX_LINE_SIZE of it. False at the end of the input.
inline bool read_line(std::istream& in, std::string& line) {
  line.clear();
  std::array<char, 16384> chunk;
  while (true) {
    in.getline(chunk.data(), chunk.size());
    const auto size = static_cast<std::size_t>(in.gcount()) - (in.good() ? 1 : 0);
    if (line.size() <= MAX_LINE_SIZE) line.append(chunk.data(), size);
    if (in.bad()) throw std::runtime_error{"could not read the input"};
    if (in.good() || in.eof()) return in.good() || !line.empty();
    in.clear();
  }
}

/// Calls `use(object, line_number)` for each line of a file, or of standard input for "-". With
/// `any_layout`, objects may also be pretty-printed, or in an array.
/// Reports each bad object on standard error and goes on. Returns how many were bad.
std::size_t for_each_json_line(const std::string& path,
                               std::invocable<const JsonObject&, std::size_t> auto use,
                               bool any_layout = false) {
  std::ios::sync_with_stdio(false);
  std::ifstream file;
  if (path != "-") {
    if (std::filesystem::is_directory(path)) throw std::runtime_error{path + " is a directory"};
    file.open(path, std::ios::binary);
    if (!file) throw std::system_error{errno, std::generic_category(), "cannot read " + path};
  }
  std::istream& in = path == "-" ? std::cin : file;

  std::size_t bad = 0;
  const auto parse = [&](std::string_view text, std::size_t number) {
    try {
      require(text.size() <= MAX_LINE_SIZE, "longer than the limit of 128 MiB");
      if (!tidy(text).empty()) use(JsonObject{text}, number);
    } catch (const std::invalid_argument& error) {
      fmt::print(stderr, "line {}: {}\n", number, printable(error.what()));
      ++bad;
    }
  };
  JsonSplitter splitter;
  std::string line;
  for (std::size_t number = 1; read_line(in, line); ++number) {
    if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) {
      throw std::runtime_error{"the input is UTF-16; save it as UTF-8"};
    }
    if (any_layout && splitter.wants(tidy(line))) {
      require(splitter.held() + line.size() <= MAX_LINE_SIZE,
              fmt::format("line {}: a line or an object is over the limit of 128 MiB", number));
      splitter.read(tidy(line), number, parse);
    } else {
      parse(line, number);
    }
    // Whoever feeds us line by line is waiting for the answer.
    if (in.rdbuf()->in_avail() <= 0) std::fflush(stdout);
  }
  require(!splitter.is_unfinished(),
          fmt::format("line {}: the input ends before this JSON does", splitter.first_line()));
  return bad;
}

}  // namespace support
