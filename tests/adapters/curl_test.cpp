#include <deadletter/curl.hpp>

#include "tests/adapters/failures.hpp"
#include "tests/adapters/scripted_server.hpp"

#include <memory>

namespace {

struct Curl {
  void set(CURLoption option, auto value) const { curl_easy_setopt(handle.get(), option, value); }

  dl::Result<dl::CurlReply> post(const ScriptedServer& server, dl::CurlOptions options = {}) const {
    set(CURLOPT_URL, server.url().c_str());
    set(CURLOPT_PROXY, "");
    set(CURLOPT_POSTFIELDS, "{}");
    return dl::perform_once(handle.get(), options);
  }

  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{curl_easy_init(), &curl_easy_cleanup};
};

}  // namespace

TEST_CASE_METHOD(Curl, "curl: a reply, and the failure in one") {
  const ScriptedServer server{{reply(201, "made", "X-Id: 7\r\n"),
                               reply(429, "", "Retry-After: 3\r\n"),
                               reply(200, R"({"error":{"message":"no"}})"), reply(404)}};
  const auto made = post(server);
  CHECK((made->status == 201 && made->body == "made" && made->headers.find("x-id") == "7"));
  CHECK(decision_on(post(server).error()).wait == 3s);
  CHECK(std::get<dl::HttpError>(post(server).error()).message == "no");
  set(CURLOPT_FAILONERROR, 1L);
  CHECK(std::get<dl::HttpError>(post(server).error()).status == 404);
  CHECK(server.connections == 1);
}

TEST_CASE_METHOD(Curl, "curl: a reused connection that dies is not sent to again") {
  const ScriptedServer server{{reply(200), hang_up(), reply(200), hang_up()}};
  REQUIRE(post(server));
  CHECK(is(post(server).error(), dl::Transport::dropped));
  CHECK((server.requests == 2 && server.connections == 1));

  // The hooks are gone, so plain libcurl shows the resend that they prevent.
  REQUIRE(post(server));
  set(CURLOPT_NOBODY, 1L);
  CHECK(curl_easy_perform(handle.get()) == CURLE_OK);
  CHECK(server.requests == 5);
}

TEST_CASE_METHOD(Curl, "curl: how far a request got") {
  CHECK(is(post(ScriptedServer{{}}).error(), dl::Transport::not_sent));
  CHECK(is(post(ScriptedServer{{{half_a_reply().bytes, true}}}).error(), dl::Transport::dropped));
  set(CURLOPT_TIMEOUT_MS, 300L);
  CHECK(is(post(ScriptedServer{{stay_silent()}}).error(), dl::Transport::timed_out));
  CHECK(is(post(ScriptedServer{{half_a_reply()}}, {2, true}).error(), dl::Transport::timed_out));
  CHECK(is(post(ScriptedServer{{half_a_reply()}}).error(), dl::Transport::timed_out));
}

TEST_CASE_METHOD(Curl, "curl: the size limit") {
  const std::string body = R"({"text":")" + std::string(100'000, 'x') + "\"}";
  const Act large = reply(200, body, "Content-Type: application/json\r\n");
  const ScriptedServer server{{large, large, large, large, reply(429, body)}};
  CHECK_FALSE(post(server, {body.size()})->truncated);
  CHECK(in_doubt(post(server, {body.size() - 1}).error()));
  CHECK(contains(dl::describe(post(server, {4}).error()), "over the limit"));
  const auto start = post(server, {.max_body_size = 4, .keep_start = true});
  CHECK((start->truncated && start->body == "{\"te"));
  CHECK(std::get<dl::HttpError>(post(server, {4}).error()).status == 429);
}

TEST_CASE_METHOD(Curl, "curl: a redirect is followed, and what fails after it is in doubt") {
  set(CURLOPT_FOLLOWLOCATION, 1L);
  const Act see_other = reply(303, "moved", "Location: /next\r\n");
  const auto done = post(ScriptedServer{{see_other, reply(200, "done")}});
  CHECK((done->body == "done" && !done->headers.find("location")));
  for (const Act& then : {reply(404), reply(429), reply(401), reply(529), hang_up()}) {
    const ScriptedServer server{{see_other, then}};
    CHECK(in_doubt(post(server).error()));
    CHECK(server.requests == 2);
  }
  const ScriptedServer closed{{}};
  CHECK(in_doubt(
      post(ScriptedServer{{reply(303, "", "Location: " + closed.url() + "\r\n")}}).error()));
}

TEST_CASE_METHOD(Curl, "curl: a challenge is answered once") {
  set(CURLOPT_HTTPAUTH, CURLAUTH_ANY);
  set(CURLOPT_USERPWD, "user:made-up");
  const Act challenge = reply(401, "who?", "WWW-Authenticate: Basic realm=\"x\"\r\n");
  const bool dies = GENERATE(false, true);
  const ScriptedServer server{{challenge, dies ? hang_up() : reply(200, "done")}};
  const auto result = post(server);
  CHECK((dies ? is(result.error(), dl::Transport::dropped) : result->body == "done"));
  CHECK(server.requests == 2);
}
