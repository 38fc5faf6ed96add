#pragma once

// For an agent's tool calls: MCP results, a guard against the model's own repeats, and what to tell
// the model. Needs nlohmann/json.

#include <deadletter/agent/loop_guard.hpp>
#include <deadletter/agent/mcp.hpp>
#include <deadletter/agent/reply.hpp>
#include <deadletter/response.hpp>
