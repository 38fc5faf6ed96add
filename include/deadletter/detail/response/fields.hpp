#pragma once

// How JSON is read, in three tables: what each key means, which place it leads to, and what a
// value in that place shows. Envelope::reports_failure weighs what was shown.

#include <deadletter/detail/response/envelope.hpp>
#include <deadletter/detail/text.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace deadletter::detail {

// clang-format off
/// An object under any field up to `data` may hold more of an error.
enum class Field : std::uint8_t {
  error, errors, error_code, error_text, code, status, message, wrapper, shell, data,
  kind, name, identity, succeeded, failed, retryable, wait, wait_ms, limit, headers, blocked,
  user_errors, result, content, result_type, path, payload, protocol, bookkeeping, other, any
};

/// Lower case and without '_' or '-', so that one name covers "retry_after" and "retryAfter".
inline constexpr std::pair<Field, std::string_view> field_names[] = {
    {Field::error,       "error|fault|baseresp"},
    {Field::errors,      "errors|errormessages"},  // a success may carry these too
    {Field::error_code,  "errorcode|errcode|errortype"},
    {Field::error_text,  "errormessage|errormsg"},
    {Field::code,        "code|reason|statuscode|.tag|declinecode|issue"},
    {Field::status,      "status|state|done"},  // a code, or the state of a stored object
    {Field::message,     "message|msg|errmsg|detail|details|title|description|errordescription|text|raw|info|"
                         "errorsummary|statusmsg|statusmessage|statusdescription|longmessage|faultstring"},
    {Field::wrapper,     "innererror|metadata|extensions|parameters|errordata|causedby|violations|"
                         "promptfeedback|errordetail"},
    {Field::shell,       "response|json"},  // holds the whole reply
    {Field::data,        "data"},  // a GraphQL result, or more of a JSON-RPC error
    {Field::kind,        "type|object|category"},
    {Field::name,        "name"},  // of a stored object, or of the error
    {Field::identity,    "id|sid|uuid|createdat"},
    {Field::succeeded,   "ok|success|successful"},
    {Field::failed,      "iserror"},
    {Field::retryable,   "istransient|retryable"},
    {Field::wait,        "retryafter|retrydelay|retryin|retryafterseconds|retryinseconds|estimatedtime|resetsinseconds"},
    {Field::wait_ms,     "retryafterms"},
    {Field::limit,       "quotalimitvalue|quotavalue"},
    {Field::headers,     "headers"},  // relayed by a proxy
    {Field::blocked,     "blockreason"},  // why a model refused the prompt
    {Field::user_errors, "usererrors"},  // a GraphQL mutation's rejections
    {Field::result,      "result"},
    {Field::content,     "content"},
    {Field::result_type, "resulttype"},
    {Field::path,        "path"},  // where in a GraphQL result an error arose
    {Field::payload,     "results|items|candidates"},
    {Field::protocol,    "jsonrpc"},
    {Field::bookkeeping, "requestid|traceid|timestamp|meta|messages|correlationid|param|sequencenumber|logid|"
                         "needed|provided|warning|responsemetadata|responseid|usagemetadata|modelversion|createtime"},
};

/// Places in a document, as bits of one mask.
namespace place {
enum : std::uint16_t {
  root = 1, shell = 2, error = 4, errors = 8, user_errors = 16, detail = 32, failed_data = 64, content = 128,
  headers = 256, data = 512, mutation = 1024, result = 2048, payload = 4096, extra = 8192, ignored = 16384,
  top = root | shell,
  in_error = error | errors | user_errors | detail | failed_data,
  gathered = top | in_error | content,  // codes and messages are taken only from these
  opaque = payload | extra | ignored,   // these may hold echoed input, so their keys mean nothing
};
}  // namespace place

