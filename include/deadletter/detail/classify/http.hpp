#pragma once

#include <deadletter/detail/classify/tool.hpp>
#include <deadletter/detail/wait/in_headers.hpp>
#include <deadletter/errors/classification.hpp>
#include <deadletter/errors/errors.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace deadletter {

namespace detail {

/// A code that is a number of at most five digits, or 0.
constexpr int numeric_code(std::string_view code) noexcept {
  const int sign = skip(code, "-") ? -1 : 1;
  return code.size() > 5 ? 0 : sign * static_cast<int>(parse_number(code).value_or(0));
}

/// The status or JSON-RPC code that the body reports, or 0.
inline int inner_code(const HttpError& error) {
  const auto tells = [](int code) {
    return is_error_status(code) || rule_for(code, json_rpc_rules).first != 0;
  };
  if (tells(numeric_code(error.code))) return numeric_code(error.code);
  for (const std::string& code : error.other_codes) {
    if (tells(numeric_code(code))) return numeric_code(code);
  }
  return 0;
}

inline Wording wording_of(const HttpError& error, unsigned scope) {
  Wording wording{scope};
  wording.read_code(error.code);
  for (const std::string& code : error.other_codes) wording.read_code(code);
  for (const std::string_view name :
       {"x-amzn-errortype", "x-amzn-query-error", "x-ms-error-code"}) {
    std::string_view value = error.headers.find(name).value_or("");
    wording.read_code(take_until(value, ':'));
  }
  const std::string_view challenge = error.headers.find("www-authenticate").value_or("");
  if (const std::size_t at = challenge.find("invalid_token"); at != npos) {  // RFC 6750
    std::string text = "www authenticate " + std::string{challenge.substr(at)};
    std::erase(text, '"');
    wording.read_code(text);
  }
  wording.read_message(error.message);
  return wording;
}

/// Whether an error says more than that there is a conflict.
inline bool explains_conflict(const HttpError& error) {
  const auto is_bare = [](std::string_view text) {
    return is_one_of(text, {"", "409", "conflict", "409 conflict", "ConflictException"});
  };
  return !is_bare(error.code) || !is_bare(error.message) || error.headers.find("x-ms-error-code");
}

/// The server's explicit word on whether to retry, if it gave one.
inline std::optional<bool> should_retry(const Headers& headers) noexcept {
  for (const std::string_view name : {"x-should-retry", "stripe-should-retry"}) {
    const std::string_view value = headers.find(name).value_or("");
    if (is_one_of(value, {"true", "false"})) return iequals(value, "true");
  }
  return std::nullopt;
}

/// Lets the headers refine the class and the wait that the status and the wording gave.
inline void apply_headers(const HttpError& error, const Wording& wording, Date now,
                          Classification& result) {
  if (error.headers.empty() && !error.wait) return;
  const RateLimits limits = rate_limits(error.headers, now);
  const bool told_to_wait = result.wait && (error.wait || retry_after(error.headers, now));
  const bool open = !wording.is_at_least(Strength::specific);
  // A 403 or a "quota" that says when it renews is a throttle, and so is such a 413 (RFC 9110).
  const bool throttled =
      (error.status == 403 && (told_to_wait || (limits.spent_reset() && error.message.empty()))) ||
      (error.status == 413 && told_to_wait) ||
      (result.error_class == error_class::quota_exhausted && error.status == 429 &&
       limits.spent_reset());
  if (open && throttled) result.error_class = error_class::rate_limited;
  if (!result.wait && result.error_class == error_class::rate_limited) {
    result.wait = limits.spent_reset() ? limits.spent_reset() : limits.bare_reset;
  }

  const std::optional<bool> retry = should_retry(error.headers);
  result.do_not_retry = retry == false;
  if (retry == true && !wording.is_at_least(Strength::decisive) &&
      PERMANENT_ERROR_CLASSES.contains(result.error_class)) {
    result.error_class = error_class::transient;
  }
}

inline unsigned signs_in_headers(const HttpError& error) {
  unsigned signs = sign::none;
  for (const auto& [name, value] : error.headers) {
    if (iequals(name, "retry-after")) {
      signs |= sign::retry_after;
    } else if (is_one_of(name, {"x-amz-function-error", "idempotent-replayed"})) {
      signs |= iequals(value, "false") ? sign::none : sign::work_began;
    } else if (iequals(name, "link") &&
               error.status != 400) {  // a 400 links to such docs when the key is missing
      signs |= mentions_idempotency(value) ? sign::key_used : sign::none;
    } else if (iequals(name, "server") && error.status == 503) {
      signs |= match_phrases(value).signs & sign::broke_off;
    } else if (const std::size_t at = value.find("error=");  // RFC 9209
               iequals(name, "proxy-status") && at != npos) {
      signs |= match_phrases("proxy status " + value.substr(at + 6)).signs;
    }
  }
  return signs;
}

/// Whether `proofs` shows that nothing ran. `inner` is the result of `inner_code`, or 0.
inline bool was_turned_away(const HttpError& error, int inner, const Wording& wording) {
  using Source = HttpError::Source;
  const unsigned facts = wording.code_signs() | signs_in_headers(error) |
                         (error.output_began ? sign::work_began : sign::none);
  const unsigned signs = facts | wording.signs();
  if (!is_success_status(error.status)) return proves_refusal(Channel::http, error.status, signs);
  if (error.source == Source::json_rpc || inner < 0) {
    return proves_refusal(Channel::json_rpc, inner, signs);
  }
  if (inner != 0) return proves_refusal(Channel::http, inner, signs);
  if (error.source == Source::graphql) return proves_refusal(Channel::graphql, 0, signs);
  // Prose under a 2xx can add doubt, and only a code can remove it.
  return proves_refusal(Channel::service, 0, facts | (signs & (sign::mishap | sign::key_used)));
}

inline Classification classify_with_evidence(const HttpError& error, Date now) {
  // A 200 says nothing about the failure inside it, and proxies wrap any failure in a 500.
  const bool in_success = is_success_status(error.status);
  const bool wraps = in_success || error.status == 500;
  const int inner = wraps ? inner_code(error) : 0;
  const int relayed = inner == 0 && wraps ? quoted_status(error.message) : inner;
  const int status = relayed == 0 ? error.status : relayed;
  const CodeRule& rule =
      status < 0 ? rule_for(status, json_rpc_rules) : rule_for(status, http_status_rules);
  const Wording wording = wording_of(error, rule.scope);

  Classification result{.error_class = *rule.error_class,
                        .wait = retry_after(error.headers, now),
                        .outcome_unknown = !was_turned_away(error, inner, wording)};
  if (result.wait <= Milliseconds{0}) extend(result.wait, error.wait);
  if (!result.wait) result.wait = wait_in_prose(clip(error.message, max_evidence_size), now);
  // A 409 that gives a reason is permanent, unless the wording rules below find a race or a lock.
  if (status == 409 && !result.wait && explains_conflict(error) && !wording.shows(sign::key_used)) {
    result.error_class = error_class::invalid_request;
  }
  wording.apply(result);
  apply_headers(error, wording, now, result);
  return result;
}

}  // namespace detail

/// `now` turns a date in the response into a wait.
[[nodiscard]] inline Classification classify(const HttpError& error, TimePoint now) {
  if (error.source == HttpError::Source::tool) {
    Classification result = detail::classify_tool_error(error.message, now);
    result.outcome_unknown |= error.output_began || detail::signs_in_headers(error) != 0;
    return result;
  }
  if (const auto status = static_cast<std::size_t>(error.status);
      status < detail::bare_statuses.size() && error.code.empty() && error.message.empty() &&
      error.headers.empty() && !error.wait && error.other_codes.empty() && !error.output_began) {
    const detail::StatusMeaning meaning = detail::bare_statuses[status];
    return {.error_class = *meaning.error_class, .outcome_unknown = meaning.outcome_unknown};
  }
  return detail::classify_with_evidence(error,
                                        detail::server_time(error.headers, detail::to_date(now)));
}

}  // namespace deadletter
