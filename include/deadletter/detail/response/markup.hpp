#pragma once

#include <deadletter/detail/response/envelope.hpp>
#include <deadletter/detail/text.hpp>

#include <string_view>

namespace deadletter::detail {

/// The text that directly follows the first `tag`.
constexpr std::string_view text_after(std::string_view markup, std::string_view tag) noexcept {
  const std::size_t at = ifind(markup, tag);
  if (at == npos) return {};
  markup.remove_prefix(at + tag.size());
  return take_until(markup, '<');
}

/// An XML error, as S3 and Azure send, or an HTML page's title. The rest of a page is not evidence.
inline Envelope markup_envelope(std::string_view markup) {
  constexpr std::size_t max_size = 8192;
  markup = markup.substr(0, max_size);
  if (markup.starts_with("<?")) take_until(markup, '>');
  markup = trim(markup);

  Envelope envelope;
  envelope.signs().error = markup.starts_with("<Error>") || markup.starts_with("<Error ") ||
                           markup.starts_with("<ErrorResponse");
  if (ifind(markup, "<html") == npos) {
    envelope.add_code(trim(text_after(markup, "<code>")), 0);
    envelope.add_message(text_after(markup, "<message>"));
  }
  for (const std::string_view tag : {"<faultstring>", "<title>", "<h1>"}) {
    if (envelope.empty()) envelope.add_message(text_after(markup, tag));
  }
  return envelope;
}

}  // namespace deadletter::detail
