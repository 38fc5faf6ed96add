#pragma once

// The Responses layer: find the failure in a raw HTTP response. Needs nlohmann/json.

#include <deadletter/deadletter.hpp>
#include <deadletter/response/failure_in.hpp>
