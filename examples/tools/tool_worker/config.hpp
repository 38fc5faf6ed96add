#pragma once

#include "examples/tools/tool_worker/tools.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdlib>
#include <istream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace worker {

/// CLI11's TOML, in which any flag is a key, with a [tools.NAME] section for each tool.
class Config : public CLI::ConfigTOML {
 public:
  explicit Config(Tools& tools) : tools_(tools) { comment('\0'); }

  std::vector<CLI::ConfigItem> from_config(std::istream& file) const override {
    std::istringstream text{tidied(file)};
    std::map<std::vector<std::string>, std::map<std::string, CLI::ConfigItem>> sections;
    for (CLI::ConfigItem& item : CLI::ConfigTOML::from_config(text)) {
      if (item.name == "++" || item.name == "--") continue;  // the ends of a section
      std::string key = support::lower_case(item.name);
      std::ranges::replace(key, '_', '-');
      if (key == "headers") key = "header";
      // `dlq` in the same shell obeys the environment, and both must open the same store.
      // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets any
      if (key == "db" && std::getenv("DEADLETTER_DB") != nullptr) continue;
      CLI::ConfigItem& merged = sections[item.parents][key];
      merged.name = key;
      merged.inputs.insert(merged.inputs.end(), item.inputs.begin(), item.inputs.end());
    }
    std::vector<CLI::ConfigItem> flags;
    for (const auto& [path, keys] : sections) {
      if (!path.empty()) read_tool(path, keys);
    }
    for (const auto& [key, item] : sections[{}]) {
      // The command line adds to the file's headers, where it would replace any other key.
      if (key != "header") {
        flags.push_back(item);
        continue;
      }
      for (const std::string& line : item.inputs) tools_.from_file.add_header(line);
    }
    return flags;
  }

 private:
  /// Mends what CLI11 2.1 misreads: a # inside quotes, a byte order mark, and a [ that ends a line.
  static std::string tidied(std::istream& file) {
    std::string text;
    int open_arrays = 0;
    int number = 0;
    const auto require = [&](bool holds, std::string_view fault) {
      support::require(holds, fmt::format("line {} of the config file {}", number, fault));
    };
    for (std::string line; std::getline(file, line); text += open_arrays > 0 ? ' ' : '\n') {
      ++number;
      const std::string_view content = support::tidy(line);
      require(content.find('\0') == std::string::npos, "is not UTF-8 text");
      require(content.find('\r') == std::string::npos, "ends in CR alone: save it with LF or CRLF");
      // CLI11 would quote a stray line, and it may be a secret.
      const std::string_view key = support::tidy(content.substr(0, content.find_first_of("=#;[")));
      require(open_arrays > 0 || key.empty() ||
                  (key.find_first_of(" :") == std::string::npos && support::contains(content, "=")),
              "is not key = value");
      char quote = 0;
      for (const char c : content) {
        if (quote == 0) {
          if (c == '#') break;
          if (c == '"' || c == '\'') quote = c;
          open_arrays += int{c == '['} - int{c == ']'};
        } else if (c == quote && !text.ends_with('\\')) {
          quote = 0;
        }
        text += c;
      }
      require(quote == 0, "has a quote that is not closed");
    }
    support::require(open_arrays == 0, "the config file's [ and ] do not match");
    return text;
  }

  void read_tool(const std::vector<std::string>& path,
                 const std::map<std::string, CLI::ConfigItem>& keys) const {
    support::require(path.size() > 1 && support::lower_case(path[0]) == "tools",
                     fmt::format("the config file's section [{}] should be [tools.NAME]", path[0]));
    std::string name = fmt::to_string(fmt::join(path.begin() + 1, path.end(), "."));
    std::erase(name, '"');
    std::vector<std::string> words;
    CLI::App section;
    tools_.named[name].add_to(section);
    try {
      for (const auto& [key, item] : keys) {
        support::require(section.get_option_no_throw("--" + key) != nullptr && key != "help",
                         key + " is not one of url, header, timeout, concurrency and rate");
        for (const std::string& input : item.inputs) {
          words.insert(words.begin(), {input, "--" + key});
        }
      }
      section.parse(words);  // which takes them last first
    } catch (const std::exception& error) {
      throw std::invalid_argument{fmt::format("[tools.{}]: {}", name, error.what())};
    }
  }

  Tools& tools_;
};

}  // namespace worker
