#pragma once

#include <deadletter/decision/scrub.hpp>
#include <deadletter/detail/classify/wording.hpp>
#include <deadletter/detail/text.hpp>
#include <deadletter/errors/errors.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace deadletter::detail {

/// The kinds of evidence that a body can show, as bits of one mask. `reports_failure` weighs them.
namespace shows {
enum : std::uint16_t {
  // Of a failure, strongest first.
  failure = 1U << 0U,    // "ok": false, "isError": true
  error = 1U << 1U,      // an `error`, of this call or of a stored object
  complaint = 1U << 2U,  // "status": "error"
  hint = 1U << 3U,       // `errors`, "status": "failed", "code": 429
  odd_code = 1U << 4U,   // "code": 7001
  reason = 1U << 5U,     // words that say what went wrong
  // Of a success.
  success = 1U << 6U,   // "ok": true, "status": "completed"
  payload = 1U << 7U,   // something in `data`, `result` or `items`
  extra = 1U << 8U,     // a value that is no part of an error
  identity = 1U << 9U,  // `id`, `name`
  state = 1U << 10U,    // `status`, `state`
  // Of who is speaking.
  answer = 1U << 11U,  // a model, to this very request
  tool = 1U << 12U,
  json_rpc = 1U << 13U,
  graphql = 1U << 14U,
  executed = 1U << 15U,  // GraphQL sends `data` or a `path` only once it has begun
};
}  // namespace shows

/// The parts of an error, gathered from a body within fixed bounds.
class Envelope {
 public:
  static constexpr std::size_t max_codes = 16;
  static constexpr std::size_t max_code_size = 128;

  std::string kind;  ///< The top-level `type`.

  /// A higher `rank` is more specific.
  void add_code(std::string_view code, int rank) {
    if (code.empty()) return;
    // "com.amazonaws.sqs#QueueDoesNotExist" and "https://example.com/probs/out-of-credit"
    if (code.find('#') != npos || code.find("://") != npos) {
      code.remove_prefix(code.find_last_of("#/") + 1);
    }
    if (code.size() > max_code_size) return add_message(code);
    if (code.empty() || codes_.size() == max_codes || code == "error") return;
    codes_.emplace(rank, code);
  }

  void add_message(std::string_view text) {
    std::string& message = error_.message;
    text = trim(text);
    if (!text.empty()) note(shows::reason);
    if (!message.empty()) {
      if (message.size() + 2 >= max_evidence_size || message.find(text) != npos) return;
      message += "; ";
    }
    // A cut could remove what marks a credential, so only then is scrubbing needed this early.
    const std::size_t room = max_evidence_size - message.size();
    message += text.size() <= room ? text : scrubbed_clip(text, room);
  }

  [[nodiscard]] bool empty() const noexcept { return codes_.empty() && error_.message.empty(); }
  [[nodiscard]] HttpError& error() noexcept { return error_; }
  void note(unsigned evidence) noexcept { shown_ |= evidence; }
  [[nodiscard]] bool has(unsigned any_of) const noexcept { return (shown_ & any_of) != 0; }

  /// Whether a body that came with a success status reports a failure all the same. In doubt it
  /// does not: taking a success for a failure repeats its side effect.
  [[nodiscard]] bool reports_failure() const {
    using namespace shows;
    // Fetching a job that failed is a success, and so is a partial result.
    const bool stored_object =
        has(identity) && has(state | extra) && !has(answer) && !(has(tool) && has(json_rpc));
    if (has(failure)) return !stored_object || has(shows::error | reason);
    if (has(success | payload) || stored_object) return false;
    if (has(shows::error)) return true;
    if (!has(reason)) return false;
    if (has(complaint) || (has(odd_code) && error_.wait)) return true;
    // A private code may mean anything, so the words must bear it out.
    return !has(extra) &&
           (has(hint) ||
            (has(odd_code) && ifind(error_.message, "success") == npos &&
             (match_phrases(error_.message).signs & (sign::refusal | sign::overload)) != 0));
  }

  /// Whether more than an error came back, which under a 2xx shows that work began.
  [[nodiscard]] bool has_result() const noexcept {
    using namespace shows;
    if (has(tool)) return false;  // its result is the error
    return has(payload | extra) || (has(identity) && !has(json_rpc)) ||
           (has(graphql) && has(executed));
  }

  [[nodiscard]] HttpError into_error() && {
    using Source = HttpError::Source;
    if (has(shows::graphql) && !has(shows::failure)) error_.source = Source::graphql;
    if (has(shows::json_rpc)) error_.source = Source::json_rpc;
    if (has(shows::tool)) error_.source = Source::tool;
    // A number is the headline only if there is no name.
    const auto is_name = [](const auto& code) { return is_letter(code.second[0]); };
    auto headline = std::ranges::find_if(codes_, is_name);
    if (headline == codes_.end()) headline = codes_.begin();
    if (headline != codes_.end()) error_.code = std::move(codes_.extract(headline).mapped());
    for (auto& [rank, code] : codes_) error_.other_codes.push_back(std::move(code));
    return std::move(error_);
  }

  /// The failure that a body reports under a success status, if it reports one.
  [[nodiscard]] std::optional<HttpError> into_failure() && {
    if (!reports_failure()) return std::nullopt;
    error_.output_began = has_result();
    return std::move(*this).into_error();
  }

 private:
  HttpError error_;
  std::multimap<int, std::string, std::greater<>> codes_;  // by rank, and then as they came
  unsigned shown_ = 0;
};

}  // namespace deadletter::detail
