#pragma once

#include "examples/tools/support/note.hpp"

#include <pthread.h>

#include <csignal>

#include <cstdlib>
#include <stop_token>
#include <thread>
#include <utility>

namespace support {

/// The first SIGINT or SIGTERM becomes a stop request, and a second ends the process. A
/// terminal or a pipe that closes (SIGHUP, SIGPIPE) is no reason to drop the work in hand.
/// Make it before any other thread, so that they all leave these signals to it.
class StopOnSignal {
 public:
  explicit StopOnSignal(Note note = to_stderr) : note_(std::move(note)) {
    sigemptyset(&signals_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGUSR2}) {
      sigaddset(&signals_, number);
    }
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    listener_ = std::jthread{[this](const std::stop_token& done) {
      for (int number = 0; sigwait(&signals_, &number) == 0 && !done.stop_requested();) {
        if (number != SIGINT && number != SIGTERM) continue;
        if (!stop_.request_stop()) std::_Exit(128 + number);
        note_("Stopping once the work in hand is recorded. Signal again to stop now.");
      }
    }};
  }
  StopOnSignal(const StopOnSignal&) = delete;
  StopOnSignal& operator=(const StopOnSignal&) = delete;
  ~StopOnSignal() {
    listener_.request_stop();
    pthread_kill(listener_.native_handle(), SIGUSR2);
  }

  [[nodiscard]] std::stop_token token() const { return stop_.get_token(); }

 private:
  Note note_;
  sigset_t signals_{};
  std::stop_source stop_;
  std::jthread listener_;
};

}  // namespace support
