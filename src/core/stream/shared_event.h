#pragma once
#include "core/stream/stream.h"
#include "support/files.h"

namespace transom::core {

// The state of an interprocess event: two counters in shared memory. Streams reach it from the host.
class SharedEvent : public std::enable_shared_from_this<SharedEvent> {
 public:
  SharedEvent();
  explicit SharedEvent(const CUipcEventHandle& handle);
  SharedEvent(const SharedEvent&) = delete;
  SharedEvent& operator=(const SharedEvent&) = delete;
  ~SharedEvent();

  CUipcEventHandle handle() const;
  void record(Stream& stream);
  // A test of whether the latest record so far, by any process, has completed.
  std::function<bool()> latest_record() const;

 private:
  struct Counters {
    std::atomic<uint64_t> recorded;
    std::atomic<uint64_t> completed;
  };
  void map_counters();

  FileDescriptor file_;
  Counters* counters_ = nullptr;
};

}  // namespace transom::core
