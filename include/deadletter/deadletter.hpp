#pragma once

// The Decision layer: classify a failure, then retry, back off or dead-letter. Needs fmt.

#include <deadletter/decision/attempts.hpp>
#include <deadletter/decision/backoff.hpp>
#include <deadletter/decision/classifier.hpp>
#include <deadletter/decision/errors.hpp>
#include <deadletter/decision/format.hpp>
#include <deadletter/decision/outage_gate.hpp>
#include <deadletter/decision/repeat.hpp>
#include <deadletter/decision/retry.hpp>
#include <deadletter/decision/retry_decider.hpp>
#include <deadletter/policy.hpp>
