#pragma once

#include <deadletter/decision/scrub.hpp>
#include <deadletter/detail/classify/words.hpp>
#include <deadletter/detail/text.hpp>
#include <deadletter/errors/errors.hpp>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace deadletter::detail {

/// What a body shows about whether it reports a failure. It matters only under a success status.
struct Signs {
  bool declared_failure = false;  ///< `"ok": false`, `"isError": true`
  bool declared_success = false;  ///< `"ok": true`, `"status": "completed"`
  bool error = false;             ///< a non-empty `error`
  bool errors = false;            ///< a non-empty `errors`
  bool failed_status = false;     ///< `"status": "failed"`, `"type": "error"`
  bool error_word = false;        ///< `"status": "error"`
  bool odd_code = false;          ///< a numeric code that is not 0 or 2xx
  bool error_status = false;      ///< a numeric code of 400 to 599
  bool payload = false;           ///< a non-empty `data`, `result` or `items`
  bool unknown_members = false;
  bool other_kind = false;  ///< its `type` says that it is something other than an error
  bool identity = false;
  bool state = false;
  bool data = false;          ///< a `data` member, even null, or an error with a `path`
  bool data_content = false;  ///< something inside `data`
  bool json_rpc = false;
  bool tool_error = false;      ///< `"isError": true`
  bool graphql_errors = false;  ///< `errors` is a list of objects, each with a message
  bool model_response = false;  ///< the object is the answer to this very request
};

/// The parts of an error, gathered from a body within fixed bounds.
class Envelope {
 public:
  static constexpr std::size_t max_codes = 16;
  static constexpr std::size_t max_code_size = 128;

  /// A higher `rank` is more specific.
  void add_code(std::string_view code, int rank) {
    // "com.amazonaws.sqs#QueueDoesNotExist" and "https://example.com/probs/out-of-credit"
    if (code.find('#') != npos || code.find("://") != npos) {
      code.remove_prefix(code.find_last_of("#/") + 1);
    }
    if (code.size() > max_code_size) return add_message(code);
    if (code.empty() || codes_.size() == max_codes || code == "error") return;
    codes_.reserve(4);
    const auto place =
        std::ranges::find_if(codes_, [&](const Code& other) { return other.rank < rank; });
    codes_.insert(place, {rank, std::string{code}});
  }

  void add_message(std::string_view text) {
    std::string& message = error_.message;
    text = trim(text);
    if (!message.empty()) {
      if (message.size() + 2 >= max_evidence_size || message.find(text) != npos) return;
      message += "; ";
    }
    // A cut could remove what marks a credential, so only then is scrubbing needed this early.
    const std::size_t room = max_evidence_size - message.size();
    text.size() <= room ? message += text : message += scrubbed_clip(text, room);
  }

  [[nodiscard]] bool empty() const noexcept { return codes_.empty() && error_.message.empty(); }
  [[nodiscard]] HttpError& error() noexcept { return error_; }
  [[nodiscard]] Signs& signs() noexcept { return signs_; }

  /// Whether a body that came with a success status reports a failure all the same. In doubt it
  /// does not: taking a success for a failure repeats its side effect.
  [[nodiscard]] bool reports_failure() const noexcept {
    const Signs& s = signs_;
    // Fetching a job that failed is a success, and so is a partial result.
    const bool stored_object = s.identity && (s.state || s.unknown_members) && !s.model_response;
    if (s.declared_failure) return !stored_object || s.error || s.errors || !error_.message.empty();
    if (s.declared_success || s.payload || stored_object) return false;
    if (s.error) return true;
    if (error_.message.empty() && !s.errors) return false;
    if (s.error_word || (s.odd_code && error_.wait)) return true;
    return !s.unknown_members && (s.errors || s.failed_status || s.error_status);
  }

  /// Whether more than an error came back, which under a 2xx shows that work began.
  [[nodiscard]] bool has_result() const noexcept {
    const Signs& s = signs_;
    if (s.tool_error || s.json_rpc) return s.payload && !s.tool_error;
    return s.payload || s.data_content || s.unknown_members || s.identity ||
           (s.data && s.graphql_errors);
  }

  [[nodiscard]] HttpError into_error() && {
    using Source = HttpError::Source;
    if (signs_.graphql_errors && !signs_.declared_failure) error_.source = Source::graphql;
    if (signs_.json_rpc) error_.source = Source::json_rpc;
    if (signs_.tool_error) error_.source = Source::tool;
    // A number is the headline only if there is no name.
    auto headline =
        std::ranges::find_if(codes_, [](const Code& code) { return is_letter(code.text[0]); });
    if (headline == codes_.end()) headline = codes_.begin();
    error_.other_codes.reserve(codes_.empty() ? 0 : codes_.size() - 1);
    for (auto code = codes_.begin(); code != codes_.end(); ++code) {
      (code == headline ? error_.code : error_.other_codes.emplace_back()) = std::move(code->text);
    }
    return std::move(error_);
  }

  /// The failure that a body reports under a success status, if it reports one.
  [[nodiscard]] std::optional<HttpError> into_failure() && {
    if (!reports_failure()) return std::nullopt;
    error_.output_began = has_result();
    return std::move(*this).into_error();
  }

 private:
  struct Code {
    int rank;
    std::string text;
  };

  HttpError error_;
  std::vector<Code> codes_;
  Signs signs_;
};

}  // namespace deadletter::detail
