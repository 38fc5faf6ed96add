#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

class TempDir {
 public:
  TempDir() : path_((std::filesystem::temp_directory_path() / "deadletter-XXXXXX").string()) {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error{"mkdtemp failed"};
  }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

inline std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

inline void write_file(const std::string& path, const std::string& text) {
  std::ofstream{path, std::ios::binary} << text;
}

inline std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in{text};
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

/// Waits for something that another thread or process will do. The limit only stops a hang.
bool eventually(const auto& happened) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes{2};
  while (!happened()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  return true;
}

struct Finished {
  /// The exit status, or 128 plus the signal.
  int status;
  std::string out;
  std::string err;
};

/// A child process. A name without a slash is one of the project's programs.
class Process {
 public:
  explicit Process(std::vector<std::string> words, const std::string& input = "") {
    if (words[0].find('/') == std::string::npos) words[0] = BIN_DIR "/" + words[0];
    std::vector<char*> argv;
    argv.reserve(words.size() + 1);
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);

    write_file(files_ / "in", input);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, (files_ / "in").c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, 1, (files_ / "out").c_str(), O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_addopen(&actions, 2, (files_ / "err").c_str(), O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    const int failed = posix_spawn(&id_, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failed != 0) throw std::runtime_error{"cannot start " + words[0]};
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    signal(SIGKILL);
    reap(0);
  }

  void signal(int number) const {
    if (!status_) kill(id_, number);
  }
  [[nodiscard]] pid_t id() const { return id_; }
  bool has_ended() { return reap(WNOHANG); }

  Finished wait() {
    if (!eventually([&] { return has_ended(); })) throw std::runtime_error{"a child process hung"};
    return {*status_, read_file(files_ / "out"), read_file(files_ / "err")};
  }

 private:
  bool reap(int options) {
    int raw = 0;
    if (!status_ && waitpid(id_, &raw, options) == id_) {
      status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    }
    return status_.has_value();
  }

  TempDir files_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

inline Finished run(std::vector<std::string> words, const std::string& input = "") {
  return Process{std::move(words), input}.wait();
}
