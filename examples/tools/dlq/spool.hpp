#pragma once

#include <deadletter/queue/tool_call.hpp>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace dlq {

/// Calls that are read back in the order they were added. All but the last page of them wait in a
/// temporary file, so memory stays flat.
class Spool {
 public:
  void add(deadletter::ToolCall call) {
    if (bytes_ >= page_bytes) spill();
    bytes_ += sizeof call;
    for (const auto text : texts) bytes_ += (call.*text).size();
    last_page_.push_back(std::move(call));
  }

  /// Valid until the next. It is empty at the end.
  std::span<const deadletter::ToolCall> next_page() {
    if (pages_read_ == spilled_.size()) return page_ = std::exchange(last_page_, {});
    if (pages_read_ == 0) check(std::fseek(file_.get(), 0, SEEK_SET) == 0);
    page_.assign(spilled_[pages_read_++], {"", "", "", deadletter::Repeat::unsafe});
    transfer(page_, [](void* data, std::size_t size, std::FILE* file) {
      return std::fread(data, 1, size, file);
    });
    return page_;
  }

 private:
  using Call = deadletter::ToolCall;
  static constexpr std::size_t page_bytes = std::size_t{8} << 20U;
  static constexpr std::array texts{
      &Call::task_id,         &Call::tool, &Call::arguments,  &Call::messages,
      &Call::idempotency_key, &Call::gate, &Call::traceparent};

  static void check(bool succeeded) {
    if (!succeeded) {
      throw std::system_error{errno, std::generic_category(), "a temporary file on disk"};
    }
  }

  void spill() {
    if (!file_) file_.reset(std::tmpfile());
    check(file_ != nullptr);
    transfer(last_page_, [](void* data, std::size_t size, std::FILE* file) {
      return std::fwrite(data, 1, size, file);
    });
    spilled_.push_back(last_page_.size());
    last_page_.clear();
    bytes_ = 0;
  }

  /// Writes or reads every field, so that the two cannot disagree about the layout.
  void transfer(std::vector<Call>& calls, std::size_t (*copy)(void*, std::size_t, std::FILE*)) {
    const auto bytes = [&](void* data, std::size_t size) {
      check(copy(data, size, file_.get()) == size);
    };
    for (Call& call : calls) {
      bytes(&call.repeat, sizeof call.repeat);
      bytes(&call.key_lifetime, sizeof call.key_lifetime);
      bytes(&call.deadline, sizeof call.deadline);
      for (const auto text : texts) {
        std::size_t size = (call.*text).size();
        bytes(&size, sizeof size);
        (call.*text).resize(size);
        bytes((call.*text).data(), size);
      }
    }
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, &std::fclose};
  std::vector<std::size_t> spilled_;  // how many calls each page in the file has
  std::size_t pages_read_ = 0;
  std::vector<Call> page_;
  std::vector<Call> last_page_;
  std::size_t bytes_ = 0;  // of the last page
};

}  // namespace dlq
