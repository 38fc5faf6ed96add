#include "tests/support/queue.hpp"

#include <random>

namespace {

nlohmann::json any_json(std::mt19937& random, int depth) {
  const std::array texts{"a", "b", "\"}", "\\", ":,{[", "\u00e9"};
  const auto text = [&] { return texts.at(random() % texts.size()); };
  const auto kind = random() % (depth == 0 ? 3 : 7);
  if (kind < 3) return std::array<nlohmann::json, 3>{nullptr, text(), random()}.at(kind);
  nlohmann::json json = kind == 3 ? nlohmann::json::array() : nlohmann::json::object();
  for (auto size = random() % 5; size > 0; --size) {
    (kind == 3 ? json[json.size()] : json[text()]) = any_json(random, depth - 1);
  }
  return json;
}

}  // namespace

TEST_CASE("a merge patch agrees with nlohmann's") {
  std::mt19937 random{1};
  for (int i = 0; i < 3000; ++i) {
    nlohmann::json target = any_json(random, 3);
    const nlohmann::json patch = any_json(random, 3);
    const std::string merged =
        dl::detail::merge_patch(target.dump(i % 3 - 1), patch.dump(-1, ' ', true));
    target.merge_patch(patch);
    REQUIRE(nlohmann::json::parse(merged) == target);
  }
}

TEST_CASE("a merge patch keeps the digits and the order of all that it leaves") {
  CHECK(
      dl::detail::merge_patch(
          R"({"z":1.10,"n":{"id":123456789012345678901234567890,"x":1},"a":1,"a":2})",
          R"({"n":{"x":null,"y":98765432109876543210},"\u0061":3})") ==
      R"({"z":1.10,"n":{"id":123456789012345678901234567890,"y":98765432109876543210},"a":3,"a":3})");
}
