#pragma once

#include <deadletter/detail/text.hpp>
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

/// `wanted` is the kind of server to pick from the URL's hosts, as target_session_attrs names it.
inline Link connect(const std::string& url, const char* wanted = "any") {
  // The URL comes last, so it overrides these. They make a vanished server an error, not a hang.
  // Both arrays end with a null.
  constexpr std::array<const char*, 8> keys{"connect_timeout",
                                            "keepalives_idle",
                                            "keepalives_interval",
                                            "tcp_user_timeout",
                                            "fallback_application_name",
                                            "target_session_attrs",
                                            "dbname"};
  const std::array<const char*, 8> values{"10",         "5",    "2",        "15000",
                                          "deadletter", wanted, url.c_str()};
  Link link{PQconnectdbParams(keys.data(), values.data(), 1), &PQfinish};
  if (PQstatus(link.get()) != CONNECTION_OK) {
    std::string_view message = PQerrorMessage(link.get());
    throw StoreError{fmt::format("PostgreSQL: {}", take_until(message, '\n')), true};
  }
  PQsetNoticeProcessor(link.get(), [](void*, const char*) {}, nullptr);
  return link;
}

/// Servers report this from version 14. An older one is found out by a write that fails.
inline bool is_read_only(const PGconn* link) {
  const auto is_on = [&](const char* name) {
    const char* value = PQparameterStatus(link, name);
    return value != nullptr && std::string_view{value} == "on";
  };
  return is_on("in_hot_standby") || is_on("default_transaction_read_only");
}

}  // namespace deadletter::detail::postgres
