#pragma once

#include <deadletter/detail/classify/http.hpp>
#include <deadletter/errors/classification.hpp>
#include <deadletter/errors/errors.hpp>

#include <optional>
#include <string_view>

namespace deadletter {

namespace detail {

inline Classification classify_rpc(Channel channel, int code, const CodeRule& rule, unsigned scope,
                                   std::string_view message, TimePoint now) {
  Classification result{.error_class = *rule.error_class};
  result.cancelled = result.error_class == error_class::refused;
  if (result.cancelled) return result;
  result.wait = wait_in_prose(clip(message, max_evidence_size), to_date(now));
  Wording wording{scope};
  wording.read_message(message);
  wording.apply(result);
  result.outcome_unknown = !proves_refusal(channel, code, wording.signs());
  return result;
}

}  // namespace detail

[[nodiscard]] inline Classification classify(const GrpcError& error, TimePoint now) {
  namespace scope = detail::scope;
  const detail::CodeRule& rule = detail::rule_for(error.code, detail::grpc_rules);
  const unsigned overturned_as =
      *rule.error_class == error_class::transient ? scope::gateway : scope::of(rule);
  Classification result = detail::classify_rpc(detail::Channel::grpc, error.code, rule,
                                               overturned_as, error.message, now);
  if (const auto pushback = error.trailers.find("grpc-retry-pushback-ms")) {
    // gRFC A6: a negative or unreadable pushback forbids a retry.
    const std::optional<double> wait = detail::parse_number(*pushback);
    result.do_not_retry = !wait;
    if (wait) result.wait = detail::rounded_ms(*wait);
  }
  return result;
}

[[nodiscard]] inline Classification classify(const JsonRpcError& error, TimePoint now) {
  const detail::CodeRule& rule = detail::rule_for(error.code, detail::json_rpc_rules);
  return detail::classify_rpc(detail::Channel::json_rpc, error.code, rule, detail::scope::of(rule),
                              error.message, now);
}

}  // namespace deadletter
