#include "tests/support/queue.hpp"

TEST_CASE("a shape ignores ids and numbers, and nothing else") {
  const auto shape = [](std::string_view error, std::string_view tool = "t") {
    return dl::detail::shape_of(tool, cls::transient, error);
  };
  const std::string base = shape("HTTP 500: no order 17 for 'ann' cus_AbCd (req-7f3a, a@x.com)");
  CHECK(shape("HTTP 500: no order 90210 for 'bo' cus_xYz (3b2f-aa01, bo@y.com)") == base);
  CHECK(shape("HTTP 500: no refund 17 for 'ann' cus_AbCd (req-7f3a, a@x.com)") != base);
  CHECK(shape("HTTP 500") != shape("HTTP 503"));
  CHECK(shape("HTTP 500") != shape("HTTP 500", "other"));
}
