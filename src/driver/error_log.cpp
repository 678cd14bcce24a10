// The log of failed calls that applications can read or subscribe to.
#include <cstring>

#include "driver/exported.h"
#include "support/files.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace transom::driver {
namespace {

struct LogSubscriber : core::Object {
  using Handle = CUlogsCallbackHandle;
  static constexpr const char* kNoun = "log callback";

  LogSubscriber(CUlogsCallback callback, void* data) : callback(callback), data(data) {}

  CUlogsCallback callback;
  void* data;
};

struct ErrorLog {
  static constexpr size_t kMaxLines = 100;

  std::mutex mutex;
  std::deque<std::string> lines;
  CUlogIterator end = 0;  // How many there have ever been.
  std::atomic<int> subscribers = 0;
};

// The newest of the lines since the iterator that fit. The iterator moves to the end.
std::string lines_since(CUlogIterator* iterator, size_t max_bytes, unsigned flags) {
  require_flags(flags, 0);
  auto& log = immortal<ErrorLog>();
  const std::lock_guard lock(log.mutex);
  const size_t wanted = std::min<size_t>(log.lines.size(), log.end - (iterator == nullptr ? 0 : *iterator));
  std::string joined;
  for (auto line = log.lines.rbegin();
       line != log.lines.rbegin() + wanted && joined.size() + line->size() <= max_bytes; ++line) {
    joined.insert(0, *line);
  }
  set_if_wanted(iterator, log.end);
  return joined;
}

}  // namespace

void cuLogsRegisterCallback(CUlogsCallback callback, void* data, CUlogsCallbackHandle* handle) {
  require(callback != nullptr, "the callback is null");
  set_if_wanted(handle, publish(std::make_shared<LogSubscriber>(callback, data)));
  ++immortal<ErrorLog>().subscribers;
}

void cuLogsUnregisterCallback(CUlogsCallbackHandle handle) {
  core::take<LogSubscriber>(handle, kInvalidValue);
  --immortal<ErrorLog>().subscribers;
}

void cuLogsCurrent(CUlogIterator* iterator, unsigned flags) { lines_since(&deref(iterator), 0, flags); }

void cuLogsDumpToFile(CUlogIterator* iterator, const char* path, unsigned flags) {
  try {
    write_file(&deref(path), lines_since(iterator, SIZE_MAX, flags));
  } catch (const std::system_error& error) {
    fail(CUDA_ERROR_OPERATING_SYSTEM, error.what());
  }
}

void cuLogsDumpToMemory(CUlogIterator* iterator, char* buffer, size_t* size, unsigned flags) {
  require(buffer != nullptr && deref(size) != 0, "there is no buffer for the log");
  const std::string lines = lines_since(iterator, *size - 1, flags);
  copy_text(lines, buffer, *size);
  *size = lines.size();
}

}  // namespace transom::driver

int transom::stubs::code_of(const ApiError& error) { return error.code(); }

void transom::stubs::note_failure(int /*code*/, const char* line) {
  if (*line == '\0') return;
  auto& log = immortal<driver::ErrorLog>();
  std::string message = text("[CUDA][E] {}\n", line);
  std::unique_lock lock(log.mutex);
  if (log.lines.size() == driver::ErrorLog::kMaxLines) log.lines.pop_front();
  log.lines.push_back(message);
  ++log.end;
  lock.unlock();
  if (log.subscribers == 0) return;
  for (const auto& subscriber : core::all_objects<driver::LogSubscriber>()) {
    subscriber->callback(subscriber->data, CU_LOG_LEVEL_ERROR, message.data(), message.size());
  }
}
