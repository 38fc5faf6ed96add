#include <deadletter/httplib.hpp>

#include "tests/adapters/failures.hpp"
#include "tests/adapters/scripted_server.hpp"

namespace {

dl::Result<httplib::Response> post_with_httplib(const ScriptedServer& server, bool follow = false) {
  httplib::Client client{server.url()};
  client.set_read_timeout(300ms);
  client.set_follow_location(follow);
  httplib::Result result = client.Post("/", "{}", "application/json");
  return follow ? dl::from_httplib(std::move(result)) : dl::from_httplib(std::move(result), false);
}

}  // namespace

TEST_CASE("httplib: a reply, and the failure in one") {
  const ScriptedServer server{{reply(200, "done"), reply(429, "", "Retry-After: 3\r\n")}};
  CHECK(post_with_httplib(server)->body == "done");
  const dl::Decision decision = decision_on(post_with_httplib(server).error());
  CHECK((decision.wait == 3s && !decision.outcome_unknown));
}

TEST_CASE("httplib: only a failure to connect is not sent") {
  CHECK(is(post_with_httplib(ScriptedServer{{}}).error(), dl::Transport::not_sent));
  for (const Act& act : {hang_up(), stay_silent(), half_a_reply(), Act{"nonsense\r\n", true}}) {
    const ScriptedServer server{{act}};
    CHECK(in_doubt(post_with_httplib(server).error()));
    CHECK(server.requests == 1);
  }
}

TEST_CASE("httplib: what fails after a redirect is in doubt, by default") {
  const ScriptedServer closed{{}};
  const ScriptedServer server{{reply(303, "", "Location: " + closed.url() + "/\r\n"),
                               reply(303, "", "Location: /next\r\n"), reply(429)}};
  CHECK(in_doubt(post_with_httplib(server, true).error()));
  CHECK(in_doubt(post_with_httplib(server, true).error()));
  CHECK(server.requests == 3);
}
