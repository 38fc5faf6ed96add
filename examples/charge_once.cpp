// The whole story on loopback. A payment server commits a charge and drops the reply, one call is
// poison, and good calls keep flowing. The letter is alerted, fixed and replayed, and every card is
// charged exactly once.

#include <deadletter/store/sqlite.hpp>

#include "examples/support/http_client.hpp"
#include "examples/support/loopback_server.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <string>

namespace dl = deadletter;

namespace {

/// Honours idempotency keys, knows only euros, and loses its first reply to Ada.
struct Payments {
  std::mutex mutex;
  std::set<std::string> keys;
  std::map<std::string, int> charges;

  void serve(const httplib::Request& request, httplib::Response& response) {
    const std::lock_guard lock{mutex};
    const nlohmann::json charge = nlohmann::json::parse(request.body);
    const std::string card = charge.at("card");
    if (charge.at("currency") != "eur") {
      fmt::print("  server: refuses {}'s charge\n", card);
      response.status = 400;
      return response.set_content(
          R"({"error":{"code":"invalid_currency","message":"Use an ISO code"}})",
          "application/json");
    }
    if (!keys.insert(request.get_header_value("Idempotency-Key")).second) {
      fmt::print("  server: knows this key, and does not charge {} again\n", card);
    } else if (++charges[card]; card == "Ada") {
      fmt::print("  server: charges Ada, and the reply is lost\n");
      return support::drop_reply(response);
    } else {
      fmt::print("  server: charges {}\n", card);
    }
    response.set_content(R"({"paid":true})", "application/json");
  }
};

dl::ToolCall charge(const std::string& card, const std::string& currency) {
  return {.task_id = "pay-" + card,
          .tool = "charge",
          .arguments = nlohmann::json{{"card", card}, {"currency", currency}}.dump(),
          .repeat = dl::Repeat::keyed,
          .messages = R"([{"role":"user","content":"Please pay my bill"}])"};
}

}  // namespace

int main() {
  Payments payments;
  const support::LoopbackServer server{
      [&](const auto& request, auto& response) { payments.serve(request, response); }};
  support::HttpClient client{server.url()};

  dl::SqliteStore store{":memory:"};  // give it a file's path, and it survives a crash
  const dl::Queue queue{store};
  const dl::Inbox inbox{store};
  dl::Worker worker{store, [&](const dl::Delivery& call) {
                      return client.post({call.tool, call.arguments, call.idempotency_key});
                    }};

  fmt::print("Four charges are queued\n");
  for (const dl::ToolCall& call :
       {charge("Ada", "eur"), charge("Bo", "euros"), charge("Cy", "eur"), charge("Di", "eur")}) {
    queue.enqueue(call);
  }
  worker.run_until_idle();

  inbox.deliver_alerts([&](const dl::Alert& alert) {
    const dl::ToolCall call = inbox.show(alert.task_id).value().call;
    fmt::print("Alert: {} is parked ({}): {}\n  arguments: {}\n  messages:  {}\n", alert.task_id,
               alert.reason, alert.error, call.arguments, call.messages);
    return true;
  });

  fmt::print("A person fixes the currency, and replays it\n");
  if (!inbox.replay("pay-Bo", {.arguments = charge("Bo", "eur").arguments})) return 1;
  worker.run_until_idle();

  const std::lock_guard lock{payments.mutex};
  for (const auto& [card, times] : payments.charges) {
    fmt::print("{} was charged {} time{}\n", card, times, times == 1 ? "" : "s");
  }
  return std::ranges::count(payments.charges, 1, [](const auto& entry) { return entry.second; }) ==
                 4
             ? 0
             : 1;
}
