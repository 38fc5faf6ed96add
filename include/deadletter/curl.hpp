#pragma once

// One HTTP request on your own libcurl handle, never resent in silence. Needs libcurl 7.80.

#include <deadletter/response.hpp>

#include <curl/curl.h>

namespace deadletter {

struct CurlOptions {
  std::size_t max_body_size = MAX_SUCCESS_BODY_SIZE;
  /// If set, a longer body is cut to the limit. Otherwise it is a failure.
  bool keep_start = false;
};

struct CurlReply {
  int status = 0;
  Headers headers{};
  std::string body{};
  bool truncated = false;
};

namespace detail {

/// libcurl sends a request again when a reused connection dies without a reply. These hooks allow
/// another connection or send only after a redirect or a challenge.
struct CurlExchange {
  CURL* curl;
  CurlOptions options;
  bool sent = false, may_send = true, blocked = false, redirected = false;
  long status = 0;
  std::string head{}, body{};

  static int on_socket(CurlExchange* self, curl_socket_t, curlsocktype) noexcept {
    self->blocked = !self->may_send;
    return self->blocked ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK;
  }
  static int on_send(CurlExchange* self, char*, char*, int, int) noexcept {
    self->blocked = !std::exchange(self->may_send, false);
    self->redirected |= std::exchange(self->sent, true) && self->status / 100 == 3;
    return self->blocked ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
  }
  static std::size_t on_header(char* data, std::size_t, std::size_t size, CurlExchange* self) {
    if (self->head.size() > MAX_SUCCESS_BODY_SIZE) return 0;
    self->head.append(data, size);
    long& status = self->status;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &status);
    self->may_send =
        !self->sent || status / 100 == 3 || status == 401 || status == 407 || status == 417;
    return size;
  }
  /// Keeps one byte over the limit, which shows that there was more.
  static std::size_t on_body(char* data, std::size_t, std::size_t size, CurlExchange* self) {
    if (size == 0 || self->over()) return self->options.keep_start ? size : 0;
    self->body.append(data, lesser(size - 1, self->options.max_body_size - self->body.size()) + 1);
    return size;
  }
  [[nodiscard]] bool over() const noexcept { return body.size() > options.max_body_size; }

  /// Installs the callbacks on the handle. A null `self` restores libcurl's defaults.
  static void attach(CURL* curl, CurlExchange* self) {
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, self ? &on_socket : nullptr);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, self ? &on_send : nullptr);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, self ? &on_header : nullptr);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, self ? &on_body : nullptr);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, self ? static_cast<void*>(self) : stdout);
    for (const CURLoption data : {CURLOPT_SOCKOPTDATA, CURLOPT_PREREQDATA, CURLOPT_HEADERDATA}) {
      curl_easy_setopt(curl, data, self);
    }
  }
};

}  // namespace detail

/// In place of `curl_easy_perform`. It replaces the handle's write, header, prereq and sockopt
/// callbacks, and leaves them at their defaults.
inline Result<CurlReply> perform_once(CURL* curl, const CurlOptions& options = {}) {
  detail::CurlExchange exchange{curl, options};
  detail::CurlExchange::attach(curl, &exchange);
  const CURLcode code = curl_easy_perform(curl);
  detail::CurlExchange::attach(curl, nullptr);

  const bool over = exchange.over();
  if (code != CURLE_OK && code != CURLE_HTTP_RETURNED_ERROR && (!over || options.keep_start)) {
    const char* why = curl_easy_strerror(exchange.blocked ? CURLE_GOT_NOTHING : code);
    if (!exchange.sent) return TransportError{Transport::not_sent, why};
    return TransportError{
        code == CURLE_OPERATION_TIMEDOUT ? Transport::timed_out : Transport::dropped, why};
  }
  CurlReply reply{static_cast<int>(exchange.status), exchange.head, std::move(exchange.body), over};
  std::optional<HttpError> error = failure_in(reply.status, reply.headers, reply.body);
  if (error && !(over && error->code == detail::cut_short(true).code)) {
    error->output_began |= exchange.redirected;  // the request before the redirect may have run
    return std::move(*error);
  }
  if (over && !options.keep_start) return TransportError{.message = "the reply is over the limit"};
  if (over) reply.body.pop_back();
  return reply;
}

}  // namespace deadletter
