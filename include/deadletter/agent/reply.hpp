#pragma once

#include <deadletter/decision/format.hpp>
#include <deadletter/decision/scrub.hpp>
#include <deadletter/loop/retry.hpp>

#include <cstddef>
#include <string>
#include <string_view>

namespace deadletter {

namespace detail {

inline constexpr std::size_t max_quoted_error_size = 1200;

/// Whether some attempt may have run and left no plain answer, so that nobody knows what it did.
inline bool is_unsettled(const GaveUp& ending) noexcept {
  const std::vector<FailedAttempt>& errors = ending.attempts.errors;
  for (std::size_t i = 0; i + 1 < errors.size(); ++i) {
    if (errors[i].outcome_unknown) return true;
  }
  return ending.attempts.outcome_unknown && !ending.decision.verdict;
}

inline std::string advice_on(const Decision& decision) {
  const ErrorClass& kind = decision.error_class;
  if (decision.reason == Reason::cancelled) {
    return "It was cancelled. Do not send it again unless asked to.";
  }
  if (decision.remedy == Remedy::shrink_input) return "The input is too large. Send less.";
  if (is_account_problem(kind)) return "Other arguments will not help. Tell the user.";
  if (kind == error_class::refused) {
    return "It was declined on purpose. Do not work around that. Tell the user.";
  }
  if (PERMANENT_ERROR_CLASSES.contains(kind) || decision.reason == Reason::permanent_error) {
    return "The same call will fail again until its cause is fixed. Fix that, or change the call.";
  }
  return "The fault may pass" + (decision.wait ? " in " + format_duration(*decision.wait) : "") +
         ", but not soon enough to retry now. Go on without this tool, or tell the user.";
}

inline std::string reply_text(std::string_view tool, Repeat repeat, const GaveUp& ending,
                              bool unsettled) {
  const std::string_view error = ending.attempts.last_error();
  std::string text =
      fmt::format("The call to {} failed: {}\n", scrubbed_clip(tool, 100),
                  error.empty() ? fmt::format("it was not sent ({})", ending.decision.error_class)
                                : scrubbed_clip(error, max_quoted_error_size));
  if (repeat == Repeat::safe) return text + advice_on(ending.decision);
  if (!unsettled) {
    return text +
           (ending.attempts.outcome_unknown ? "The tool ran, and may have done part of its work. "
                                            : "Nothing was changed. ") +
           advice_on(ending.decision);
  }
  return text + (repeat == Repeat::keyed
                     ? "It may have taken effect. Sending exactly the same call again is safe, but "
                       "changed arguments could do it twice."
                     : "It may have taken effect. Do not send it again, even with other arguments: "
                       "check whether it happened, or ask the user.");
}

}  // namespace detail

/// What to tell the model about a call that was given up: what failed, whether it may have
/// happened, and what to do next. It is short, and scrubbed of credentials.
[[nodiscard]] inline std::string reply_for_model(std::string_view tool, Repeat repeat,
                                                 const GaveUp& ending) {
  return detail::reply_text(tool, repeat, ending, detail::is_unsettled(ending));
}

}  // namespace deadletter
