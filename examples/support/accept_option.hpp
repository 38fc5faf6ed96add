#pragma once

#include "examples/support/http_client.hpp"

#include <CLI/CLI.hpp>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace support {

/// `--accept [TOOL=]KIND`: the unusual replies that a tool, or every tool, really gives.
class AcceptOption {
 public:
  void add_to(CLI::App& app) {
    app.add_option_function<std::vector<std::string>>(
           "--accept",
           [this](const std::vector<std::string>& values) {
             for (const std::string& value : values) read(value);
           },
           "Take html, redirect (303) or large (cut at 64 MiB) replies for a success")
        ->type_name("[TOOL=]KIND")
        ->allow_extra_args(false);
  }

  [[nodiscard]] Accept operator()(std::string_view tool) const {
    const auto found = by_tool_.find(tool);
    const Accept own = found == by_tool_.end() ? Accept{} : found->second;
    return {own.html || all_.html, own.redirect || all_.redirect, own.large || all_.large};
  }

 private:
  void read(const std::string& value) {
    const std::size_t equals = value.rfind('=');
    Accept& accept = equals == std::string::npos ? all_ : by_tool_[value.substr(0, equals)];
    const std::string kind = value.substr(equals + 1);
    if (kind != "html" && kind != "redirect" && kind != "large") {
      throw CLI::ValidationError{"--accept", "the kind must be html, redirect or large"};
    }
    (kind == "html" ? accept.html : kind == "redirect" ? accept.redirect : accept.large) = true;
  }

  Accept all_;
  std::map<std::string, Accept, std::less<>> by_tool_;
};

}  // namespace support
