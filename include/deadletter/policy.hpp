#pragma once

// The Policy layer: is this failure final? Needs only the standard library.

#include <deadletter/policy/attempt_and_age.hpp>
#include <deadletter/policy/error_class.hpp>
#include <deadletter/policy/reason.hpp>
#include <deadletter/version.hpp>
