#include "core/stream/shared_event.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "support/text.h"

namespace transom::core {
namespace {

// "TRE", then the version. docs/formats.md fixes the layout.
constexpr uint32_t kEventTag = 0x01455254;

struct EventHandle {
  uint32_t tag;
  int32_t process;
  int64_t descriptor;
  uint64_t inode;  // The descriptor's number may have been reused.
  std::array<char, 40> unused;
};

uint64_t inode_at(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

// A file without a name leaves nothing behind when its processes end.
SharedEvent::SharedEvent() : file_(memfd_create("transom-event", MFD_CLOEXEC)) {
  require(file_ && ftruncate(file_.get(), sizeof(Counters)) == 0, "cannot make shared memory for the event",
          CUDA_ERROR_OPERATING_SYSTEM);
  map_counters();
}

SharedEvent::SharedEvent(const CUipcEventHandle& handle) {
  const auto fields = std::bit_cast<EventHandle>(handle);
  require(fields.tag == kEventTag, "the handle is not one of Transom's event handles");
  require(fields.process != getpid(), "a process cannot open its own handle", CUDA_ERROR_INVALID_CONTEXT);
  const std::string path = text("/proc/{}/fd/{}", fields.process, fields.descriptor);
  if (inode_at(path) == fields.inode) file_ = FileDescriptor(open(path.c_str(), O_RDWR | O_CLOEXEC));
  require(static_cast<bool>(file_), "the other process's event is gone, or out of reach",
          CUDA_ERROR_MAP_FAILED);
  map_counters();
}

SharedEvent::~SharedEvent() { munmap(counters_, sizeof(Counters)); }

void SharedEvent::map_counters() {
  void* mapped = mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  require(mapped != MAP_FAILED, "cannot map the event", CUDA_ERROR_MAP_FAILED);
  counters_ = static_cast<Counters*>(mapped);
}

CUipcEventHandle SharedEvent::handle() const {
  return std::bit_cast<CUipcEventHandle>(
      EventHandle{kEventTag, getpid(), file_.get(), inode_at(text("/proc/self/fd/{}", file_.get()))});
}

// It completes after an error too, so that no other process waits for good.
void SharedEvent::record(Stream& stream) {
  stream.call_on_host([self = shared_from_this(), number = ++counters_->recorded](int /*error*/) {
    auto& completed = self->counters_->completed;
    for (uint64_t seen = completed; seen < number && !completed.compare_exchange_weak(seen, number);) {
    }
  });
}

std::function<bool()> SharedEvent::latest_record() const {
  return [self = shared_from_this(), number = counters_->recorded.load()] {
    return self->counters_->completed >= number;
  };
}

}  // namespace transom::core
