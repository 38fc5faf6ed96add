// Alerts, metrics and the files in docs/service.md, against the real programs that read them.

#include "tests/examples/shell.hpp"

#include <atomic>

namespace {

std::string program(const std::string& name) {
  const char* folder =
      std::getenv("MONITORING_BIN");  // NOLINT(concurrency-mt-unsafe): nothing sets any
  if (folder == nullptr) throw std::runtime_error{"run these tests through with-programs"};
  return folder + ("/" + name);
}

/// The first block of a language in docs/service.md.
std::string documented(const std::string& language) {
  const std::string page = read_file(SOURCE_DIR "/docs/service.md");
  const std::size_t start = page.find('\n', page.find("```" + language)) + 1;
  return page.substr(start, page.find("```", start) - start);
}

struct Alertmanager {
  explicit Alertmanager(const TempDir& folder) {
    write_file(folder / "am.yml", "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n");
    process.emplace(
        std::vector{program("prometheus-alertmanager"), "--config.file=" + folder / "am.yml",
                    "--storage.path=" + folder / "data", "--cluster.listen-address="s,
                    "--web.listen-address=" + url.substr(std::string_view{"http://"}.size())});
    REQUIRE(
        eventually([&] { return httplib::Client{url}.Get("/-/ready") || process->has_ended(); }));
    if (process->has_ended()) FAIL(process->wait().err);
  }

  /// The active alerts with this name.
  [[nodiscard]] json active(const std::string& name) const {
    return json::parse(httplib::Client{url}.Get("/api/v2/alerts?filter=alertname%3D" + name)->body);
  }

  std::string url = support::LoopbackServer{[](const auto&, auto&) {}}.url();  // a free port
  std::optional<Process> process;
};

}  // namespace

TEST_CASE_METHOD(Shell, "Alertmanager makes one alert of a shape, and ends a hold's when it ends") {
  const Alertmanager manager{folder};
  std::atomic<bool> down = true;
  const Service service{[&](const httplib::Request& request, httplib::Response& response) {
    response.status = request.path != "/down" ? 404 : down ? 529 : 200;
    if (response.status != 200) response.set_content("no \xFF\"{{ such }}\"\n", "text/plain");
  }};
  std::string lines = line_for("odd", "caf\u00e9 \"\n") + line_for("unwanted", "down");
  for (int n = 0; n < 100; ++n) {
    lines += line_for(fmt::format("g{}", n), "gone") + line_for(fmt::format("d{}", n), "down");
  }
  enqueue(lines);
  REQUIRE(dlq({"cancel", "unwanted"}).status == 0);
  Process running{{"tool_worker", "--db", db, "--url", service.server.url(), "--alert-url",
                   manager.url, "--alert-format", "alertmanager", "--until-idle"}};
  REQUIRE(eventually([&] { return manager.active("ToolOutage").size() == 1; }));

  down = false;
  CHECK_FALSE(contains(running.wait().err, "an alert was"));
  CHECK(stats()["alerts"] == 0);
  CHECK(eventually([&] { return manager.active("ToolOutage").empty(); }));
  CHECK(manager.active("CallsCancelled").size() == 1);
  const json letters = manager.active("DeadLetter");
  CHECK(letters.size() == 2);
  CHECK(contains(letters.dump(), "100 of shape"));
}

TEST_CASE_METHOD(Shell, "promtool takes the metrics, and the documented rules use only those") {
  enqueue(line_for("a", "odd \"\\\n\u00e9\u200b") + line_for("b", "t"));
  REQUIRE((dlq({"pause", "t"}).status == 0 && dlq({"cancel", "b"}).status == 0));
  const std::string metrics = dlq({"stats", "--prometheus"}).out;
  CHECK(run({program("promtool"), "check", "metrics"}, metrics).status == 0);
  CHECK(contains(metrics, R"(deadletter_tool_calls{tool="t",state="dead"} 1)"));

  const std::string rules = documented("yaml");
  write_file(folder / "rules.yml", rules);
  CHECK(contains(run({program("promtool"), "check", "rules", folder / "rules.yml"}).out,
                 "SUCCESS: 6 rules"));
  for (std::size_t at = rules.find("deadletter_"); at != std::string::npos;
       at = rules.find("deadletter_", at + 1)) {
    CHECK(contains(metrics,
                   "# TYPE " + rules.substr(at, rules.find_first_of("{ )", at) - at) + " gauge"));
  }
}

TEST_CASE_METHOD(Shell, "the programs install, and the documented config file starts a worker") {
  REQUIRE(run({CMAKE_PROGRAM, "--install", BIN_DIR + "/../examples"s, "--prefix", folder / "usr"})
              .status == 0);
  write_file(folder / "key", "a-made-up-key");
  std::string config = documented("toml");
  for (const std::string path : {"/etc/deadletter/tools.key", "/etc/deadletter/mail.key"}) {
    config.replace(config.find(path), path.size(), folder / "key");
  }
  write_file(folder / "worker.toml", config);
  // The store is empty, so it calls none of the file's hosts.
  const Finished done = run({folder / "usr/bin/tool_worker", "--config", folder / "worker.toml",
                             "--db", db, "--alert-url", "", "--until-idle"});
  CHECK((done.status == 0 && contains(done.err, "0 queued")));
  CHECK(run({folder / "usr/bin/dlq", "--version"}).status == 0);
}
