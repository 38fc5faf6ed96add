#pragma once

#include <deadletter/curl.hpp>

#include "examples/support/terminal.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace support {

/// Replies that look like a success, and more often come from a login page or a proxy than from the
/// tool. Each is a failure of unknown outcome unless it is accepted.
struct Accept {
  bool html = false;
  bool redirect = false;
  /// A reply over MAX_REPLY_SIZE, of which only the start is kept.
  bool large = false;
};

struct Post {
  /// One path segment to add to the client's URL. It is escaped.
  std::string_view segment{};
  std::string_view body{};
  std::string_view idempotency_key{};
  deadletter::Milliseconds timeout = std::chrono::seconds{30};
  /// Polled while the request runs; true abandons it.
  std::function<bool()> abandon{};
  Accept accept{};
  /// If given, it receives the headers of a success.
  deadletter::Headers* reply_headers = nullptr;
  /// More request headers, which may replace the Content-Type.
  deadletter::Headers headers{};
};

/// POSTs JSON with libcurl, exactly once per call. Use one client per thread.
class HttpClient {
 public:
  static constexpr std::size_t MAX_REPLY_SIZE = deadletter::MAX_SUCCESS_BODY_SIZE;

  explicit HttpClient(const std::string& url) {
    if (curl_url_set(url_.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
        (url_part(CURLUPART_SCHEME) != "http" && url_part(CURLUPART_SCHEME) != "https")) {
      throw std::invalid_argument{"the URL must look like http://host/path or https://host/path"};
    }
    path_ = url_part(CURLUPART_PATH);
  }

  deadletter::Result<std::string> post(const Post& request) {
    const List headers = headers_for(request);
    curl_url_set(url_.get(), CURLUPART_PATH, path_for(request.segment).c_str(), 0);
    CURL* const curl = curl_.get();
    curl_easy_setopt(curl, CURLOPT_CURLU, url_.get());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                     static_cast<long>(std::min(request.timeout, MAX_TIMEOUT).count()));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, &on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &request);

    // why_suspect judges the size, because its message names the option that accepts it.
    auto reply =
        deadletter::perform_once(curl, {.max_body_size = MAX_REPLY_SIZE + 1, .keep_start = true});
    if (!reply) return std::move(reply.error());
    if (const char* why = why_suspect(*reply, request.accept)) {
      return deadletter::ToolError{.message = fmt::format("HTTP {}: {}", reply->status, why)};
    }
    if (request.reply_headers != nullptr) *request.reply_headers = std::move(reply->headers);
    return std::move(reply->body);
  }

  /// The scheme, host and port, which decide who may see a credential.
  [[nodiscard]] std::string origin() const {
    return lower_case(fmt::format("{}://{}:{}", url_part(CURLUPART_SCHEME),
                                  url_part(CURLUPART_HOST), url_part(CURLUPART_PORT)));
  }

 private:
  static constexpr deadletter::Milliseconds MAX_TIMEOUT = std::chrono::days{24};  // libcurl's limit

  using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;
  using Text = std::unique_ptr<char, decltype(&curl_free)>;

  /// Null if the reply can be taken for the tool's answer.
  static const char* why_suspect(const deadletter::CurlReply& reply, Accept accept) {
    if (reply.status >= 300) {
      return accept.redirect ? nullptr : "a redirect, not a result (see --accept)";
    }
    if (reply.body.size() > MAX_REPLY_SIZE && !accept.large) {
      return "the reply is over the limit of 64 MiB (see --accept)";
    }
    // Many frameworks label any text as HTML, so only a body that is markup counts.
    const std::string start = lower_case(tidy(reply.body).substr(0, 512));
    const bool html =
        start.starts_with('<') &&
        (contains(lower_case(reply.headers.find("content-type").value_or("")), "html") ||
         contains(start, "<html") || contains(start, "<!doctype html"));
    return html && !accept.html ? "an HTML page, not a result (see --accept)" : nullptr;
  }

  static int on_progress(const Post* request, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return request->abandon && request->abandon() ? 1 : 0;
  }

  static List headers_for(const Post& request) {
    List list{curl_slist_append(nullptr, "Expect:"), &curl_slist_free_all};  // no 100 Continue
    const auto add = [&](std::string_view name, std::string_view value) {
      const std::string line = fmt::format("{}: {}", name, value);
      require(is_printable_ascii(line), fmt::format("the {} must be printable ASCII", name));
      curl_slist_append(list.get(), line.c_str());
    };
    if (!request.headers.find("Content-Type")) add("Content-Type", "application/json");
    if (!request.idempotency_key.empty()) add("Idempotency-Key", request.idempotency_key);
    for (const auto& [name, value] : request.headers) add(name, value);
    return list;
  }

  [[nodiscard]] std::string path_for(std::string_view segment) const {
    if (segment.empty()) return path_;
    const Text escaped{
        curl_easy_escape(curl_.get(), segment.data(), static_cast<int>(segment.size())),
        &curl_free};
    return path_ + (path_.ends_with('/') ? "" : "/") + escaped.get();
  }

  [[nodiscard]] std::string url_part(CURLUPart part) const {
    char* text = nullptr;
    curl_url_get(url_.get(), part, &text, CURLU_DEFAULT_PORT);
    const Text owned{text, &curl_free};
    return owned ? owned.get() : "";
  }

  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), &curl_url_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), &curl_easy_cleanup};
  std::string path_;
};

}  // namespace support
