#pragma once

#include <deadletter/detail/classify/wording.hpp>
#include <deadletter/errors/classification.hpp>

#include <string_view>

namespace deadletter::detail {

/// What the text of a tool's own error means, as in an MCP result with `isError`.
inline Classification classify_tool_error(std::string_view text, TimePoint /*now*/) {
  const unsigned signs = match_phrases(text).signs;
  return {.error_class = error_class::tool_error,
          .outcome_unknown = !proves_refusal(Channel::tool, 0, signs),
          .verdict = (signs & sign::bad_output) == 0};
}

}  // namespace deadletter::detail
