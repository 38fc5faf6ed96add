#pragma once

// The failures that are little more than a code: RPC errors, errno, and a transport's own.

#include <deadletter/detail/classify/wording.hpp>
#include <deadletter/detail/wait/in_prose.hpp>
#include <deadletter/errors/errors.hpp>

#include <optional>
#include <string_view>
#include <system_error>

namespace deadletter {

namespace detail {

inline Classification classify_rpc(Channel channel, int code, std::string_view message,
                                   TimePoint now) {
  const CodeRule& rule =
      channel == Channel::grpc ? rule_for(code, grpc_rules) : rule_for(code, json_rpc_rules);
  Classification result{.error_class = *rule.error_class};
  result.cancelled = result.error_class == error_class::refused;
  if (result.cancelled) return result;
  result.wait = wait_in_prose(clip(message, max_evidence_size), to_date(now));
  Wording wording{rule.scope};
  wording.read_message(message);
  wording.apply(result);
  result.outcome_unknown = !proves_refusal(channel, code, wording.signs());
  return result;
}

}  // namespace detail

[[nodiscard]] inline Classification classify(const GrpcError& error, TimePoint now) {
  Classification result =
      detail::classify_rpc(detail::Channel::grpc, error.code, error.message, now);
  if (const auto pushback = error.trailers.find("grpc-retry-pushback-ms")) {
    // gRFC A6: a negative or unreadable pushback forbids a retry.
    const std::optional<double> wait = detail::parse_number(*pushback);
    result.do_not_retry = !wait;
    if (wait) result.wait = detail::rounded_ms(*wait);
  }
  return result;
}

[[nodiscard]] inline Classification classify(const JsonRpcError& error, TimePoint now) {
  return detail::classify_rpc(detail::Channel::json_rpc, error.code, error.message, now);
}

[[nodiscard]] inline Classification classify(const std::error_code& error, TimePoint /*now*/) {
  const bool is_native = error.category() == std::system_category();
  for (const auto& [condition, error_class, winsock] : detail::errno_rules) {
    if (error != condition && !(is_native && error.value() == winsock)) continue;
    return {.error_class = *error_class,
            .outcome_unknown = !detail::proves_refusal(
                detail::Channel::system, static_cast<int>(condition), detail::sign::none),
            .cancelled = condition == std::errc::operation_canceled};
  }
  return {};
}

[[nodiscard]] inline Classification classify(const TransportError& error, TimePoint /*now*/) {
  switch (error.kind) {
    case Transport::not_sent:
      return {.error_class = error_class::transient, .outcome_unknown = false};
    case Transport::timed_out: return {.error_class = error_class::transient};
    case Transport::dropped: return {.error_class = error_class::disconnected};
    case Transport::cancelled: return {.error_class = error_class::refused, .cancelled = true};
  }
  return {};
}

}  // namespace deadletter
