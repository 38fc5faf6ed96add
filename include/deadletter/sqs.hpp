#pragma once

// Decisions in Amazon SQS's terms. Pure functions, with no AWS dependency. Needs nlohmann/json.

#include <deadletter/deadletter.hpp>
#include <deadletter/sqs/copy.hpp>
#include <deadletter/sqs/message.hpp>
#include <deadletter/sqs/queue_settings.hpp>
#include <deadletter/sqs/step.hpp>
