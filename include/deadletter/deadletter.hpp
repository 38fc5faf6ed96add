#pragma once

// The Decision layer: classify a failure, then retry, back off or dead-letter. Needs fmt.

#include <deadletter/decision/backoff.hpp>
#include <deadletter/decision/classifier.hpp>
#include <deadletter/decision/format.hpp>
#include <deadletter/decision/parse.hpp>
#include <deadletter/decision/repeat.hpp>
#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/errors/errors.hpp>
#include <deadletter/loop/call.hpp>
#include <deadletter/loop/outage_gate.hpp>
#include <deadletter/loop/retry.hpp>
#include <deadletter/policy.hpp>
