#pragma once

// Every failure may have taken effect, unless a row of proofs shows that the call was turned away.
// Nothing else in the library removes that doubt, and a failure's class plays no part in it.

#include <cstdint>
#include <string_view>
#include <system_error>

namespace deadletter::detail {

/// What reported the failure, and so what its number means.
enum class Channel : std::uint8_t { system, http, grpc, json_rpc, graphql, tool, service };

/// Clues in a failure besides its number, as bits of a mask. `sign_wording` has their phrases.
namespace sign {
inline constexpr unsigned none = 0;
inline constexpr unsigned work_began = 1U << 0U;  // output or a result came with the error
inline constexpr unsigned retry_after = 1U << 1U;
inline constexpr unsigned key_used = 1U << 2U;
inline constexpr unsigned key_absent = 1U << 3U;
inline constexpr unsigned broke_off = 1U << 4U;
inline constexpr unsigned timeout = 1U << 5U;
inline constexpr unsigned bad_output = 1U << 6U;
inline constexpr unsigned internal = 1U << 7U;
inline constexpr unsigned not_connected = 1U << 8U;
inline constexpr unsigned overload = 1U << 9U;
inline constexpr unsigned conflict = 1U << 10U;
inline constexpr unsigned no_method = 1U << 11U;
inline constexpr unsigned sdk_refusal = 1U << 12U;
inline constexpr unsigned refusal = 1U << 13U;
inline constexpr unsigned own_account = 1U << 14U;  // the caller's key or account is named
inline constexpr unsigned bad_grant = 1U << 15U;    // no refresh gives a better token
inline constexpr unsigned lost_reply = 1U << 16U;   // the tool's own upstream gave no usable reply
inline constexpr unsigned mishap = broke_off | timeout | bad_output | internal;
}  // namespace sign

/// The numbers `first` to `last` prove a refusal if the failure shows one of the signs in `needs`,
/// and none of those in `unless`.
struct Proof {
  Channel channel;
  int first;
  int last;
  unsigned needs;
  unsigned unless;
};

inline constexpr int refused_errno = static_cast<int>(std::errc::connection_refused);
inline constexpr int no_address_errno = static_cast<int>(std::errc::address_not_available);

// The first row that covers a number, and whose `needs` are met, decides.
// clang-format off
inline constexpr Proof proofs[] = {
    // No connection was made, or a proxy says that it made none.
    {Channel::system,   refused_errno, refused_errno, sign::none, sign::none},
    {Channel::system,   no_address_errno, no_address_errno, sign::none, sign::none},
    {Channel::http,     502, 504, sign::not_connected, sign::none},
    {Channel::grpc,     14,  14,  sign::not_connected, sign::none},
    {Channel::http,     521, 521, sign::none, sign::none},
    {Channel::http,     523, 523, sign::none, sign::none},
    {Channel::http,     525, 526, sign::none, sign::none},
    // The server turned the request away because of load.
    {Channel::http,     429, 429, sign::none, sign::key_used},
    {Channel::http,     529, 529, sign::none, sign::none},
    {Channel::http,     503, 503, sign::retry_after | sign::overload, sign::broke_off | sign::timeout},
    // The server rejected it. A 409 may mean "still running", and 424 and 499 are no rejections.
    {Channel::http,     307, 308, sign::none,     sign::none},
    {Channel::http,     400, 407, sign::none,     sign::key_used | sign::broke_off},
    {Channel::http,     408, 408, sign::none,     sign::mishap},
    {Channel::http,     409, 409, sign::conflict | sign::refusal, sign::key_used | sign::broke_off},
    {Channel::http,     410, 423, sign::none,     sign::key_used | sign::broke_off},
    {Channel::http,     425, 498, sign::none,     sign::key_used | sign::broke_off},
    // gRPC clients raise 8 and 12 too, over a response that they cannot take.
    {Channel::grpc,     3,  3,  sign::none,      sign::key_used},
    {Channel::grpc,     5,  7,  sign::none,      sign::key_used},
    {Channel::grpc,     8,  8,  sign::overload,  sign::bad_output},
    {Channel::grpc,     9,  11, sign::none,      sign::key_used},
    {Channel::grpc,     12, 12, sign::no_method, sign::bad_output},
    {Channel::grpc,     16, 16, sign::none,      sign::none},
    // Unparsable, no such method, or invalid input. MCP uses the same codes for invalid output.
    {Channel::json_rpc, -32700, -32700, sign::none, sign::bad_output},
    {Channel::json_rpc, -32602, -32600, sign::none, sign::bad_output | sign::key_used},
    {Channel::json_rpc, -32022, -32020, sign::none, sign::none},
    // Inside a 2xx: GraphQL errors with no data, an MCP SDK's own refusal, a service's own code.
    {Channel::graphql,  0, 0, sign::none,                     sign::mishap | sign::key_used},
    {Channel::tool,     0, 0, sign::sdk_refusal,              sign::none},
    {Channel::service,  0, 0, sign::refusal | sign::overload, sign::mishap | sign::key_used},
};

/// The phrases that show a sign, in the syntax of `wording_rules`. '^' anchors one to the start.
struct SignWording {
  unsigned sign;
  std::string_view phrases;
};

inline constexpr SignWording sign_wording[] = {
    // Any mention of idempotency counts too, unless the key is said to be absent.
    {sign::key_used,
     "duplicate request|duplicate submission|already * processed|already running|"
     "being processed|still processing|request * in progress|in progress * request|"
     "already * submitted|client token|request id * used|request token * used"},
    {sign::key_absent,
     "idempoten * missing|missing * idempoten|idempoten * required|requires * idempoten"},
    // Varnish adds a Retry-After to the 503 that it makes up when its backend fails to answer.
    {sign::broke_off,
     "timed out|etimedout|deadline exceeded|connection reset|connection termination|"
     "connection closed|socket hang up|econnreset|broken pipe|reset before headers|"
     "backend fetch failed|^varnish "},
    {sign::timeout, "timeout|took too long"},
    {sign::bad_output,
     "output validation|output schema|structured content|invalid output|invalid result|"
     "call result|invalid response|result validation|response validation|received message|"
     "response size|decompress|larger than max"},
    {sign::internal, "internal|server error|went wrong|unexpected error"},
    {sign::not_connected,
     "^no healthy upstream|^no available server|no server is available to handle|"
     "headers reset reason connection failure|headers reset reason remote connection failure|"
     "headers reset reason local connection failure|headers reset reason connection timeout|"
     "headers reset reason overflow|^failed to connect to all addresses|^dns resolution failed|"
     "proxy status connection refused|proxy status dns|proxy status destination"},
    {sign::overload,
     "overload|over capacity|at capacity|capacity exceeded|no capacity|reduced capacity|"
     "server busy|server is busy|too busy|high demand|shedding|queue is full|queue size|"
     "rate limit|ratelimit|rate exceeded|throttl|too many|slow down|slowdown|quota|"
     "request limit|query limit|currently loading|loading model"},
    {sign::conflict,
     "exist|already|duplicate|unique|taken|lock|deadlock|modified|version|match|mismatch|"
     "merge conflict|write conflict|edit conflict|conflicts with|not empty|must |cannot "},
    {sign::no_method, "unknown method|unknown service|method not|method * not implemented"},
    {sign::sdk_refusal,
     "^mcp error 32602 input validation error|^mcp error 32602 invalid arguments for tool|"
     "^mcp error 32602 tool * not found |^mcp error 32602 tool * disabled |"
     "^input validation error|^unknown tool"},
    {sign::refusal,
     "invalid|malformed|missing|not found|no such|not in |not authed|unauth|not authorized|"
     "authentication|forbidden|denied|permission|expired|revoked|insufficient|context length|"
     "block reason"},
    {sign::own_account,
     "api key|api token|access token|bad credentials|your account|your plan|your credit|billing|"
     "your * quota|insufficient quota|your subscription"},
    {sign::bad_grant,
     "revoked|invalid grant|refresh token * expired|expired refresh token|personal access token|"
     "malformed|invalid signature|signature * invalid|page token|sync token|next token|reset token"},
    {sign::lost_reply,
     "^terminated|connection terminated|operation was aborted|abort error|disconnected|^eof |"
     "other side closed|premature close|empty reply|incomplete read|is not valid json|end of json|"
     "expecting value|token in json"},
};
// clang-format on

constexpr bool proves_refusal(Channel channel, int number, unsigned signs) noexcept {
  if ((signs & sign::work_began) != 0) return false;
  if ((signs & sign::key_absent) != 0) signs &= ~sign::key_used;
  for (const Proof& proof : proofs) {
    if (proof.channel != channel || number < proof.first || number > proof.last) continue;
    if (proof.needs == sign::none || (signs & proof.needs) != 0) return (signs & proof.unless) == 0;
  }
  return false;
}

}  // namespace deadletter::detail
