#pragma once

// Stand-ins for the parts of a user's program that the documents' snippets mention.

#include <deadletter/response.hpp>

#include <map>
#include <string>
#include <string_view>

namespace dl = deadletter;
using namespace std::chrono_literals;

struct Reply {
  int status = 0;
  std::map<std::string, std::string> headers;
  std::string body;
};

inline Reply post(const auto&... /*request*/) { return {}; }
inline std::string ask_model(std::string_view /*error*/) { return {}; }
inline void schedule(dl::Milliseconds /*delay*/) {}
inline void park(const auto&... /*call*/) {}
inline void page_someone(const auto& /*alert*/) {}

inline std::string arguments;
inline std::string turn_json;
inline dl::HttpError failure;
