#pragma once

#include <deadletter/detail/classify/http.hpp>
#include <deadletter/detail/json_walk.hpp>
#include <deadletter/detail/response/envelope.hpp>
#include <deadletter/detail/response/fields.hpp>
#include <deadletter/detail/wait/durations.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace deadletter::detail {

constexpr bool means_no_error(std::string_view text) noexcept {
  return text.find_first_not_of('0') == npos || is_success_status(numeric_code(text)) ||
         is_one_of(text, {"false", "none", "null", "ok", "success", "successful", "no error",
                          "no_error", "noerror"});
}

/// Reads an Envelope from JSON, looking only where errors are kept.
class EnvelopeReader {
 public:
  /// `failed`: the status already says so, and a top-level array is then a list of errors.
  EnvelopeReader(Envelope& envelope, bool failed) noexcept : envelope_(envelope), failed_(failed) {}

  bool key(std::string_view name) {
    if (ignored_depth_ > 0) return true;
    const Field field = top().field = field_named(name);
    Source& source = envelope_.error().source;
    const bool in_errors = depth_ == 3 && root_field() == Field::errors;
    if (in_errors && name == "message" && source == Source::service) source = Source::graphql;
    if (depth_ == 1 && field == Field::protocol && source != Source::tool)
      source = Source::json_rpc;
    executed_ |= (depth_ == 1 && field == Field::data) || (in_errors && field == Field::path);
    if (top().place == Place::headers) header_name_ = clip(name, Envelope::max_code_size);
    return true;
  }

  bool open(JsonType type) {
    const Place place = ignored_depth_ > 0 || depth_ == max_depth ? Place::ignored : enter(type);
    if (place == Place::ignored) {
      ++ignored_depth_;
    } else {
      // An element of a list of errors, or of messages, is read as one.
      const Field elements = depth_ > 0 && type == JsonType::array ? top().field : Field::other;
      frames_[depth_++] = {place, elements, type == JsonType::array};
    }
    return true;
  }

  bool close(JsonType /*type*/) noexcept {
    --(ignored_depth_ > 0 ? ignored_depth_ : depth_);
    return true;
  }

  bool scalar(JsonType type, std::string_view text) {
    if (depth_ == 0 || type == JsonType::null || text.empty()) return true;
    const auto [place, field, array] = top();
    if (root_field() == Field::data) envelope_.note(shows::extra);
    if (ignored_depth_ > 0 || place >= Place::data) {
      note_content();
    } else if (place != Place::headers) {
      if (!means_no_error(text)) note_error(type, text);
      if (place == Place::root) note_member(type, text);
      gather(type, text);
    } else if (++relayed_headers_ <= Envelope::max_codes) {
      envelope_.error().headers.add(header_name_, clip(text, 128));
    }
    if (ignored_depth_ > 0) return true;
    if (place == Place::content && field == Field::message) envelope_.add_message(text);
    if (place == Place::root || place == Place::result) note_mcp_result(text);
    return true;
  }

  /// Weighs what depends on several members, which may come in any order.
  void finish() {
    HttpError& error = envelope_.error();
    if (!error.message.empty()) envelope_.note(shows::reason);
    // A private code may mean anything, so a wait or the words must bear it out.
    if (odd_code_ && error.wait) envelope_.note(shows::complaint);
    if (odd_code_ && !failed_ && ifind(error.message, "success") == npos &&
        (match_phrases(error.message).signs & (sign::refusal | sign::overload)) != 0) {
      envelope_.note(shows::hint);
    }
    if (error.source != Source::graphql) return;
    error.output_began = executed_;
    if (envelope_.has(shows::failure)) error.source = Source::service;
  }

 private:
  using Source = HttpError::Source;
  enum class Place : std::uint8_t {
    root,
    wrapper,  ///< Beside the root: it may hold an error, but is not one.
    error,
    headers,
    data,  ///< This and those below hold results.
    result,
    content,
    ignored,
  };

  struct Frame {
    Place place;
    Field field;  ///< Of the member being read.
    bool array;
  };

  static constexpr std::size_t max_depth = 16;

  Frame& top() noexcept { return frames_[depth_ - 1]; }
  [[nodiscard]] Field root_field() const noexcept { return frames_[0].field; }

  /// The place of a container that opens here.
  Place enter(JsonType type) noexcept {
    if (depth_ == 0) {
      return type == JsonType::object ? Place::root : failed_ ? Place::error : Place::ignored;
    }
    const auto [place, field, array] = top();
    if (array) return place == Place::data ? Place::ignored : place;
    if (place == Place::data) {
      if (field == Field::user_errors) return Place::error;
      return depth_ == 2 && type == JsonType::object ? Place::data : Place::ignored;
    }
    if (place == Place::result) return field == Field::content ? Place::content : Place::ignored;
    if (place == Place::content || place == Place::headers) return Place::ignored;
    switch (field) {
      case Field::error:
      case Field::errors: return Place::error;
      case Field::code:
      case Field::message:
      case Field::status:
      case Field::shell:
      case Field::wrapper: return place == Place::error || failed_ ? Place::error : Place::wrapper;
      case Field::headers: return place == Place::error ? Place::headers : Place::ignored;
      case Field::data:
        if (place == Place::error || envelope_.has(shows::failure)) return Place::error;
        return place == Place::root ? Place::data : Place::ignored;
      case Field::result: return place == Place::root ? Place::result : Place::ignored;
      case Field::content: return place == Place::root ? Place::content : Place::ignored;
      default: return Place::ignored;
    }
  }

