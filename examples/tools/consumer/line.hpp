#pragma once

#include <deadletter/deadletter.hpp>

#include <algorithm>
#include <chrono>
#include <optional>

namespace consumer {

/// Tells the calls that one gate turns away when to come back. If all came back together, the gate
/// would take one and then stand idle. So each gets a turn in a short line, and those that find the
/// line full stay away until it has emptied.
///
/// `pace` is the gate's, in calls a second. `promised` is when the call was told to come back, or
/// the epoch if it is new.
class Line {
 public:
  using Milliseconds = deadletter::Milliseconds;
  using TimePoint = deadletter::TimePoint;

  /// How long to keep a call in hand in case the gate opens. That holds up other tools' calls, so
  /// it must cost less than a copy would, unless a punctual delivery shows that none are waiting.
  static Milliseconds patience(std::optional<double> pace, TimePoint promised, TimePoint now) {
    const bool punctual = std::chrono::abs(now - promised) <= std::chrono::seconds{2};
    return pace >= (punctual ? 1 : 50) ? std::chrono::ceil<Milliseconds>(interval(*pace) * 5 / 4)
                                       : Milliseconds{};
  }

  /// How long the call is to stay away, given the gate's own `wait`.
  Milliseconds delay(Milliseconds wait, std::optional<double> pace, TimePoint promised,
                     TimePoint now) {
    const TimePoint opens = now + wait;
    const bool has_turn = promised > now && promised <= opens + LENGTH;  // it was delivered early
    const TimePoint turn = has_turn ? promised : std::max(end_, opens);
    if (turn > opens + LENGTH) return wait + LENGTH * SURPLUS;
    if (!has_turn) end_ = turn + interval(pace.value_or(2) * SURPLUS);
    return std::chrono::ceil<Milliseconds>(turn - now);
  }

 private:
  static constexpr Milliseconds LENGTH = std::chrono::seconds{10};
  /// How many turns are given for each call that the gate is expected to take. The spare ones
  /// let it find out that its limit has risen, or that its tool is back.
  static constexpr int SURPLUS = 3;

  static TimePoint::duration interval(double pace) {
    return std::chrono::duration_cast<TimePoint::duration>(
        std::chrono::duration<double>{std::min(1 / pace, 60.0)});
  }

  TimePoint end_;
};

}  // namespace consumer
