// The example programs, each timed as a whole process.

#include "examples/support/loopback_server.hpp"
#include "tests/benchmarks/scratch.hpp"

#include <sstream>

namespace {

using namespace std::chrono_literals;

void must_succeed(const Finished& done) {
  if (done.status != 0) throw std::runtime_error{done.err};
}

double milliseconds_of(std::invocable auto work) {
  const dl::SteadyTime start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}
      .count();
}

void time_program(benchmark::State& state, const std::vector<std::string>& command) {
  for ([[maybe_unused]] auto _ : state) must_succeed(run(command));
}

void decide_lines(benchmark::State& state) {
  const TempDir folder;
  std::string lines;
  for (long i = 0; i < state.range(); ++i) {
    const auto& [status, body] =
        ERROR_RESPONSES[static_cast<std::size_t>(i) % ERROR_RESPONSES.size()];
    lines += nlohmann::json{{"id", i},
                            {"error",
                             {{"status", status},
                              {"headers", {{"content-type", "application/json"}}},
                              {"body", body}}}}
                 .dump() +
             "\n";
  }
  write_file(folder / "in", lines);
  time_program(state, {"decide", folder / "in"});
  state.SetItemsProcessed(state.range());
}
BENCHMARK(decide_lines)->Apply(once)->Arg(200)->Arg(200'000);

void simulate_hours(benchmark::State& state) {
  time_program(state, {"simulate", "--outage", fmt::format("{}h", state.range())});
}
BENCHMARK(simulate_hours)->Apply(once)->Arg(1)->Arg(10);

void dlq_enqueue(benchmark::State& state) {
  Scratch scratch;
  std::string lines;
  for (const dl::ToolCall& call :
       scratch.calls(state.range(0), static_cast<std::size_t>(state.range(1)))) {
    lines += fmt::format(
        R"({{"task_id":"{}","tool":"t","repeat":"keyed","arguments":{},"messages":["{}"]}})"
        "\n",
        call.task_id, call.arguments, call.messages);
  }
  write_file(scratch.folder / "in", lines);
  time_program(state, {"dlq", "--db", scratch.where, "enqueue", scratch.folder / "in"});
  state.SetItemsProcessed(scratch.made);
}
BENCHMARK(dlq_enqueue)
    ->Apply(once)
    ->ArgNames({"calls", "messages"})
    ->Args({10'000, 0})
    ->Args({100'000, 0})
    ->Args({1000, 200'000});

/// Each command's milliseconds, as a counter.
void dlq_on_letters(benchmark::State& state) {
  Scratch scratch;
  scratch.fill(state.range());
  scratch.drain(false);
  const std::pair<const char*, std::vector<std::string>> commands[] = {
      {"list_page", {"list", "--limit", "100"}},
      {"list_no_match", {"list", "--tool", "other"}},
      {"list_all", {"list", "--json"}},
      {"show", {"show", "call-500"}},
      {"poison", {"poison"}},
      {"stats", {"stats"}},
      {"replay_all", {"replay", "--tool", "tool0"}}};
  for ([[maybe_unused]] auto _ : state) {
    for (auto [name, words] : commands) {
      words.insert(words.begin(), {"dlq", "--db", scratch.where});
      state.counters[name] = milliseconds_of([&, &given = words] { must_succeed(run(given)); });
    }
  }
}
BENCHMARK(dlq_on_letters)->Apply(once)->Arg(1000)->Arg(1'000'000);

double peak_megabytes(const Process& process) {
  const std::string status = read_file(fmt::format("/proc/{}/status", process.id()));
  const std::size_t at = status.find("VmHWM:");  // which a process that has ended lacks
  return at == std::string::npos ? 0 : std::stod(status.substr(at + 6)) / 1024;
}

double cpu_seconds(const Process& process) {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(process.id(), &clock);
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

/// Five seconds of steady running, after two to warm up.
void tool_worker(benchmark::State& state) {
  Scratch scratch;
  scratch.fill(state.range(0));
  std::atomic<long> requests = 0;
  const support::LoopbackServer server{
      [&](const httplib::Request&, httplib::Response&) {
        std::this_thread::sleep_for(dl::Milliseconds{state.range(2)});
        ++requests;
      },
      64};
  const Process worker{{"tool_worker", "--db", scratch.where, "--url", server.url(), "--threads",
                        std::to_string(state.range(1))}};
  std::this_thread::sleep_for(2s);
  requests = 0;
  const double cpu_before = cpu_seconds(worker);
  for ([[maybe_unused]] auto _ : state) std::this_thread::sleep_for(5s);
  state.SetItemsProcessed(requests);
  state.counters["cpu_percent"] = (cpu_seconds(worker) - cpu_before) / 5 * 100;
  state.counters["peak_MB"] = peak_megabytes(worker);
}
BENCHMARK(tool_worker)
    ->Apply(once)
    ->ArgNames({"calls", "threads", "tool_ms"})
    ->Args({0, 4, 0})
    ->Args({10'000, 64, 100})
    ->Args({1'000'000, 4, 0});

/// From an enqueue to its result, with an idle worker in another process.
void round_trip(benchmark::State& state) {
  Scratch scratch;
  const support::LoopbackServer server{[](const httplib::Request&, httplib::Response&) {}};
  const Process worker{{"tool_worker", "--db", scratch.where, "--url", server.url()}};
  std::this_thread::sleep_for(1s);
  std::vector<double> times;
  for ([[maybe_unused]] auto _ : state) {
    for (const dl::ToolCall& call : scratch.calls(200)) {
      std::this_thread::sleep_for(20ms + times.size() * 137us % 20ms);
      times.push_back(milliseconds_of(
          [&] { scratch.queue.enqueue(call), (void)scratch.queue.wait(call.task_id, 1min); }));
    }
  }
  std::ranges::sort(times);
  state.counters["median_ms"] = times[times.size() / 2];
  state.counters["p99_ms"] = times[times.size() * 99 / 100];
}
BENCHMARK(round_trip)->Apply(once);

/// Each command's seconds and memory, and the longest that another tool's call took meanwhile.
void dlq_in_bulk(benchmark::State& state) {
  Scratch scratch;
  scratch.queue.pause("tool0");
  scratch.fill(state.range());
  const support::LoopbackServer server{[](const httplib::Request&, httplib::Response&) {}};
  const Process worker{{"tool_worker", "--db", scratch.where, "--url", server.url()}};
  const std::pair<std::string, std::vector<std::string>> commands[] = {
      {"list", {"list", "--state", "queued", "--json"}},
      {"metrics", {"stats", "--prometheus"}},
      {"cancel", {"cancel", "--tool", "tool0"}},
      {"patch", {"replay", "--tool", "tool0", "--patch", R"({"call":null})"}},
      {"cancel", {"cancel", "--tool", "tool0"}},
      {"discard", {"discard", "--tool", "tool0"}}};
  double& slowest = state.counters["slowest_call_ms"];
  double& peak = state.counters["peak_MB"];
  for ([[maybe_unused]] auto _ : state) {
    for (auto [name, words] : commands) {
      words.insert(words.begin(), {"dlq", "--db", scratch.where});
      Process command{words};
      state.counters[name + "_s"] =
          milliseconds_of([&] {
            for (; !command.has_ended(); std::this_thread::sleep_for(50ms)) {
              peak = std::max(peak, peak_megabytes(command));
              const dl::ToolCall call{std::to_string(++scratch.made), "other", "{}",
                                      dl::Repeat::unsafe};
              slowest = std::max(slowest, milliseconds_of([&] {
                                   scratch.queue.enqueue(call),
                                       (void)scratch.queue.wait(call.task_id, 1min);
                                 }));
            }
          }) /
          1000;
      must_succeed(command.wait());
    }
  }
}
BENCHMARK(dlq_in_bulk)->Apply(once)->Arg(100'000)->Arg(1'000'000);

}  // namespace
