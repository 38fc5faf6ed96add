#pragma once

#include <deadletter/decision/format.hpp>
#include <deadletter/decision/parse.hpp>

#include "examples/support/terminal.hpp"

#include <deadletter/version.hpp>

#include <CLI/CLI.hpp>

#include <concepts>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace support {

/// An option such as `--timeout 30s`. A bare number is seconds.
inline CLI::Option* add_duration(CLI::App& app, const std::string& name,
                                 deadletter::Milliseconds& value, const std::string& help) {
  const auto read = [&value, name](const std::string& text) {
    const auto duration = deadletter::parse_duration(text);
    if (!duration) {
      throw CLI::ValidationError{name,
                                 printable(text) + " is not a duration like 500ms, 30s or 6h"};
    }
    value = *duration;
  };
  return app.add_option_function<std::string>(name, read, help)
      ->type_name("DURATION")
      ->default_str(deadletter::format_duration(value));
}

/// Parses the command line and runs `body`. An exception becomes a message and exit status 1.
int run(CLI::App& app, int argc, char** argv, std::invocable auto body) {
  try {
    app.name(std::filesystem::path{argv[0]}.filename().string());
    app.set_version_flag(
        "--version",
        fmt::format("{} (deadletter) {}.{}.{}", app.get_name(), DEADLETTER_VERSION_MAJOR,
                    DEADLETTER_VERSION_MINOR, DEADLETTER_VERSION_PATCH));
    app.parse(argc, argv);
    const int status = body();
    if (std::fflush(stdout) != 0) throw std::runtime_error{"could not write the output"};
    return status;
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", app.get_name(), printable(error.what()));
    return 1;
  }
}

}  // namespace support
