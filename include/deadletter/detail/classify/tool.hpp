#pragma once

// A tool's own error is final unless it clearly names a passing fault. Much of what a tool prints
// only mentions faults, so the lines that are its own complaint are picked out first.

#include <deadletter/detail/classify/wording.hpp>
#include <deadletter/detail/wait/in_prose.hpp>

#include <string>
#include <string_view>

namespace deadletter::detail {

// Parts are separated by '|'. A '^' matches only at the start of the text.
inline constexpr std::string_view failed_test_marks =
    "AssertionError|AssertionFailed|ssertion failed|assertion `|FAILED |FAILED:|FAILURES|FAIL:|"
    "FAIL |FAIL\t|FAILED (|... FAILED|not ok | failing\n|Failures: |Expected: |error[E|): error ";
inline constexpr std::string_view command_error_marks =
    "^curl: (|^fatal: |^npm ERR! network|^npm error network|^ssh: |^psql: |^Error response from";
inline constexpr std::string_view error_marks = "rror|ERR|xception|ailed|atal|FATAL|ause|nable to";
inline constexpr std::string_view aside_marks = "^$ |^+|^-|^>|^#|^//|^at |^warn|^Warn|^WARN|^hint:";

constexpr bool has_mark(std::string_view text, std::string_view marks) noexcept {
  while (!marks.empty()) {
    std::string_view mark = take_until(marks, '|');
    if (skip(mark, "^") ? text.starts_with(mark) : text.find(mark) != npos) return true;
  }
  return false;
}

/// "src/a.py:12: ..." or "12: ...", as grep, compilers and listings print. Not "429: ...".
constexpr bool is_source_line(std::string_view line) noexcept {
  const std::string_view file = take_while(line, [](char c) { return c != ':' && !is_space(c); });
  if (const auto number = parse_number(file)) return line.starts_with('\t') || *number < 400;
  return skip(line, ":") && !take_while(line, is_digit).empty() && line.starts_with(':');
}

/// A path, a file name or a flag, which says nothing however it is spelled.
constexpr bool is_name(std::string_view word) noexcept {
  if (word.find_first_of("\"'`") != npos) return false;  // Words needs both quotes of a pair
  word = word.substr(0, word.find_last_not_of(":,.)") + 1);
  const std::size_t dot = word.rfind('.');
  return has_mark(word, "/|\\|^--|^test_") ||
         (dot != npos && word.size() - dot <= 5 && is_lower(word.back()));
}

/// The first line, the last, and those between that report an error. After failing tests, only a
/// command's own last line.
inline std::string own_complaint(std::string_view text) {
  text = trim(
      text.substr(text.size() > 8 * max_evidence_size ? text.size() - 8 * max_evidence_size : 0));
  const bool tests_failed = has_mark(text, failed_test_marks);
  std::string kept;
  for (bool first = true; !text.empty(); first = false) {
    const std::string_view whole = take_until(text, '\n');
    std::string_view line = trim(whole);
    if (line.starts_with("Traceback (most")) kept.clear();  // earlier exceptions were handled
    // Indented text is source or a stack, unless it is JSON, a cause, or the end of a message.
    const bool indented = whole.starts_with(' ') || whole.starts_with('\t');
    const bool tells = indented ? has_mark(line, "^\"|^[cause]") : has_mark(line, error_marks);
    if (!first && !text.empty() && !tells) continue;
    if (tests_failed && !(text.empty() && has_mark(line, command_error_marks))) continue;
    if (is_source_line(line) || has_mark(line, aside_marks)) continue;
    while (!line.empty()) {
      if (const auto word = take_until(line, ' '); !is_name(word)) kept.append(word) += ' ';
    }
    kept += '\n';
  }
  return kept.erase(0, kept.size() > max_evidence_size ? kept.size() - max_evidence_size : 0);
}

inline Classification classify_tool_text(std::string_view text, Date now) {
  const std::string complaint = own_complaint(text);
  Wording wording{scope::tool};
  wording.read_message(complaint);
  Classification result{
      .error_class = error_class::tool_error,
      .wait = wait_in_prose(complaint, now),
      .outcome_unknown = !proves_refusal(Channel::tool, 0, match_phrases(text).signs)};
  wording.apply(result);
  // Programs number their own errors too, so only the common statuses count as relayed.
  if (const int status = quoted_status(complaint);
      !wording.is_at_least(Strength::specific) &&
      ((status > 0 && status <= 404) || status == 429 || (status >= 500 && status <= 504) ||
       status == 529)) {
    result.error_class = *meaning_of_status(status).error_class;
  }
  // These two classes tell of an outage, which a forbidden path or an empty gift card is not.
  if ((result.error_class == error_class::credential ||
       result.error_class == error_class::quota_exhausted) &&
      (wording.message_signs() & sign::own_account) == 0) {
    result.error_class = error_class::tool_error;
  }
  result.verdict = PERMANENT_ERROR_CLASSES.contains(result.error_class) &&
                   (wording.message_signs() & sign::bad_output) == 0;
  return result;
}

/// What the text of a tool's own error means, as in an MCP result with `isError`.
inline Classification classify_tool_error(std::string_view text, TimePoint now) {
  return classify_tool_text(text, to_date(now));
}

}  // namespace deadletter::detail
