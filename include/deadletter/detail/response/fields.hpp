#pragma once

// Where services put the parts of an error in JSON. To read a new field, add a line.

#include <deadletter/detail/response/envelope.hpp>
#include <deadletter/detail/text.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>

namespace deadletter::detail {

enum class Field : std::uint8_t {
  other,       ///< Unknown. Nothing under it is evidence, since it may be payload or echoed input.
  error,       ///< The error, as an object or as text.
  errors,      ///< A list of them, which a success may carry too.
  error_code,  ///< A code that appears only on failure.
  error_text,  ///< A message that appears only on failure.
  code,        ///< Names the failure.
  kind,        ///< Names the failure broadly, or says what sort of object this is.
  status,      ///< A code, or the state of a stored object.
  message,
  wrapper,    ///< Holds more of the error.
  shell,      ///< Holds the whole reply, which may be an error.
  succeeded,  ///< False on failure.
  failed,     ///< True on failure.
  retryable,  ///< True if the server invites a retry.
  wait,       ///< In seconds, or with a unit.
  wait_ms,
  limit,        ///< The size of the allowance that was exceeded.
  headers,      ///< Upstream headers, relayed by a proxy.
  blocked,      ///< Why a model refused the prompt.
  user_errors,  ///< A GraphQL mutation's rejections.
  data,         ///< A GraphQL result, or more of a JSON-RPC error.
  result,       ///< A JSON-RPC result.
  content,      ///< The parts of an MCP result.
  result_type,  ///< Says whether an MCP result is the final one.
  path,         ///< Where in a GraphQL result an error arose.
  payload,      ///< What a success returns.
  identity,     ///< The id of a stored object, or of the request.
  name,         ///< Of a stored object, or of the error.
  protocol,     ///< Marks a JSON-RPC message.
  bookkeeping,  ///< Says nothing either way.
};

struct FieldName {
  std::string_view name;
  Field field;
};

/// Lower case and without '_' or '-', so that one name covers "retry_after" and "retryAfter".
// clang-format off
inline constexpr FieldName field_names[] = {
    {"error", Field::error}, {"fault", Field::error}, {"baseresp", Field::error},
    {"errors", Field::errors}, {"errormessages", Field::errors},
    {"errorcode", Field::error_code}, {"errcode", Field::error_code}, {"errortype", Field::error_code},
    {"errormessage", Field::error_text}, {"errormsg", Field::error_text},
    {"code", Field::code}, {"reason", Field::code}, {"statuscode", Field::code}, {".tag", Field::code},
    {"declinecode", Field::code}, {"issue", Field::code},
    {"type", Field::kind}, {"object", Field::kind}, {"category", Field::kind},
    {"status", Field::status}, {"state", Field::status}, {"done", Field::status},
    {"message", Field::message}, {"msg", Field::message}, {"errmsg", Field::message},
    {"detail", Field::message}, {"details", Field::message}, {"title", Field::message},
    {"description", Field::message}, {"errordescription", Field::message}, {"text", Field::message},
    {"errorsummary", Field::message}, {"statusmsg", Field::message}, {"raw", Field::message},
    {"info", Field::message}, {"faultstring", Field::message}, {"longmessage", Field::message},
    {"statusdescription", Field::message}, {"statusmessage", Field::message}, {"createdat", Field::identity},
    {"innererror", Field::wrapper}, {"metadata", Field::wrapper}, {"extensions", Field::wrapper},
    {"parameters", Field::wrapper}, {"errordata", Field::wrapper}, {"response", Field::shell},
    {"causedby", Field::wrapper}, {"violations", Field::wrapper}, {"promptfeedback", Field::wrapper},
    {"errordetail", Field::wrapper}, {"json", Field::shell},
    {"ok", Field::succeeded}, {"success", Field::succeeded}, {"successful", Field::succeeded},
    {"iserror", Field::failed},
    {"istransient", Field::retryable}, {"retryable", Field::retryable},
    {"retryafter", Field::wait}, {"retrydelay", Field::wait}, {"retryin", Field::wait},
    {"retryafterseconds", Field::wait}, {"retryinseconds", Field::wait}, {"estimatedtime", Field::wait},
    {"resetsinseconds", Field::wait}, {"retryafterms", Field::wait_ms},
    {"quotalimitvalue", Field::limit}, {"quotavalue", Field::limit},
    {"headers", Field::headers}, {"blockreason", Field::blocked}, {"usererrors", Field::user_errors},
    {"data", Field::data}, {"result", Field::result}, {"content", Field::content},
    {"results", Field::payload}, {"items", Field::payload}, {"candidates", Field::payload},
    {"id", Field::identity}, {"sid", Field::identity}, {"uuid", Field::identity}, {"name", Field::name},
    {"jsonrpc", Field::protocol}, {"resulttype", Field::result_type}, {"path", Field::path},
    {"requestid", Field::bookkeeping}, {"traceid", Field::bookkeeping}, {"timestamp", Field::bookkeeping},
    {"meta", Field::bookkeeping}, {"messages", Field::bookkeeping}, {"correlationid", Field::bookkeeping},
    {"param", Field::bookkeeping}, {"sequencenumber", Field::bookkeeping}, {"logid", Field::bookkeeping},
    {"needed", Field::bookkeeping}, {"provided", Field::bookkeeping}, {"warning", Field::bookkeeping},
    {"responsemetadata", Field::bookkeeping}, {"responseid", Field::bookkeeping},
    {"usagemetadata", Field::bookkeeping}, {"modelversion", Field::bookkeeping}, {"createtime", Field::bookkeeping},
};

/// What a top-level member shows if it has one of `values`, or any value if none is listed.
struct Clue {
  Field field;
  std::string_view values;
  unsigned shows;
};

inline constexpr Clue clues[] = {
    {Field::succeeded, "false", shows::failure},
    {Field::succeeded, "true", shows::success},
    {Field::kind, "response.failed", shows::failure},
    {Field::kind, "error", shows::hint},
    {Field::kind, "response|chat.completion|chat.completion.chunk", shows::answer},
    {Field::status, "ok|success|succeeded|completed", shows::success},
    {Field::status, "failed|failure", shows::hint},
    {Field::status, "error|fail", shows::complaint},
    {Field::status, "invalid_request|request_denied|over_query_limit|over_daily_limit|unknown_error", shows::error},
    {Field::identity, "", shows::identity},
    {Field::name, "", shows::identity},
};
// clang-format on

inline Field field_named(std::string_view key) noexcept {
  std::array<char, 24> folded{};
  std::size_t size = 0;
  for (const char c : key) {
    if (size == folded.size()) return Field::other;
    if (c != '_' && c != '-') folded[size++] = to_lower(c);
  }
  static const auto fields = [] {
    std::unordered_map<std::string_view, Field> by_name;
    for (const auto& [name, field] : field_names) by_name.emplace(name, field);
    return by_name;
  }();
  if (const auto found = fields.find({folded.data(), size}); found != fields.end()) {
    return found->second;
  }
  return key.ends_with("_id") || key.ends_with("Id") ? Field::identity : Field::other;
}

}  // namespace deadletter::detail
