#pragma once

// CMakeLists.txt reads the project's version from these three lines.
// NOLINTBEGIN(modernize-macro-to-enum): they are for #if
#define DEADLETTER_VERSION_MAJOR 0
#define DEADLETTER_VERSION_MINOR 2
#define DEADLETTER_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

/// Version 1.2.3 is 10203.
#define DEADLETTER_VERSION \
  (DEADLETTER_VERSION_MAJOR * 10000 + DEADLETTER_VERSION_MINOR * 100 + DEADLETTER_VERSION_PATCH)
