#include <deadletter/decision/scrub.hpp>

#include "tests/support/catch.hpp"

#include <cstddef>
#include <random>
#include <utility>

TEST_CASE("credentials are masked, and JSON stays JSON") {
  const std::pair<std::string, std::string> table[] = {
      {"GET https://x/v1?key=abc123&q=cats", "GET https://x/v1?key=[redacted]&q=cats"},
      {"postgresql://ann:p@ss@db/x", "postgresql://ann:[redacted]@db/x"},
      {"Authorization: Basic YTpi\nAccept: x", "Authorization: [redacted]\nAccept: x"},
      {"X-Api-Key: abc", "X-Api-Key: [redacted]"},
      {"sent Bearer abc123xyz789 twice", "sent Bearer [redacted] twice"},
      {"Incorrect API key provided: 9f8e7d6c5b4a39281706",
       "Incorrect API key provided: [redacted]"},
      {"used sk-proj-abcdefghijkl here", "used [redacted] here"},
      {"https://x/bot123:AAbbCC/send", "https://x/bot123:[redacted]/send"},
      {R"({"password": "two \"words\"", "pin_token":1234, "user":"ann"})",
       R"({"password": "[redacted]", "pin_token":"[redacted]", "user":"ann"})"},
      {R"({"a":"{\"apiKey\":\"abc\",\"n\":1}"})", R"({"a":"{\"apiKey\":\"[redacted]\",\"n\":1}"})"},
      {R"({"text":"mine is\nghp_abcdefghijklmnop"})", R"({"text":"mine is\n[redacted]"})"},
      {R"({"text":"my password is hunter2, ok"})", R"({"text":"my password is [redacted], ok"})"},
      {R"({"credentials":{"user":"ann","pass":"x"},"n":1})",
       R"({"credentials":{"user":"[redacted]","pass":"[redacted]"},"n":1})"},
      {R"({"pem":"-----BEGIN RSA PRIVATE KEY-----\nMIIE\n"})", R"({"pem":"[redacted]"})"},
      {R"({"api_keys":["a","b"],"n":"c"})", R"({"api_keys":["[redacted]","[redacted]"],"n":"c"})"},
      {R"({"name":"X-Api-Key","value":"abc"})", R"({"name":"X-Api-Key","value":"[redacted]"})"},
      {R"x(sent [("x-api-key", "abc")])x", R"x(sent [("x-api-key", "[redacted]")])x"},
      {"next=%3Fapi_key%3Dabc", "next=%3Fapi_key%3D[redacted]"},
      {"postgres://app:pa/ss@db/x", "postgres://app:[redacted]@db/x"},
      {"mysql -uroot -ppw db", "mysql -uroot -p[redacted] db"},
      {"docker login -p pw; mkdir -p a", "docker login -p [redacted]; mkdir -p a"},
      {R"(["mysql -p",1])", R"(["mysql -p",1])"},
      {"redis-cli -a 'pw' ping", "redis-cli -a '[redacted]' ping"},
      {"https://discord.com/api/webhooks/12/abc", "https://discord.com/api/webhooks/12/[redacted]"},
      {"curl -u ann:pw --password pw", "curl -u [redacted] --password [redacted]"},
      {"https://hooks.slack.com/services/T0/B0/abc", "https://hooks.slack.com/services/[redacted]"},
      {R"({"pan":"4242424242424242","cvc":"123","id":4242424242424242})",
       R"({"pan":"[redacted]","cvc":"[redacted]","id":4242424242424242})"},
      {"{'client_secret': 'abc'}", "{'client_secret': '[redacted]'}"}};
  for (const auto& [text, masked] : table) {
    CHECK(dl::scrub(text) == masked);
    CHECK(dl::scrub(masked) == masked);
  }
}

TEST_CASE("ordinary text is left alone") {
  for (const char* text :
       {R"({"max_tokens":100,"key":"colour","token":null,"prompt":"Password:","n":1})",
        R"({"pwd:":{}})", "663333333338369", "Unexpected token: <", "Basic authentication failed",
        "task-1234567890123 risk-assessment", "https://x/a@b?monkey=1", "http://x:80/a@b",
        "The password is incorrect"}) {
    CHECK(dl::scrub(text) == text);
  }
}

