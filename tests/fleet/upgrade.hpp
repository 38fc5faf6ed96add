#pragma once

#include <string>

// What the tests of the upgrade need from each store's suite.

/// "sqlite" or "postgres".
std::string store_kind();
/// Runs SQL on a connection of its own.
void run_sql(const std::string& where, const std::string& statements);
