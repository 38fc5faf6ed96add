#pragma once

#include <deadletter/detail/classify/tool.hpp>
#include <deadletter/detail/response/envelope.hpp>
#include <deadletter/detail/text.hpp>

#include <string_view>

namespace deadletter::detail {

/// The text that opens the first element `name`.
constexpr std::string_view text_in(std::string_view markup, std::string_view name) noexcept {
  while (!markup.empty()) {
    take_until(markup, '<');
    std::string_view tag = take_until(markup, '>');
    if (iequals(take_until(tag, ' '), name)) return trim(take_until(markup, '<'));
  }
  return {};
}

/// An XML error, as S3 and Azure send, or an HTML page's title. The rest of a page is not evidence.
inline Envelope markup_envelope(std::string_view markup) {
  constexpr std::size_t max_size = 8192;
  markup = markup.substr(0, max_size);
  if (markup.starts_with("<?")) take_until(markup, '>');
  markup = trim(markup);

  Envelope envelope;
  const bool page = ifind(markup, "<html") != npos;
  if (!page) {
    // An error as the root, or else the fault of SOAP or XML-RPC, or a failed acknowledgement.
    const std::string_view root = markup.substr(0, markup.find('>') + 1);
    if (has_mark(root,
                 R"(^<Error>|^<Error |^<ErrorResponse|Response Status="ERROR"|stat="fail")") ||
        (has_mark(root, "Envelope|Response") &&
         has_mark(markup, "<faultstring>|<fault>|>Failure</Ack>"))) {
      envelope.note(shows::error);
    }
    envelope.add_code(text_in(markup, "code"), 0);
  }
  for (std::string_view tags = page ? "title h1"
                                    : "message faultstring longmessage error string title h1";
       !tags.empty() && envelope.error().message.empty();) {
    envelope.add_message(text_in(markup, take_until(tags, ' ')));
  }
  return envelope;
}

}  // namespace deadletter::detail
