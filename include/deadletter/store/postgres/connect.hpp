#pragma once

#include <deadletter/decision/text.hpp>
#include <deadletter/queue/store.hpp>

#include <fmt/format.h>
#include <libpq-fe.h>

#include <array>
#include <memory>
#include <string>
#include <string_view>

namespace deadletter::detail::postgres {

using Link = std::unique_ptr<PGconn, decltype(&PQfinish)>;

/// libpq's own complaints quote the URL, or the part of a password that it took for the host.
inline void check_url(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed{
      PQconninfoParse(url.c_str(), nullptr), &PQconninfoFree};
  std::string_view rest = url;
  const bool is_url = skip(rest, "postgresql://") || skip(rest, "postgres://");
  const std::string_view user =
      rest.substr(0, is_url && rest.find('@') != npos ? rest.rfind('@') : 0);
  const bool in_query = user.find('=', user.find('?')) != npos;
  if (parsed && (in_query || user.find_first_of("/@") == npos)) return;
  throw StoreError{
      "PostgreSQL: the URL is not valid. It should be like "
      "postgresql://user:password@host:5432/database, "
      "with any @, / or % in the password percent-encoded",
      false};
}

inline Link connect(const std::string& url) {
  // The URL comes last, so it overrides these. They make a vanished server an error, not a hang.
  constexpr std::array keys{"connect_timeout",
                            "keepalives_idle",
                            "keepalives_interval",
                            "tcp_user_timeout",
                            "fallback_application_name",
                            "dbname",
                            static_cast<const char*>(nullptr)};
  const std::array values{
      "10", "5", "2", "15000", "deadletter", url.c_str(), static_cast<const char*>(nullptr)};
  Link link{PQconnectdbParams(keys.data(), values.data(), 1), &PQfinish};
  if (PQstatus(link.get()) != CONNECTION_OK) {
    std::string_view message = PQerrorMessage(link.get());
    throw StoreError{fmt::format("PostgreSQL: {}", take_until(message, '\n')), true};
  }
  PQsetNoticeProcessor(link.get(), [](void*, const char*) {}, nullptr);
  return link;
}

}  // namespace deadletter::detail::postgres
