#pragma once

// Why no `unsafe` call runs twice, although a crash can leave both a message and its copy: only a
// message's first delivery is free of doubt, and that delivery makes at most one copy. Every later
// delivery is in doubt, and so is any copy made from it.

#include <deadletter/broker/note.hpp>

#include <optional>
#include <utility>

namespace deadletter::broker {

/// A call that is in hand when this many consumers in a row are lost is parked as `crashed`.
inline constexpr int MAX_CRASHES = 3;

/// What is known about a call when its message is delivered.
struct Arrival {
  Note note{};
  /// An earlier delivery was never acknowledged. The note already allows for that.
  bool redelivered = false;
  /// A later delivery of this message could tell how long ago this one may have been.
  bool dated = true;
  /// If not, the message cannot wait without using up a delivery, so give its call no gate.
  bool has_room_for_note = true;

  [[nodiscard]] bool kills_consumers() const noexcept { return note.crashes >= MAX_CRASHES; }

  /// Whether to put a copy back in place of sending the call, so that another crash cannot lose
  /// what is known now: the count of crashes, or the earliest time at which a key was used.
  [[nodiscard]] bool must_copy_first(Repeat repeat) const noexcept {
    return redelivered ? repeat != Repeat::unsafe : !dated && repeat == Repeat::keyed;
  }
};

/// For any broker. `stored` is a time before which the message cannot have been delivered, if the
/// broker gives one.
[[nodiscard]] inline Arrival arrival(Note note, bool redelivered, std::optional<TimePoint> stored,
                                     TimePoint now) {
  const bool dated = stored || note.progress.due;
  if (redelivered) {
    ++note.crashes;
    // An undated key has not been used yet, because of `must_copy_first`.
    note.doubt("it was delivered and never acknowledged: a consumer died, stalled or was cut off",
               stored.value_or(now), now);
  }
  return {std::move(note), redelivered, dated};
}

}  // namespace deadletter::broker
