#pragma once

#include "examples/tools/support/note.hpp"

#include <deadletter/queue/store.hpp>

#include <memory>
#include <string>

namespace support {

/// Opens a SQLite file or a postgresql:// URL. Unless `create` is set, the store must exist.
std::unique_ptr<deadletter::Store> open_store(const std::string& where, bool create,
                                              const Note& note = to_stderr);

}  // namespace support