/// The first route that fits is taken.
struct Route { unsigned from; Field field; unsigned to; };
inline constexpr Route routes[] = {
    {place::root,                   Field::error,       place::error},
    {place::root,                   Field::error_code,  place::error},
    {place::root,                   Field::error_text,  place::error},
    {place::shell,                  Field::error,       place::errors},
    {place::top,                    Field::errors,      place::errors},
    {place::root,                   Field::shell,       place::shell},
    {place::shell,                  Field::data,        place::failed_data},
    {place::root,                   Field::data,        place::data},
    {place::root,                   Field::result,      place::result},
    {place::root,                   Field::payload,     place::payload},
    {place::top | place::result,    Field::content,     place::content},
    {place::shell,                  Field::result,      place::extra},
    {place::shell,                  Field::payload,     place::extra},
    {place::shell,                  Field::identity,    place::extra},
    {place::top,                    Field::path,        place::extra},
    {place::top,                    Field::other,       place::extra},
    {place::in_error,               Field::headers,     place::headers},
    {place::data | place::mutation, Field::user_errors, place::user_errors},
    {place::data,                   Field::any,         place::mutation},
    {place::mutation,               Field::any,         place::payload},
    {place::content,                Field::message,     place::content},
    {place::content,                Field::any,         place::extra},
};

/// `values` are separated by '|'. "*" is any value, "$" is words that do not mean "no error", "#"
/// is a number that does not, and "4xx" is an error status. `code` is added to the error's own.
struct Clue { unsigned places; Field field; std::string_view values; unsigned shows; std::string_view code{}; };
inline constexpr Clue clues[] = {
    {place::root | place::result, Field::failed,      "true", shows::failure | shows::tool},
    {place::root | place::result, Field::result_type, "input_required", shows::failure | shows::tool, "input_required"},
    {place::root,   Field::succeeded,  "false", shows::failure},
    {place::root,   Field::succeeded,  "true", shows::success},
    {place::root,   Field::kind,       "response.failed", shows::failure},
    {place::root,   Field::kind,       "error", shows::hint},
    {place::root,   Field::kind,       "response|chat.completion|chat.completion.chunk", shows::answer},
    {place::root,   Field::status,     "ok|success|succeeded|completed", shows::success},
    {place::root,   Field::status,     "$|true|false", shows::state},
    {place::root,   Field::status,     "failed|failure|4xx", shows::hint},
    {place::root,   Field::status,     "error|fail", shows::complaint},
    {place::root,   Field::status,     "invalid_request|request_denied|over_query_limit|over_daily_limit|unknown_error", shows::error},
    {place::root,   Field::code,       "4xx", shows::hint},
    {place::root,   Field::code,       "#", shows::odd_code},
    {place::root,   Field::identity,   "*", shows::identity},
    {place::root,   Field::name,       "*", shows::identity},
    {place::error,  Field::any,        "$", shows::error},
    {place::error,  Field::error,      "true", shows::error},
    {place::error,  Field::code,       "#", shows::error},  // other numbers may be measurements
    {place::error,  Field::status,     "#", shows::error},
    {place::error,  Field::error_code, "#", shows::error},
    {place::errors, Field::any,        "$", shows::hint | shows::reason},
    {place::errors, Field::status,     "200|201|202|204", shows::success},
    {place::detail, Field::blocked,    "$", shows::error | shows::answer, "blockReason"},
    {place::user_errors, Field::any,   "$", shows::error | shows::extra, "userErrors"},
    {place::gathered, Field::retryable, "true", 0, "isTransient"},
    {place::data | place::mutation | place::result | place::payload, Field::any, "*", shows::payload},
    {place::extra | place::content | place::failed_data,             Field::any, "*", shows::extra},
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
    for (auto [field, names] : field_names) {
      while (!names.empty()) by_name.emplace(take_until(names, '|'), field);
    }
    return by_name;
  }();
  if (const auto found = fields.find({folded.data(), size}); found != fields.end()) {
    return found->second;
  }
  return key.ends_with("_id") || key.ends_with("Id") ? Field::identity : Field::other;
}

}  // namespace deadletter::detail
