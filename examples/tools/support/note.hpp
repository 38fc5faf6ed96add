#pragma once

#include <cstdio>
#include <functional>
#include <string>

namespace support {

/// Tells the user something in passing.
using Note = std::function<void(const std::string&)>;

inline void to_stderr(const std::string& note) { std::fputs((note + '\n').c_str(), stderr); }

}  // namespace support
