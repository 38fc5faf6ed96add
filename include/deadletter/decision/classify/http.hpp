#pragma once

#include <deadletter/decision/classification.hpp>
#include <deadletter/decision/classify/status_rules.hpp>
#include <deadletter/decision/classify/wording.hpp>
#include <deadletter/decision/errors.hpp>
#include <deadletter/decision/wait/in_headers.hpp>
#include <deadletter/decision/wait/in_prose.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace deadletter {

namespace detail {

constexpr Classification meaning_of(const CodeRule& rule) noexcept {
  return {.error_class = *rule.error_class, .outcome_unknown = rule.effect == Effect::unknown};
}

/// Lets words overrule what a number said. They can add doubt about the outcome, never remove it.
inline void apply(const Wording& wording, Classification& result) {
  result.outcome_unknown = result.outcome_unknown || wording.outcome_unknown();
  if (wording.rule() == nullptr) return;
  result.error_class = *wording.rule()->error_class;
  // A quota that says when it renews is a rate limit.
  if (result.error_class == error_class::quota_exhausted && result.wait &&
      !wording.is_at_least(Strength::decisive)) {
    result.error_class = error_class::rate_limited;
  }
}

/// A code that is a number of at most five digits, or 0.
constexpr int numeric_code(std::string_view code) noexcept {
  const int sign = skip(code, "-") ? -1 : 1;
  return code.size() > 5 ? 0 : sign * static_cast<int>(parse_number(code).value_or(0));
}

/// The status or JSON-RPC code that the body reports, or 0.
inline int inner_code(const HttpError& error) {
  const auto tells = [](int code) {
    return is_error_status(code) || rule_for(code, JSON_RPC_RULES).first != 0;
  };
  if (tells(numeric_code(error.code))) return numeric_code(error.code);
  for (const std::string& code : error.other_codes) {
    if (tells(numeric_code(code))) return numeric_code(code);
  }
  if (!is_success_status(error.status)) return 0;
  const Words words{error.message};
  for (const std::string_view label : {"code ", "status ", "http ", "error "}) {
    const double number = number_after(words.text(), label).value_or(0);
    if (number < 1000 && is_error_status(static_cast<int>(number))) return static_cast<int>(number);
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
  wording.read_message(error.message);
  return wording;
}

/// The server's explicit word on whether to retry, if it gave one.
inline std::optional<bool> should_retry(const Headers& headers) noexcept {
  for (const std::string_view name : {"x-should-retry", "stripe-should-retry"}) {
    const std::string_view value = headers.find(name).value_or("");
    if (is_one_of(value, {"true", "false"})) return iequals(value, "true");
  }
  return std::nullopt;
}

/// Reads the headers for what the status and the words left open.
inline void apply_headers(const HttpError& error, const Wording& wording, Date now,
                          Classification& result) {
  const RateLimits limits = rate_limits(error.headers, now);
  const bool told_to_wait = result.wait && (error.wait || retry_after(error.headers, now));
  const bool open = !wording.is_at_least(Strength::specific);
  // A 403 or a "quota" that says when it renews is a throttle, and so is such a 413 (RFC 9110).
  const bool throttled =
      (error.status == 403 && (told_to_wait || (limits.spent_reset && error.message.empty()))) ||
      (error.status == 413 && told_to_wait) ||
      (result.error_class == error_class::quota_exhausted && error.status == 429 &&
       limits.spent_reset);
  if (open && throttled) result.error_class = error_class::rate_limited;
  if (!result.wait && result.error_class == error_class::rate_limited) {
    result.wait = limits.spent_reset ? limits.spent_reset : limits.bare_reset;
  }

  const std::optional<bool> retry = should_retry(error.headers);
  result.do_not_retry = retry == false;
  if (retry == true && !wording.is_at_least(Strength::decisive) &&
      PERMANENT_ERROR_CLASSES.contains(result.error_class)) {
    result.error_class = error_class::transient;
  }
}

inline Classification classify_with_evidence(const HttpError& error, Date now) {
  // A 200 says nothing about the failure inside it, and proxies wrap any failure in a 500.
  const bool in_success = is_success_status(error.status);
  const int inner = in_success || error.status == 500 ? inner_code(error) : 0;
  const int status = inner == 0 ? error.status : inner;
  const CodeRule& rule = inner < 0 ? rule_for(inner, JSON_RPC_RULES) : rule_for_status(status);
  const Wording wording = wording_of(error, inner < 0 ? scope::of(rule) : scope::of(status));

  Classification result = meaning_of(rule);
  result.wait = retry_after(error.headers, now);
  if (!result.wait) result.wait = error.wait;
  if (!result.wait) {
    result.wait = wait_in_prose(clip(error.message, MAX_EVIDENCE_SIZE), now);
  }
  apply(wording, result);
  apply_headers(error, wording, now, result);

  if (in_success) {
    result.outcome_unknown = error.output_began || may_have_taken_effect(result.error_class);
  }
  if (error.status == 500) result.outcome_unknown = true;
  return result;
}

}  // namespace detail

/// `now` turns a date in the response into a wait.
[[nodiscard]] inline Classification classify(const HttpError& error, TimePoint now) {
  if (error.code.empty() && error.message.empty() && error.headers.empty() && !error.wait &&
      error.other_codes.empty()) {
    return detail::meaning_of(detail::rule_for_status(error.status));
  }
  return detail::classify_with_evidence(error,
                                        detail::server_time(error.headers, detail::to_date(now)));
}

}  // namespace deadletter
