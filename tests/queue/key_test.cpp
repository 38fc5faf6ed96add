#include "tests/support/queue.hpp"

#include <random>

TEST_CASE("fixed vectors pin the idempotency key") {
  const auto key = [](std::string id, std::string arguments) {
    return dl::idempotency_key({std::move(id), "charge", std::move(arguments), dl::Repeat::keyed});
  };
  CHECK(key("call-17", R"({"amount":500})") ==
        "bb20c95c9a4edd8ad18012ee4856dc7cfc5a7352c12a3bfe6c341b5d28fc1c0f");
  CHECK(key("call-17", R"({ "to":"Zo\u00eb", "id":9007199254740993, "amount":5.0e2 })") ==
        "3feb5b250e9e2b9b5728f59fc60495b0a59c78cff2366fe0bab1ea17bf980eb1");
  CHECK(key("call-17", "{not json") ==
        "702374a8168e42f5a4dd3af1f7bcfb1b6825cfd40d8ea5293b1e63509b2df440");
  CHECK(key("a", "9007199254740993") != key("a", "9007199254740992"));
  CHECK(key("a", "{}\0x"s) != key("a", "{}"));
  CHECK(dl::idempotency_key({.task_id = "a",
                             .tool = "t",
                             .arguments = "{}",
                             .repeat = dl::Repeat::keyed,
                             .idempotency_key = "mine"}) == "mine");
}

TEST_CASE("canonical JSON") {
  const std::pair<std::string, std::string> table[] = {
      {R"( {"b":[1, {"z":null,"a":true}], "a":{}} )", R"({"a":{},"b":[1,{"a":true,"z":null}]})"},
      {R"({"b":1,"a":"x:","b":0})", R"({"a":"x:","b":1,"b":0})"},
      {R"({"\ufb33":1,"\ud83d\ude00":2,"\u00f6":3,"\r":4})",
       "{\"\\r\":4,\"\u00f6\":3,\"\U0001F600\":2,\"\ufb33\":1}"},
      {R"(["\/\u0041\u001f\u0000\b\"\\"])", R"(["/A\u001f\u0000\b\"\\"])"},
      {"[-0, 0.0, 1e5, 1E20, 1e21, 1.50, 1e-6, 1.25e-7, -12.5e1]",
       "[0,0,100000,100000000000000000000,1e+21,1.5,0.000001,1.25e-7,-125]"},
      {"[123456789012345678901234567891, 0.10000000000000000001]",
       "[1.23456789012345678901234567891e+29,0.10000000000000000001]"}};
  for (const auto& [text, canonical] : table) {
    CHECK(dl::detail::canonical_json(text).value() == canonical);
  }
  CHECK(dl::detail::canonical_json(std::string(256, '[') + std::string(256, ']')));
  CHECK_FALSE(dl::detail::canonical_json(std::string(257, '[') + std::string(257, ']')));
}

TEST_CASE("property: strings are read as the JSON library reads them, valid or not") {
  const std::string pieces[] = {"a",      "0123456789abcdef",
                                "\\\"",   "\\\\",
                                "\\n",    "\\u0041",
                                "\u00e9", "\\ud83d\\ude00",
                                "\x7F",   "\",\"",
                                "\\",     "\"",
                                "\n",     "\xFF"};
  std::mt19937 random{7};
  for (int i = 0; i < 5000; ++i) {
    std::string text = "[\"";
    const std::size_t choices = std::size(pieces) - (i % 4 == 0 ? 0 : 4);  // the last are invalid
    for (auto count = random() % 12; count > 0; --count) text += pieces[random() % choices];
    text += "\"]";
    CAPTURE(text);
    const nlohmann::json parsed = nlohmann::json::parse(text, nullptr, false);
    REQUIRE(dl::detail::is_json(text) == !parsed.is_discarded());
    REQUIRE(dl::detail::canonical_json(text).value_or("<discarded>") == parsed.dump());
  }
}

TEST_CASE("property: key order and spacing do not change the canonical form") {
  std::mt19937 random{6};
  const std::function<nlohmann::ordered_json(int)> tree = [&](int depth) -> nlohmann::ordered_json {
    if (depth == 0) {
      return random() % 2 == 0 ? nlohmann::ordered_json(random())
                               : nlohmann::ordered_json("{,:" + std::to_string(random()));
    }
    nlohmann::ordered_json object = nlohmann::ordered_json::object();
    for (auto members = random() % 5; members > 0; --members) {
      object[std::to_string(random() % 50)] = {tree(depth - 1), 1, 2};
    }
    return object;
  };
  for (int i = 0; i < 300; ++i) {
    const std::string shuffled = tree(3).dump(2);
    REQUIRE(dl::detail::canonical_json(shuffled) == nlohmann::json::parse(shuffled).dump());
  }
}
