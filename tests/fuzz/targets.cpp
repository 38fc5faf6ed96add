// libFuzzer targets for everything that reads outside text. Each also checks a property.

#include <deadletter/agent.hpp>
#include <deadletter/queue.hpp>
#include <deadletter/redis.hpp>
#include <deadletter/sqs.hpp>

#include "examples/support/terminal.hpp"
#include "examples/tools/support/json_splitter.hpp"
#include "examples/tools/support/model_calls.hpp"

#include <cstdint>
#include <cstdlib>
#include <map>
#include <string_view>

namespace dl = deadletter;

namespace {

constexpr dl::TimePoint NOW{std::chrono::years{56}};

void expect(bool holds) {
  if (!holds) std::abort();
}

void decide(const dl::HttpError& error) {
  const dl::Decision decision = dl::RetryDecider{dl::Seed{1}}.decide(dl::FailureRecord{
      .error = error, .attempts = 1, .first_seen = NOW, .now = NOW, .repeat = dl::Repeat::keyed});
  expect(decision.delay.count() >= 0 && decision.delay <= std::chrono::hours{24});
  expect(decision.wait.value_or(dl::Milliseconds{}).count() >= 0);
}

void waits(std::string_view text) {
  decide({.status = 429, .message = std::string{text}, .headers = text});
  for (const char* name : {"retry-after", "ratelimit", "x-ratelimit-reset", "date"}) {
    decide({.status = 429, .headers = {{name, text}, {"ratelimit-reset", "1780315260"}}});
  }
}

void responses(std::string_view text) {
  for (const int status : {200, 400, 500}) {
    const std::optional<dl::HttpError> error = dl::failure_in(status, {}, text);
    expect(error || status == 200);
    if (!error) continue;
    expect(error->message.size() <= dl::detail::max_evidence_size);
    decide(*error);
  }
}

void mcp(std::string_view text) {
  const std::string quoted =
      nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  const std::string own_error =
      R"({"jsonrpc":"2.0","id":1,"result":{"isError":true,"content":[{"type":"text","text":)" +
      quoted + "}]}}";
  expect(!dl::mcp::result_of(own_error, text));
  (void)dl::mcp::result_of(text, text);
  (void)dl::mcp::result_of(200, {{"content-type", "text/event-stream"}}, text, quoted);
}

void canonical(std::string_view text) {
  const std::optional<std::string> once = dl::detail::canonical_json(text);
  const bool has_nul = text.find('\0') != std::string_view::npos;
  expect(dl::detail::is_json(text) == (!has_nul && nlohmann::json::accept(text)));
  if (!once) return;
  expect(nlohmann::json::parse(*once) == nlohmann::json::parse(text));
  expect(dl::detail::canonical_json(*once) == once);
}

void scrubbing(std::string_view text) {
  const std::string masked = dl::scrub(text);
  expect(!dl::detail::is_json(text) || dl::detail::is_json(masked));
  expect(support::printable(masked).find('\x1B') == std::string::npos);
}

void shapes(std::string_view text) {
  expect(dl::detail::shape_of("tool", dl::error_class::unknown, text).size() == 12);
}

void redrive(std::string_view text) {
  const dl::sqs::Message message{
      {{"ApproximateReceiveCount", "1"}, {"ApproximateFirstReceiveTimestamp", "1"}},
      {{"deadletter", text}}};
  expect(dl::sqs::attempts_before(message).count == 0);
  const dl::sqs::RedrivePolicy policy = dl::sqs::parse_redrive_policy(text);
  expect(dl::sqs::parse_redrive_policy(to_string(policy)) == policy);
}

/// Whatever a note says, its call can be taken up, and a copy says the same.
void notes(std::string_view text) {
  const std::string id{text.substr(0, 24)};
  dl::broker::Note note =
      dl::redis::arrival({id, std::string{text}, text.size() % 4 == 0}, {}, NOW).note;
  dl::Call call{
      {dl::Repeat::keyed}, dl::detail::default_decider<dl::RetryDecider<>>, note.progress};
  if (const dl::Step step = call.next(NOW); !step.park && !step.wait) {
    call.failed(dl::HttpError{429}, NOW);
  }
  note.progress = call.progress();
  const dl::Attempts& attempts = note.progress.attempts;
  const std::string copy = dl::broker::retry_note(note, dl::broker::MIN_NOTE_SIZE);
  const dl::Attempts read = dl::broker::read_note(copy).progress.attempts;
  expect(!copy.empty() && read.outcome_unknown == attempts.outcome_unknown);
  expect(read.key_first_used == attempts.key_first_used);
  const dl::Headers info{text};
  if (dl::detail::leading_number(info.find("server_time_usec").value_or("")) >= 1000) {
    expect(dl::redis::remembers_since(info, false) >= dl::TimePoint{});
  }
}

void calls(std::string_view text) {
  expect(!dl::idempotency_key(support::call_in(support::JsonObject{text})).empty());
}

void layouts(std::string_view text) try {
  support::JsonSplitter{}.read(text, 1, [](std::string_view object, std::size_t) {
    expect(object.starts_with('{') && object.ends_with('}'));
    support::ModelReader{{dl::Repeat::safe},
                         [](const dl::ToolCall& call, const auto&) { expect(!call.tool.empty()); }}
        .read(support::JsonObject{object});
  });
} catch (const std::runtime_error& error) {
  throw std::invalid_argument{error.what()};  // a refusal
}

/// The text is a target and a patch, on a line each, or else both at once.
void patches(std::string_view text) {
  const std::string_view target = dl::detail::trim(text.substr(0, text.find('\n')));
  const std::string_view patch = dl::detail::trim(text.substr(text.find('\n') + 1));
  if (!dl::detail::is_json_object(target) || !dl::detail::is_json_object(patch)) return;
  const std::string merged = dl::detail::merge_patch(target, patch);
  nlohmann::json expected = nlohmann::json::parse(target);
  expected.merge_patch(nlohmann::json::parse(patch));
  expect(nlohmann::json::parse(merged) == expected);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::map<std::string_view, void (*)(std::string_view)> targets{
      {"waits", waits},         {"responses", responses},
      {"canonical", canonical}, {"scrubbing", scrubbing},
      {"shapes", shapes},       {"redrive", redrive},
      {"calls", calls},         {"mcp", mcp},
      {"layouts", layouts},     {"patches", patches},
      {"notes", notes}};
  static const auto target =
      targets.at(std::getenv("FUZZ_TARGET"));  // NOLINT(concurrency-mt-unsafe)
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const std::invalid_argument&) {
    expect(target == redrive || target == calls ||
           target == layouts);  // only these may refuse their input
  }
  return 0;
}
