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
  EnvelopeReader(Envelope& envelope, bool failed) noexcept
      : envelope_(envelope), signs_(envelope.signs()), failed_(failed) {}

  bool key(std::string_view name) {
    if (ignored_depth_ > 0) return true;
    const Field field = top().field = field_named(name);
    if (depth_ == 1) {
      signs_.data |= field == Field::data;
      signs_.json_rpc |= field == Field::protocol;
    } else if (depth_ == 3 && root_field() == Field::errors) {
      signs_.data |= field == Field::path;
      signs_.graphql_errors |= name == "message";
    }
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
    signs_.data_content |= root_field() == Field::data;
    if (const Place place = top().place; ignored_depth_ > 0 || place == Place::data) {
      note_content();
    } else if (place == Place::headers) {
      if (++relayed_headers_ <= Envelope::max_codes) {
        envelope_.error().headers.add(header_name_, clip(text, 128));
      }
    } else if (place == Place::result) {
      note_mcp_result(text);
      note_content();
    } else if (place == Place::content) {
      if (top().field == Field::message) envelope_.add_message(text);
      note_content();
    } else {
      note_signs(type, text);
      gather(type, text);
    }
    return true;
  }

 private:
  enum class Place : std::uint8_t {
    root,
    wrapper,  ///< Beside the root: it may hold an error, but is not one.
    error,
    headers,
    data,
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
      case Field::wrapper: return place == Place::error || failed_ ? Place::error : Place::wrapper;
      case Field::headers: return place == Place::error ? Place::headers : Place::ignored;
      case Field::data:
        if (place == Place::error || signs_.declared_failure) return Place::error;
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
      signs_.payload = true;
    }
    if (field == Field::other || field == Field::content || field == Field::path)
      signs_.unknown_members = true;
  }

  void note_mcp_result(std::string_view text) {
    const bool unfinished = top().field == Field::result_type && text == "input_required";
    if (unfinished) envelope_.add_code(text, 0);
    if (unfinished || (top().field == Field::failed && text == "true")) {
      signs_.declared_failure = signs_.tool_error = true;
    }
  }

  void note_signs(JsonType type, std::string_view text) {
    const Field field = top().field;
    const bool says_none = means_no_error(text);
    if (top().place == Place::root) return note_root_signs(type, text, says_none);
    if (top().place == Place::wrapper) {
      // Only a direct member: deeper down, a wrapper's contents are the caller's data.
      if (depth_ == 2 && field == Field::blocked) signs_.error = signs_.model_response = true;
      return;
    }
    if (says_none) return;
    // A number under some unknown name is a measurement: {"error": {"absolute": 0.1}}.
    const bool names_fault =
        type == JsonType::string ||
        (type == JsonType::number && field != Field::other && field != Field::path);
    if (root_field() == Field::error && names_fault) signs_.error = true;
    if (root_field() == Field::errors && type == JsonType::string) signs_.errors = true;
    if (root_field() == Field::data && !signs_.declared_failure) {
      signs_.error = true;
      envelope_.add_code("userErrors", 0);
    }
  }

  void note_root_signs(JsonType type, std::string_view text, bool says_none) noexcept {
    const int number = numeric_code(text.substr(0, 5));
    const bool odd = number != 0 && !is_success_status(number);
    switch (top().field) {
      case Field::error: signs_.error |= !says_none && type != JsonType::number; break;
      case Field::errors: signs_.errors |= !says_none && type == JsonType::string; break;
      case Field::error_code: signs_.declared_success |= says_none; [[fallthrough]];
      case Field::error_text: signs_.error |= !says_none; break;
      case Field::succeeded:
        signs_.declared_failure |= text == "false";
        signs_.declared_success |= text == "true";
        break;
      case Field::failed:
      case Field::result_type: note_mcp_result(text); break;
      case Field::kind:
        signs_.failed_status |= text == "error";
        signs_.model_response |= text == "response" || text.starts_with("chat.completion");
        signs_.declared_failure |= text == "response.failed";
        signs_.other_kind |= ifind(text, "error") == npos && ifind(text, "fail") == npos;
        break;
      case Field::status:
        signs_.state |= type != JsonType::number;
        signs_.declared_success |= is_one_of(text, {"ok", "success", "succeeded", "completed"});
        signs_.failed_status |= is_one_of(text, {"failed", "failure"});
        signs_.error_word |= is_one_of(text, {"error", "fail"});
        signs_.error |= is_one_of(text, {"invalid_request", "request_denied", "over_query_limit",
                                         "over_daily_limit", "unknown_error"});
        [[fallthrough]];
      case Field::code:
        signs_.odd_code |= odd;
        signs_.error_status |= is_error_status(numeric_code(text));
        break;
      case Field::name:
      case Field::identity: signs_.identity = true; break;
      default: note_content();
    }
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
      case Field::status: return envelope_.add_code(text, rank);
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
  Signs& signs_;
  bool failed_;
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
  if (EnvelopeReader reader{envelope, failed}; walk_json(text, reader)) return envelope;
  if (std::string cleaned{text}; blank_non_ascii(cleaned)) return json_envelope(cleaned, failed);
  return envelope;
}

}  // namespace deadletter::detail
