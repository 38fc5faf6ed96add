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
    "FAIL |FAIL\t|... FAILED|not ok | failing\n|Test Suites: |Failures: |Expected: |error[E|): "
    "error ";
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

/// "src/a.py:12: ..." or "12: ...", as grep, compilers and listings print. Not "429: ..." or a
/// time.
constexpr bool is_source_line(std::string_view line) noexcept {
  const std::string_view file = take_while(line, [](char c) { return c != ':' && !is_space(c); });
  const bool colon = skip(line, ":");
  const bool line_number = !take_while(line, is_digit).empty();
  if (const auto number = parse_number(file)) {
    return colon ? *number < 400 && !line_number : line.starts_with('\t');
  }
  return line_number && line.starts_with(':') && !file.empty() && is_letter(file.back());
}

/// Whether a word is a path, a file name or a flag. "timeout.py" is no sign of a timeout.
constexpr bool is_name(std::string_view word) noexcept {
  if (word.find_first_of("\"'`") != npos) return false;  // Words needs both quotes of a pair
  word = word.substr(0, word.find_last_not_of(":,.)") + 1);
  const std::size_t dot = word.rfind('.');
  return has_mark(word, "/|\\|^--|^test_") ||
         (dot != npos && word.size() - dot <= 5 && is_lower(word.back()));
}

/// The lines that are the tool's own complaint: the first, the last, and any that report an error.
/// In the output of failing tests, only a last line from a command such as curl counts.
inline std::string own_complaint(std::string_view text) {
  constexpr std::size_t half = max_evidence_size / 2;
  text = trim(text);
  const bool tests_failed = has_mark(text, failed_test_marks);
  std::string kept;
  for (bool first = true; !text.empty(); first = false) {
    const std::string_view whole = take_until(text, '\n');
    std::string_view line = trim(whole).substr(0, half);
    if (line.starts_with("Traceback (most")) kept.clear();  // earlier exceptions were handled
    // Indented text is source or a stack, unless it is JSON, a cause, or the last line.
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
  return kept.size() <= 2 * half ? kept : kept.erase(half, kept.size() - 2 * half);
}

/// Whether a one-line error says that the tool's own upstream request lost its reply.
inline bool tells_of_lost_reply(std::string_view text) {
  if (trim(text).find('\n') != npos) return false;
  if (text.find("token '<'") != npos) return true;  // HTML was parsed as JSON
  // Each layer puts its own words and a colon before the error of the one below.
  unsigned signs = match_phrases(text).signs;
  while (!text.empty()) signs |= match_phrases(take_until(text, ':')).signs;
  return (signs & sign::lost_reply) != 0;
}

/// What the text of a tool's own error means, as in an MCP result with `isError`.
inline Classification classify_tool_error(std::string_view text, TimePoint now,
                                          unsigned scope = scope::tool) {
  const std::string complaint = own_complaint(text);
  const unsigned signs = match_phrases(text).signs;
  Wording wording{scope};
  wording.read_message(complaint);
  Classification result{.error_class = error_class::tool_error,
                        .wait = wait_in_prose(complaint, to_date(now)),
                        .outcome_unknown = !proves_refusal(Channel::tool, 0, signs)};
  wording.apply(result);
  // Programs number their own errors too, so only the common statuses count as relayed.
  if (const int status = quoted_status(complaint);
      !wording.is_at_least(Strength::specific) &&
      ((status > 0 && status <= 404) || status == 429 || (status >= 500 && status <= 504) ||
       (status >= 520 && status <= 529))) {
    result.error_class = *rule_for(status, http_status_rules).error_class;
  }
  // These two classes can start a hold, which a forbidden path or an empty gift card must not.
  if ((result.error_class == error_class::credential ||
       result.error_class == error_class::quota_exhausted) &&
      !wording.shows(sign::own_account)) {
    result.error_class = error_class::tool_error;
  }
  result.verdict = PERMANENT_ERROR_CLASSES.contains(result.error_class) &&
                   ((signs | wording.signs()) & sign::bad_output) == 0 &&
                   !tells_of_lost_reply(text);
  return result;
}

}  // namespace deadletter::detail