namespace {

/// How languages and formats print a secret, which stands at the dollar sign.
constexpr std::string_view SECRET_FORMS[] = {R"x({:password=>"$", :n=>1})x",
                                             R"x(#<User secret: "$">)x",
                                             "[db_pass] => $",
                                             "[\"token\"]=>\n  string(6) \"$\"",
                                             R"x(s:8:"password";s:6:"$";)x",
                                             "Login(user='bo', password=SecretStr('$'))",
                                             "[(b'authorization', b'$')]",
                                             "map[password:$ user:bo]",
                                             "{User:bo Token:$ Port:1}",
                                             "map[Authorization:[$] Accept:[x]]",
                                             R"x(Header{"X-Api-Key":[]string{"$"}})x",
                                             "Login{secret=$, user=bo}",
                                             R"x(Login { password: Some("$") })x",
                                             "password: $",
                                             "password: |\n  $\nuser: bo",
                                             "- name: DB_PASSWORD\n  value: $",
                                             R"x(password = """$""")x",
                                             "export STRIPE_KEY=$",
                                             R"x(<a:Password Type="text">$</a:Password>)x",
                                             "<secret><![CDATA[$]]></secret>",
                                             R"x(<add key="ApiKey" value="$"/>)x",
                                             R"x(<input name="password" type="text" value="$">)x",
                                             "<key>password</key><string>$</string>",
                                             "user[password]=$&user[name]=bo",
                                             "Server=x;Pwd={$};Uid=bo",
                                             "Server=x;Password=$;Uid=bo",
                                             "run --api-key $ --verbose",
                                             R"x(["--token", "$"])x",
                                             "curl --user bo:$ x",
                                             "bo:$@tcp(db:3306)/x",
                                             "Cookie: $\nAccept: x",
                                             "name=\"password\"\r\n\r\n$\r\n--edge",
                                             "the API key `$` was refused",
                                             "redis://:$@host:1/0"};

std::string filled(std::string_view form, std::string_view secret) {
  return std::string{form}.replace(form.find('$'), 1, secret);
}

constexpr std::size_t ENCODINGS = 5;

/// The text as a JSON string's inside in two styles, percent-encoded, or as HTML in two styles.
std::string encoded(std::string_view text, std::size_t encoding) {
  std::string out;
  for (const char c : text) {
    const int code = static_cast<unsigned char>(c);
    const bool is_markup = contains("\"'<>&", {&c, 1});
    if (encoding == 0 && (c == '"' || c == '\\')) {
      out += {'\\', c};
    } else if (encoding < 2 && (code < 32 || c == '\\' || (encoding == 1 && is_markup))) {
      out += fmt::format("\\u{:04x}", code);
    } else if (encoding == 2 && !dl::detail::is_name_char(c)) {
      out += fmt::format("%{:02X}", code);
    } else if (encoding == 3 && (c == '"' || c == '&')) {
      out += c == '"' ? "&quot;" : "&amp;";
    } else if (encoding == 4 && is_markup) {
      out += fmt::format("&#{};", code);
    } else {
      out += c;
    }
  }
  return out;
}

}  // namespace

TEST_CASE("only the value goes, however it is printed and encoded") {
  for (const std::string_view form : SECRET_FORMS) {
    for (const char* secret : {"Wv5mPq2r", "opensesame"}) {
      const std::string text = filled(form, secret);
      CHECK(dl::scrub(text) == filled(form, dl::detail::redacted));
      for (std::size_t encoding = 0; encoding < ENCODINGS; ++encoding) {
        const std::string masked = dl::scrub(encoded(text, encoding));
        CAPTURE(masked);
        CHECK_FALSE(contains(masked, secret));
      }
    }
  }
}

TEST_CASE("a value goes whole") {
  const std::pair<const char*, const char*> table[] = {{"password=$&n=1", "a%26b%20c"},
                                                       {"password=$ n=1", "a;b(c)d"},
                                                       {"password: $\nn: 1", "blue kettle song"},
                                                       {R"({"password":"$"})", "this is my dog"},
                                                       {"{'password': '$'}", "a\"b"},
                                                       {"Cookie: $\nx", "a=\"b\"; c=d"},
                                                       {"token: $", "Bearer abc"},
                                                       {"paid with $.", "5555-5555-5555-4444"},
                                                       {"$ 123", "3782 822463 10005"},
                                                       {"got $", "30569309025904"},
                                                       {"got $", "2221000000000009"},
                                                       {"card $", "6205500000000000004"}};
  for (const auto& [form, secret] : table) {
    CHECK(dl::scrub(filled(form, secret)) == filled(form, dl::detail::redacted));
  }
}

TEST_CASE("messages, cursors, counts and ids are left alone") {
  for (const char* text :
       {"password: should have a digit",
        "token: expired",
        "api_key: required",
        "password=null",
        R"({"password":["is too short","can't be blank"],"token":"has expired"})",
        R"({"password":["This field is required."]})",
        R"({"required":["password","email"]})",
        "invalid_token: The access token ran out",
        "weak_password: Choose another one",
        "ExpiredToken: Session ended",
        R"(HTTP 400: {"prompt":"Password:","n":1})",
        R"({"NextToken":"Ab12Cd34Ef56Gh78","cursor":"eyJpZCI6MTIzNDU2fQ"})",
        "?pageToken=Ab12Cd34",
        "prompt_tokens=12 token_count: 7",
        "bad token (request id: 7f3a9c1e5b2d4f60a8)",
        "token expired at 1780315200000006",
        "order_id=4000000000000002",
        "took 0.4000000000000002",
        "at 20260601120004",
        "send <token> first",
        R"(Bearer realm="api")",
        "--password is required",
        "Unexpected token '<'",
        "password authentication failed",
        "Token::parse failed",
        R"({"sort -u ":[1],"--user":"bo"})",
        "get token: connection refused"}) {
    CHECK(dl::scrub(text) == text);
  }
}

TEST_CASE("no part of a secret survives a cut") {
  std::mt19937 random{7};
  for (int round = 0; round < 2000; ++round) {
    std::string secret;
    while (secret.size() < 24) secret += "JQZ"[random() % 3];
    std::string text = filled(SECRET_FORMS[random() % std::size(SECRET_FORMS)], secret);
    for (auto layers = random() % 4; layers > 0; --layers) {
      text = encoded(text, random() % ENCODINGS);
    }
    CAPTURE(text);
    // A long first secret shrinks to a mask, which brings the edges of the window into the output.
    const std::size_t size = 300;
    const std::size_t edge =
        size + (round % 8 < 2 ? 2 + random() % 2 * 2 : 0) * dl::detail::scrub_reach;
    const std::size_t start = edge - text.find(secret) % 200 - random() % 40;
    std::string all = edge > size ? "pwd=" + std::string(start - 5, 'x') : std::string(start, '.');
    all.append("\n").append(text).append("\n").append(round % 2 == 0 ? 20'000 : 0, '.');
    const std::string cut = dl::detail::scrubbed_clip(all, size);
    REQUIRE(cut.size() <= size);
    REQUIRE(cut.find_first_of("JQZ") == std::string::npos);
  }
}

TEST_CASE("a cut comes after scrubbing, and between characters") {
  CHECK(dl::detail::scrubbed_clip("pwd=a-very-long-password ok", 17) == "pwd=[redacted] ok");
  CHECK(dl::detail::scrubbed_clip("a\xC3\xA9", 2) == "a");
  CHECK(dl::detail::scrubbed_clip("abc", std::string::npos) == "abc");
  CHECK(dl::detail::scrubbed_clip("pwd=" + std::string(1 << 20, 'x'), 99) == "pwd=[redacted]");
}
