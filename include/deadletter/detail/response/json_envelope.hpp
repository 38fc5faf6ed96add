#pragma once

#include <deadletter/detail/classify/http.hpp>
#include <deadletter/detail/json_walk.hpp>
#include <deadletter/detail/response/envelope.hpp>
#include <deadletter/detail/response/fields.hpp>
#include <deadletter/detail/wait/durations.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace deadletter::detail {

constexpr bool means_no_error(std::string_view text) noexcept {
  if (text.size() > 10) return false;
  return text.find_first_not_of('0') == npos || is_success_status(numeric_code(text)) ||
         is_one_of(text, {"false", "none", "null", "ok", "success", "successful", "no error",
                          "no_error", "noerror"});
}

/// Whether a value is one of a clue's `values`.
constexpr bool fits(std::string_view values, JsonType type, std::string_view text) noexcept {
  while (!values.empty()) {
    const std::string_view value = take_until(values, '|');
    if (value == "$" || value == "#") {
      const bool typed = value == "$" ? type == JsonType::string
                                      : type == JsonType::number || numeric_code(text) != 0;
      if (typed && !means_no_error(text)) return true;
    } else if (value == "4xx" ? is_error_status(numeric_code(text))
                              : value == "*" || iequals(value, text)) {
      return true;
    }
  }
  return false;
}

/// Follows the tables of fields.hpp through a document.
class EnvelopeReader {
 public:
  /// `failed`: the status already says so, and a top-level array is then a list of errors.
  EnvelopeReader(Envelope& envelope, bool failed) noexcept : envelope_(envelope), failed_(failed) {}

  bool key(std::string_view name) {
    if ((top().place & place::opaque) != 0) return true;
    const Field field = top().field = field_named(name);
    if (depth_ == 1) {
      if (field == Field::protocol) envelope_.note(shows::json_rpc);
      if (field == Field::data) envelope_.note(shows::executed);
    } else if (depth_ == 3 && frames_[1].field == Field::errors) {
      if (name == "message") envelope_.note(shows::graphql);
      if (field == Field::path) envelope_.note(shows::executed);
    }
    if (top().place == place::headers) header_name_ = clip(name, Envelope::max_code_size);
    return true;
  }

  bool open(JsonType type) noexcept {
    const bool array = type == JsonType::array;
    // An element of a list of errors, or of messages, is read as one.
    Frame frame{place_of(true), array ? top().field : Field::other, array};
    if (depth_ == 0) frame.place = !array ? place::root : failed_ ? place::error : place::ignored;
    if (++depth_ == max_depth && (frame.place & place::opaque) == 0) frame.place = place::extra;
    if (depth_ <= max_depth) top() = frame;
    return true;
  }

  bool close(JsonType /*type*/) noexcept {
    --depth_;
    return true;
  }

  bool scalar(JsonType type, std::string_view text) {
    if (type == JsonType::null || text.empty()) return true;
    const unsigned here = place_of(false);
    if (here == place::ignored) return true;
    const Field field = top().field;
    // Words inside an error show only that there is one, which an error status has said already.
    const bool known = failed_ && here == place::error && type != JsonType::boolean;
    for (const Clue& clue : std::span{clues}.first(known ? 0 : std::size(clues))) {
      if ((clue.places & here) == 0 || (clue.field != field && clue.field != Field::any)) continue;
      if (!fits(clue.values, type, text)) continue;
      envelope_.note(clue.shows);
      envelope_.add_code(clue.code, 0);
    }
    // Some services send a code of 0 on every success, with "error_message": "Approved".
    if (depth_ == 1 && field == Field::error_code && means_no_error(text)) {
      envelope_.note(shows::success);
    }
    if (here == place::root && field == Field::kind) {
      envelope_.kind = clip(text, Envelope::max_code_size);
    }
    if (here == place::headers && ++relayed_headers_ <= Envelope::max_codes) {
      envelope_.error().headers.add(header_name_, clip(text, 128));
    }
    if ((here & place::gathered) != 0 && type != JsonType::boolean) gather(text);
    return true;
  }

 private:
  struct Frame {
    unsigned place = place::ignored;
    Field field = Field::other;  ///< Of the member being read.
    bool array = false;
  };

  static constexpr std::size_t max_depth = 16;

  Frame& top() noexcept { return frames_[depth_ < max_depth ? depth_ : max_depth]; }

  /// The place of the value that comes next.
  unsigned place_of(bool container) noexcept {
    const auto [here, field, array] = top();
    if (array || (here & place::opaque) != 0) return here;
    // After "success": false, `data` is more of the error.
    if (here == place::root && field == Field::data && envelope_.has(shows::failure)) {
      return place::failed_data;
    }
    for (const Route& route : routes) {
      if ((route.from & here) != 0 && (route.field == field || route.field == Field::any)) {
        return route.to;
      }
    }
    if (!container) return here;
    if (here == place::result) return place::payload;
    if (field > Field::data || here == place::headers) {
      return here == place::failed_data ? place::extra : place::ignored;
    }
    return (here & place::top) != 0 ? unsigned{place::detail} : here;
  }

  void gather(std::string_view text) {
    const auto rank = static_cast<int>(depth_) * 2;
    switch (top().field) {
      case Field::error:
      case Field::errors:
      case Field::error_code:
      case Field::blocked:
      case Field::code:
        if (text.find(' ') == npos) return envelope_.add_code(text, rank + 1);
        [[fallthrough]];
      case Field::error_text:
      case Field::message: return envelope_.add_message(text);
      case Field::name:
        // Deeper down, a name is that of something in the request.
        if (depth_ > (frames_[1].field == Field::error ? 2U : 1U)) return;
        [[fallthrough]];
      case Field::kind:
      case Field::status: return envelope_.add_code(text, rank);
      case Field::limit: return envelope_.add_code("quotaLimit " + std::string{clip(text, 24)}, 0);
      case Field::wait: return extend(envelope_.error().wait, parse_duration(text));
      case Field::wait_ms: return extend(envelope_.error().wait, parse_duration(text, 1));
      default: return;
    }
  }

  Envelope& envelope_;
  bool failed_;
  std::array<Frame, max_depth + 1> frames_{};
  std::size_t depth_ = 0;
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
