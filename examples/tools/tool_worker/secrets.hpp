#pragma once

// Settings that name a secret instead of holding it: ${NAME} is an environment variable, and
// ${file:PATH} is the text of a file.

#include "examples/support/http_client.hpp"

#include <deadletter/errors/errors.hpp>

#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace worker {

/// The secrets in one request, so that a reply which quotes one is not stored or logged as it is.
class Secrets {
 public:
  /// Reads the files now, so a key that has been rotated is used at once. No complaint quotes one.
  std::string expand(std::string_view text) {
    std::string expanded;
    for (std::size_t open = text.find("${"); open != std::string_view::npos;
         open = text.find("${")) {
      const std::size_t close = text.find('}', open);
      support::require(close != std::string_view::npos, "a ${ has no }");
      const std::string secret = read(std::string{text.substr(open + 2, close - open - 2)});
      add(secret);
      expanded.append(text.substr(0, open)).append(secret);
      text.remove_prefix(close + 1);
    }
    return expanded.append(text);
  }

  /// A client for `url` and then `path`. A complaint names the `setting`, and never quotes it.
  support::HttpClient client_for(std::string_view setting, std::string_view url,
                                 std::string_view path = {}) try {
    std::string whole = expand(url);
    if (whole.ends_with('/') && !path.empty()) whole.pop_back();
    return support::HttpClient{whole.append(path)};
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument{fmt::format("{}: {}", setting, error.what())};
  }

  /// Masking one of a few letters would only spoil the words around it.
  void add(std::string_view secret) {
    if (secret.size() >= 6) values_.emplace_back(secret);
  }

  void mask(std::string& text) const {
    constexpr std::string_view mask = "[redacted]";
    for (const std::string& secret : values_) {
      for (auto at = text.find(secret); at != std::string::npos;
           at = text.find(secret, at + mask.size())) {
        text.replace(at, secret.size(), mask);
      }
    }
  }

  void mask(deadletter::Error& error) const {
    if (auto* reply = std::get_if<deadletter::HttpError>(&error)) {
      mask(reply->code), mask(reply->message);
    }
  }

 private:
  static std::string read(const std::string& name) {
    constexpr std::size_t most_bytes = 65536;
    std::string text;
    if (name.starts_with("file:")) {
      text.resize(most_bytes + 1);
      std::ifstream file{name.substr(5), std::ios::binary};
      text.resize(static_cast<std::size_t>(file.read(text.data(), std::ssize(text)).gcount()));
    } else if (const char* value =
                   std::getenv(name.c_str())) {  // NOLINT(concurrency-mt-unsafe): nothing sets any
      text = value;
    }
    const std::string_view secret = support::tidy(text);
    support::require(!secret.empty(), fmt::format("${{{}}} is missing, empty or unreadable", name));
    support::require(text.size() <= most_bytes && support::is_printable_ascii(secret),
                     fmt::format("${{{}}} must be one line of ASCII, of at most 64 KiB", name));
    return std::string{secret};
  }

  std::vector<std::string> values_;
};

}  // namespace worker