  /// Notes a value somewhere under a top-level member that is not itself read.
  void note_content() noexcept {
    const Field field = root_field();
    if (field == Field::data || field == Field::result || field == Field::payload) {
      envelope_.note(shows::payload);
    } else if (field == Field::other || field == Field::content || field == Field::path ||
               field == Field::shell) {
      envelope_.note(shows::extra);
    }
  }

  void note_mcp_result(std::string_view text) {
    const bool unfinished = top().field == Field::result_type && text == "input_required";
    if (unfinished) envelope_.add_code(text, 0);
    if (unfinished || (top().field == Field::failed && text == "true")) {
      envelope_.note(shows::failure);
      envelope_.error().source = Source::tool;
    }
  }

  /// Notes a value that is, or stands inside, an error.
  void note_error(JsonType type, std::string_view text) {
    const auto [place, field, array] = top();
    const bool words = type == JsonType::string;
    // A number under some unknown name is a measurement: {"error": {"absolute": 0.1}}.
    const bool names_fault =
        words ||
        (depth_ == 1 ? type == JsonType::boolean
                     : type == JsonType::number && field != Field::other && field != Field::path);
    switch (root_field()) {
      case Field::error: return envelope_.note(names_fault ? shows::error : 0);
      case Field::errors: return envelope_.note(words ? shows::hint | shows::reason : 0);
      case Field::error_code:
      case Field::error_text: return envelope_.note(shows::error);
      case Field::shell:
        if (place == Place::error && words) return envelope_.note(shows::hint | shows::reason);
        return envelope_.note(field == Field::other || field == Field::identity ? shows::extra : 0);
      case Field::status:
      case Field::code:
        if (field != Field::status && field != Field::code) return;
        odd_code_ |= numeric_code(text.substr(0, 5)) != 0 && text != "1";
        return envelope_.note(is_error_status(numeric_code(text)) ? shows::hint : 0);
      case Field::data:
        if (place != Place::error || envelope_.has(shows::failure)) return;
        envelope_.add_code("userErrors", 0);
        return envelope_.note(shows::error);
      default:
        return envelope_.note(depth_ == 2 && field == Field::blocked ? shows::error | shows::answer
                                                                     : 0);
    }
  }

  /// Notes a top-level value.
  void note_member(JsonType type, std::string_view text) {
    const Field field = top().field;
    for (auto [wanted, values, evidence] : clues) {
      if (wanted != field) continue;
      bool found = values.empty();
      while (!found && !values.empty()) found = iequals(take_until(values, '|'), text);
      if (found) envelope_.note(evidence);
    }
    if (field == Field::kind) envelope_.kind = clip(text, Envelope::max_code_size);
    if (field == Field::status && type != JsonType::number) envelope_.note(shows::state);
    if (field == Field::error_code && means_no_error(text)) envelope_.note(shows::success);
    note_content();
  }

  void gather(JsonType type, std::string_view text) {
    const auto rank = static_cast<int>(depth_) * 2;
    const Field field = top().field;
    if (type == JsonType::boolean) {
      if (field == Field::retryable && text == "true") envelope_.add_code("isTransient", 0);
      return;
    }
    switch (field) {
      case Field::error:
      case Field::errors:
        if (text.find(' ') == npos) return envelope_.add_code(text, rank + 1);
        [[fallthrough]];
      case Field::error_text:
      case Field::message: return envelope_.add_message(text);
      case Field::error_code:
      case Field::code:
        if (text.find(' ') != npos) return envelope_.add_message(text);
        return envelope_.add_code(text, rank + 1);
      case Field::name:
        // Deeper down, a name is that of something in the request.
        if (depth_ > (root_field() == Field::error ? 2U : 1U)) return;
        [[fallthrough]];
      case Field::kind:
      case Field::status:
        // Some services list even a 204 under `errors`.
        if (root_field() == Field::errors && is_success_status(numeric_code(text)))
          envelope_.note(shows::success);
        return envelope_.add_code(text, rank);
      case Field::blocked:
        envelope_.add_code(text, rank + 1);
        return envelope_.add_code("blockReason", rank);
      case Field::limit: return envelope_.add_code("quotaLimit " + std::string{clip(text, 24)}, 0);
      case Field::wait: return extend(envelope_.error().wait, parse_duration(text));
      case Field::wait_ms: return extend(envelope_.error().wait, parse_duration(text, 1));
      default: return;
    }
  }

  Envelope& envelope_;
  bool failed_;
  bool executed_ = false;  // GraphQL sends `data` or a `path` only once it has begun
  bool odd_code_ = false;
  std::array<Frame, max_depth> frames_{};
  std::size_t depth_ = 0;
  std::size_t ignored_depth_ = 0;
  std::size_t relayed_headers_ = 0;
  std::string header_name_;
};

/// Blanks what a strict parser rejects and real servers still send: invalid UTF-8 and lone
/// surrogates. Returns whether there was anything to blank.
inline bool blank_non_ascii(std::string& text) {
  bool changed = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool surrogate = iequals(std::string_view{text}.substr(i, 3), "\\ud");
    if (!surrogate && static_cast<unsigned char>(text[i]) < 0x80) continue;
    text[surrogate ? i + 2 : i] = surrogate ? 'f' : '?';
    changed = true;
  }
  return changed;
}

/// Reads as far as the text is JSON, so a body that was cut short still gives what it has.
inline Envelope json_envelope(std::string_view text, bool failed) {
  Envelope envelope;
  EnvelopeReader reader{envelope, failed};
  const bool valid = walk_json(text, reader);
  reader.finish();
  if (valid) return envelope;
  if (std::string cleaned{text}; blank_non_ascii(cleaned)) return json_envelope(cleaned, failed);
  return envelope;
}

}  // namespace deadletter::detail
