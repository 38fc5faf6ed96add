#include "tests/simulation/setups.hpp"

#include <set>

namespace {

struct Limit {
  const char* name;
  std::size_t calls;
  /// The least time in which a client could send them all.
  Time ideal;
  /// Nothing if the request is taken, or else how long until one would be.
  std::function<std::optional<Time>(Time now, Time latency)> refuses;
};

Limit bucket(const char* name, double rate, double burst, std::size_t calls) {
  const auto time_for = [rate](double tokens) {
    return Time{static_cast<long>(tokens / rate * 1000) + 1};
  };
  return {name, calls, time_for(static_cast<double>(calls) - burst),
          [time_for, tokens = simulate::TokenBucket{rate, burst}](Time now, Time) mutable {
            return tokens.take(now) ? std::nullopt : std::optional{time_for(1 - tokens.tokens)};
          }};
}

Limit windows(const char* name, long size, long count) {
  return {name, static_cast<std::size_t>(size * count), 1min * (count - 1),
          [size, window = 0L, used = 0L](Time now, Time) mutable {
            if (std::exchange(window, now / 1min) != now / 1min) used = 0;
            return ++used <= size ? std::nullopt : std::optional<Time>{1min - now % 1min};
          }};
}

Limit concurrency(std::size_t cap) {
  return {
      "a cap on concurrency", 6000, 50ms * 6000 / static_cast<long>(cap),
      [cap, ends = std::multiset<Time>{}](Time now, Time latency) mutable -> std::optional<Time> {
        ends.erase(ends.begin(), ends.upper_bound(now));
        if (ends.size() == cap) return *ends.begin() - now;
        return ends.insert(now + latency), std::nullopt;
      }};
}

}  // namespace

TEST_CASE("a rate limit costs no call, no alert, few requests and little time") {
  const std::size_t workers = GENERATE(1U, 8U);
  const bool retry_after = GENERATE(false, true);
  for (const Limit& limit :
       {bucket("50 a second", 50, 10, 3000), bucket("10 a second", 10, 10, 1200),
        bucket("one in 6 s", 1.0 / 6, 10, 1500), windows("60 a minute", 60, 25),
        windows("600 a minute", 600, 10), concurrency(8)}) {
    long rejected = 0;
    const simulate::Outcome outcome =
        simulate::run({.calls = std::vector<Call>(limit.calls),
                       .service = [&, refuses = limit.refuses, random = std::minstd_rand{}](
                                      const Call&, Time now) mutable -> Reply {
                         const Time latency{25 + random() % 51};
                         const std::optional<Time> wait = refuses(now, latency);
                         if (!wait) return {.latency = latency};
                         rejected += now > 100ms ? 1 : 0;  // after the first burst
                         dl::HttpError error{429};
                         if (retry_after) {
                           error.wait = std::chrono::ceil<std::chrono::seconds>(*wait);
                         }
                         return {error, 5ms};
                       },
                       .seed = any_seed(),
                       .workers = workers});
    const double share = 100.0 * static_cast<double>(rejected) / static_cast<double>(limit.calls);
    const long time = longest_wait(outcome) / (limit.ideal / 100);
    INFO(fmt::format("{}, {} workers, Retry-After {}: {:.1f}% rejected, {}% of the ideal time",
                     limit.name, workers, retry_after, share, time));
    CHECK((outcome.alerts.empty() && share <= (workers == 1 ? 5 : 10) &&
           time <= (workers == 1 ? 115 : 170)));
  }
}

TEST_CASE("a limit that doubles or halves is followed within a minute, or 50 calls") {
  const double rate = GENERATE(50.0, 1.0 / 6);
  const double factor = GENERATE(2.0, 0.5);
  const auto time_for = [&](double calls) {
    return Time{static_cast<long>(calls / rate / factor * 1000)};
  };
  const Time change{static_cast<long>(std::max(20.0, GENERATE(100, 110, 120) / rate) * 1000)};
  const Time from = change + std::max<Time>(1min, time_for(50));
  const Time span = std::max<Time>(10s, time_for(100));
  simulate::TokenBucket tokens{rate, 10};
  double taken = 0;
  double rejected = 0;
  simulate::run({.calls = std::vector<Call>(rate > 1 ? 9000 : 400),
                 .service =
                     [&](const Call&, Time now) {
                       if (now >= change) tokens.rate = rate * factor;
                       const bool fits = tokens.take(now);
                       if (now >= from) ++(fits ? taken : rejected);
                       return fits ? Reply{} : Reply{dl::HttpError{429}, 5ms};
                     },
                 .limit = from + span});
  CHECK(taken >= 0.9 * rate * factor * std::chrono::duration<double>{span}.count());
  CHECK(rejected <= 0.06 * taken);
}

TEST_CASE("one tenant's hour-long waits do not slow the rest") {
  simulate::Setup setup =
      by_default({.every = 20ms, .outage = 0s, .after = 1min, .poison_one_in = 3}, {1});
  setup.service = [](const Call& call, Time now) {
    return call.poison && now < 1h ? Reply{dl::HttpError{.status = 429, .wait = 1h}} : Reply{};
  };
  CHECK(longest_wait(simulate::run(setup)) == 100ms);
}
