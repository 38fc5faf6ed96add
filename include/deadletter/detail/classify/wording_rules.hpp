#pragma once

// What the words of a code or a message mean. To teach the library a new error, add a phrase.
//
// Phrases are separated by '|' and match from the start of a word, in text normalised by `Words`:
// "throttl" matches "ThrottlingException". A trailing space ends the word, and '*' skips a few
// words.
//
// The strongest match wins. Within a strength, a code beats the message, an inner code beats an
// outer one, and an earlier line beats a later one. A rule overturns only the statuses in its
// scope: "not found" in a 503 is more likely to describe the outage than the request.

#include <deadletter/detail/classify/status_rules.hpp>
#include <deadletter/errors/classification.hpp>
#include <deadletter/policy/error_class.hpp>

#include <cstdint>
#include <string_view>

namespace deadletter::detail {

enum class Strength : std::uint8_t {
  decisive,  ///< Names a cause that services file under a misleading code.
  specific,  ///< Names the cause.
  vague,     ///< Counts only when nothing names the cause.
};

struct WordingRule {
  Strength strength;
  const ErrorClass* error_class;
  unsigned scope;
  std::string_view phrases;
  /// Applies even if a stronger rule decides the class, so long as that class is permanent.
  Remedy remedy = Remedy::none;
};

// clang-format off
inline constexpr WordingRule wording_rules[] = {
    // Decisive, because the rest of such a message names the caller's fields, in any words.
    {Strength::decisive, &error_class::invalid_request, scope::bad_request | scope::tool,
     "invalid value|invalid field|invalid enum|unknown parameter|unknown field|unknown name|"
     "unrecognized request argument|unexpected token|input should be|input validation error|"
     "must be a |must be an |must be positive|must be one of|must be between|must be greater|"
     "must be less|must be at least|output validation|api validation failed|"
     "syntax error|unexpected keyword|unknown option"},
    // No wait makes this request fit.
    {Strength::decisive, &error_class::invalid_request, scope::any,
     "context length|context window|context size|context limit|maximum context|prompt is too long|"
     "prompt too long|input is too long|input too long|maximum prompt length|maximum model length|"
     "input token * exceed|too many input tokens|reduce the length of the messages",
     Remedy::shrink_input},
    {Strength::decisive, &error_class::invalid_request, scope::any,
     "request too large|entity too large|payload too large|message larger than max|"
     "reduce your message size"},
    // Someone must pay or raise a limit, even if it is called a rate limit.
    {Strength::decisive, &error_class::quota_exhausted, scope::any,
     "insufficient quota|insufficient credit|insufficient balance|insufficient account balance|"
     "insufficient user quota|credit balance|balance is too low|balance is insufficient|"
     "balance not enough|exhausted balance|out of credit|enough credit|"
     "credits * depleted|depleted * credits|credits exceeded|credits * exhausted|"
     "all available credits|usage credits|extra usage|credit limit|spend limit|spending limit|"
     "spending cap|spend cap|budget exceeded|budget has been exceeded|exceeded budget|"
     "billing limit|billing hard limit|billing cap|billing not active|billing * disabled|"
     "billing * not enabled|enable billing|requires billing|billing error|maximum billing|"
     "payment required|arrearage|in arrears|overdue|please recharge|storage quota|"
     "exceeded current quota error|monthly * exceeded|monthly * reached|exceeded * monthly|"
     "reached * monthly|usage cap exceeded|quota limit 0 |requests limit 0 |count limit 0 |"
     "limit 0 requested|limit 0 used|"
     "have no credits|has no credits|no credits left|limit * current month|limit * this month|"
     "have any credits|purchase * credits|storage limit|余 额 不 足|欠 费"},
    {Strength::decisive, &error_class::refused, scope::any & ~scope::throttled,
     "content filter|content policy|content management policy|content moderation|"
     "moderation blocked|requires moderation|was flagged|responsible ai|safety system|"
     "safety filter|safety check|usage policy|usage policies|usage guidelines|policy violation|"
     "prohibited content|inappropriate content|explicit content|sensitive content|unsafe content|"
     "sensitive words|nsfw|data inspection failed|block reason|card declined|card was declined|"
     "card error|generic decline|instrument declined|transaction refused|payment * declined|"
     "user rejected|user declined|user denied|rejected by * user|object lock|legal hold|"
     "violate our|violates our|guardrail"},
    // The first attempt is still running.
    {Strength::decisive, &error_class::transient, scope::rejected | scope::throttled,
     "idempotency key in use|idempoten * in progress|idempoten * outstanding|"
     "outstanding * idempoten|in progress * idempoten|idempoten * being processed"},
    {Strength::decisive, &error_class::transient, scope::conflict,
     "being deleted|being terminated"},
    // Decisive, because the rest of the message names the missing thing, in any words.
    {Strength::decisive, &error_class::permanent_target, scope::tool,
     "no such file|is not defined|has no attribute|no module named|no matches|no results|not found|"
     "does not exist"},

    {Strength::specific, &error_class::transient, scope::any & ~scope::throttled,
     "connection reset|connection termination|connection closed|socket hang up|econnreset|"
     "broken pipe|reset before headers|reply cut short|stream ended|unexpected eof"},
    {Strength::specific, &error_class::transient, scope::any & ~scope::unpaid,
     "overloaded|over capacity|at capacity|capacity exceeded|no capacity|server busy|"
     "server is busy|system busy|system is busy|high demand|temporarily unavailable|"
     "model * loading|loading model|model not ready|under maintenance|deadlock|lock timeout|"
     "unable to lock|database is locked|table is locked|lock wait timeout|too many clients|"
     "too many connections|insufficient capacity|write conflict|could not serialize|繁 忙"},
    // Allowances that only a new billing period renews.
    {Strength::specific, &error_class::quota_exhausted, scope::client,
     "monthly * limit|monthly * quota|calls month|this month|plans * limit|plan limit|run out of|"
     "ran out of|key limit exceeded|service quota exceeded|trial * expired|"
     "subscription * expired|free tier * exhausted|insufficient space|"
     "check your plan and billing|unpaid"},
    {Strength::specific, &error_class::rate_limited, scope::any & ~scope::unpaid & ~scope::missing,
     "rate limit|ratelimit|rate exceeded|throttl|too many * requests|too many calls|"
     "too many * operations|too many attempts|too many concurrent|too quickly|too fast|"
     "too frequent|slow down|slowdown|flood wait|flood control|abuse detection|banned until|"
     "request limit|requests limit|call limit|query limit|daily limit|daily quota|"
     "concurren * limit|throughput exceeded|request rate|requests per|calls per|allowed every|"
     "resource exhausted|will be replenished|frequency limit|toomanyrequests|qps |"
     "maximum number of * requests|wait of * seconds|频 繁|限 流"},
    {Strength::specific, &error_class::rate_limited, scope::throttled | scope::denied,
     "per second|per minute|per hour|per day|hourly"},
    {Strength::specific, &error_class::credential, scope::any,
     "invalid api key|incorrect api key|invalid x api key|api key * invalid|api key * not valid|"
     "api key * expired|api key * revoked|api key * not found|missing api key|no api key|"
     "invalid api token|invalid access token|invalid access key|authentication error|"
     "bad credentials|auth error|expired api key"},
    {Strength::specific, &error_class::credential, scope::rejected | scope::missing | scope::tool,
     "expired token|expired access token|token * expired|jwt expired|jwt is expired|"
     "signature has expired|www authenticate invalid token", Remedy::refresh_token},
    {Strength::specific, &error_class::credential, scope::rejected | scope::missing,
     "invalid auth|not authed|unauthenticated|not authenticated|authentication fail|login fail|"
     "invalid credentials|invalid token|invalid grant|invalid client|invalid session|"
     "token revoked|access token * invalid|validating access token|session * expired|"
     "missing scope|insufficient scope|insufficient permission|missing permission|"
     "not enough rights|not allowed token|account inactive|account * suspended|"
     "account * deactivated|organization * disabled|organization * restricted|"
     "signature does not match|unrecognized client|location is not supported|unsupported country|"
     "not available in your|required scopes|no rights"},
    {Strength::specific, &error_class::permanent_target, scope::bad_request | scope::missing | scope::rpc,
     "session * not found|session * terminated|session * expired|expired session|unknown session|"
     "could not find session|invalid session id", Remedy::new_session},
    {Strength::specific, &error_class::invalid_request, scope::bad_request | scope::rpc,
     "no valid session|server not initialized", Remedy::new_session},
    // A tool's session, such as a browser's, is not the MCP session.
    {Strength::specific, &error_class::permanent_target, scope::tool,
     "session * terminated|session * expired|expired session|unknown session|invalid session id"},
    {Strength::specific, &error_class::permanent_target, scope::rejected | scope::server | scope::tool,
     "model * does not exist|model * not found|invalid model|unknown model|"
     "not a valid model|model identifier is invalid|decommissioned|unknown tool|tool * not found|"
     "method not found|no such bucket"},
    {Strength::specific, &error_class::permanent_target, scope::rejected,
     "blocked by the user|bot was kicked|user is deactivated|unsubscribed|inactive recipient|"
     "is archived|was archived|resource not found|resource missing|chat not found|"
     "channel not found|user not found|non existent"},
    {Strength::specific, &error_class::transient, scope::rejected,
     "in progress|still running|still processing|being processed|another process|try again later|"
     "retry later|concurrent modification|concurrent update|concurrent request|"
     "transaction conflict|conflict occurred|has been modified|was modified|operation aborted|"
     "not ready|not yet available|request timeout|request not complete|unavailable exception|"
     "timeout exception|communication error|unavailable at this time|try later"},
    {Strength::specific, &error_class::transient, scope::tool | scope::gateway,
     "timed out|etimedout|timeout after|timeout * exceeded|timeout error|deadline exceeded|"
     "connection refused|econnrefused|actively refused|could not connect|failed to connect|"
     "couldnt connect|cannot connect|connection error|connection aborted|lost connection|"
     "connection lost|network error|network is unreachable|no route to host|fetch failed|"
     "eai again|could not resolve host|temporarily|temporary failure|temporary error|transient|"
     "service unavailable|bad gateway|gateway timeout|internal server error|code unavailable|"
     "try again later|try later|retry later|can retry|another process|other process|resource busy|"
     "is starting up|is shutting down|is loading|leader changed|bad record mac|hung up unexpectedly"},
    {Strength::specific, &error_class::invalid_request, scope::conflict | scope::server,
     "already exist|already own|already taken|duplicate key|unique constraint|merge conflict|"
     "is not supported|does not support|not declared in schema|unknown format|unsupported image|"
     "invalid image|validation error|validation failed|invalid parameter|"
     "is too large|too large to|is too long|is too big|exceeds the maximum|reduce the amount|"
     "reduce the size|reduce the length|requires more * memory|unsupported param|"
     "unsupported value|must alternate|invalid request error"},
    {Strength::specific, &error_class::invalid_request, scope::denied,
     "is not supported with|duplicate content|duplicate status|invalid parameter|"
     "validation error"},

    {Strength::vague, &error_class::quota_exhausted, scope::client,
     "quota exhausted|exceeded * quota|quota * exceeded|over quota|quota reached|"
     "out of * quota|usage limit"},
    {Strength::vague, &error_class::quota_exhausted, scope::rejected,
     "upgrade your plan|please upgrade|add credits|more credits|top up"},
    {Strength::vague, &error_class::credential, scope::denied,
     "access denied|not authorized|permission denied|have permission"},
    {Strength::vague, &error_class::rate_limited, scope::bad_request | scope::denied,
     "try again in |try again after |retry after |retry in "},
    {Strength::vague, &error_class::transient, scope::rejected,
     "is transient|busy "},
    {Strength::vague, &error_class::rate_limited, scope::no_status,
     "limit exceeded|limit reached"},
    {Strength::vague, &error_class::permanent_target, scope::bad_request | scope::conflict | scope::tool,
     "not found|doesnt exist|not exist|no such|no longer exist|could not find|"
     "could not resolve to|enoent"},
    {Strength::vague, &error_class::credential, scope::bad_request,
     "unauthorized|not authorized|forbidden|access denied|permission denied|permission error|"
     "request denied|authentication|no permission|have permission|eacces"},
    {Strength::vague, &error_class::transient, scope::gateway,
     "timeout|took too long"},
    {Strength::vague, &error_class::transient, scope::no_status,
     "internal|server error|api error|backend error|fatal error|unavailable|went wrong|temporar"},
    {Strength::vague, &error_class::refused, scope::no_status,
     "cancelled|canceled|declined|restricted action|blocked"},
    {Strength::vague, &error_class::invalid_request, scope::conflict | scope::tool,
     "invalid|validation|malformed|bad request|bad user input|user errors|unprocessable|missing|"
     "required|must |unsupported|not supported|not allowed|too long|too large|too many|"
     "out of range|already|duplicate|exists|not empty|mismatch|precondition|conflict with|"
     "conflicts with|syntax error|parse error|cannot query|unknown argument|expected|not in |"
     "no text"},
    {Strength::vague, &error_class::transient, scope::conflict,
     "try again|retry|lock|concurren|simultaneous|aborted|contention|another|please wait|temporar|"
     "active * operation|version conflict|at this time|is pending|is being|current state|not yet"},
    {Strength::vague, &error_class::transient, scope::tool,
     "timeout"},
    {Strength::vague, &error_class::invalid_request, scope::no_status,
     "cannot |cant |can no longer|disabled|incorrect|not allow|not valid|there is no|denied|expired"},
};
// clang-format on

}  // namespace deadletter::detail
