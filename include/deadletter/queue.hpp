#pragma once

// The Queue layer: calls, keys, the worker and the inbox, on any Store. Needs OpenSSL's SHA-256.

#include <deadletter/decision/scrub.hpp>
#include <deadletter/queue/alert_folder.hpp>
#include <deadletter/queue/alert_formats.hpp>
#include <deadletter/queue/idempotency_key.hpp>
#include <deadletter/queue/inbox.hpp>
#include <deadletter/queue/queue.hpp>
#include <deadletter/queue/worker.hpp>
#include <deadletter/response.hpp>
