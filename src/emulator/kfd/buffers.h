// The kernel driver's buffer objects. One sparse file backs them all, and stands in for the render nodes.
// Failures throw std::system_error, with the error that the driver would return.
#pragma once
#include <atomic>
#include <mutex>

#include "emulator/engine/gpu.h"
#include "support/files.h"

namespace transom::emulator {

[[noreturn]] void fail_with(int error);

// Whether the process itself may read, or write, these pages.
bool can_access(u8* pages, u64 size, bool write);

// A new descriptor for the same file, which the caller closes.
int duplicate(int descriptor);

// A sparse file in memory.
FileDescriptor make_memory_file(const char* name, u64 bytes);

// What names a buffer to another process.
struct ShareHandle {
  u32 process;
  u32 descriptor;
  u64 key;
};

struct Buffer {
  enum Flag : u32 {
    kVram = 1 << 0,
    kGtt = 1 << 1,
    kUserPointer = 1 << 2,
    kCoherent = 1 << 26,
    kWritable = 1U << 31,
  };

  u32 gpu_index = 0;
  u32 flags = 0;
  u64 size = 0;
  u64 offset = 0;  // In the backing file; zero if it has none there.
  u8* host = nullptr;
  ShareHandle origin{};  // Set if it is another process's.

  bool is_in_vram_of(const Gpu& gpu) const { return (flags & kVram) != 0 && gpu_index == gpu.index; }

  // What ROCr passes to mmap for a view of it. Another process's buffer is named by our own view.
  u64 view_offset() const { return offset != 0 ? offset : kForeignOffset + reinterpret_cast<u64>(host); }
  static constexpr u64 kForeignOffset = u64{1} << 61;
};

class Buffers {
 public:
  Buffers();

  int backing_file() const { return file_.get(); }
  u64 free_vram(unsigned gpu_index) const { return kVramBytes - vram_used_[gpu_index]; }

  // `host` is for user pointers.
  std::shared_ptr<Buffer> allocate(const Buffer& wanted);

  // The importer gets `runtime_flags` back.
  ShareHandle share(const Buffer& buffer, u32 runtime_flags = 0) const;
  static std::shared_ptr<Buffer> import(const ShareHandle& handle, u32* runtime_flags = nullptr);

  // Stand-ins for dma-buf descriptors: each is a small file that holds a ShareHandle.
  FileDescriptor export_descriptor(const std::shared_ptr<Buffer>& buffer);
  std::shared_ptr<Buffer> import_descriptor(int descriptor);

 private:
  FileDescriptor file_;
  std::atomic<u64> next_offset_;
  std::array<std::atomic<u64>, kMaxGpus> vram_used_{};
  std::mutex mutex_;
  std::map<std::pair<u32, u64>, std::weak_ptr<Buffer>> exported_;  // By process and key.
};

}  // namespace transom::emulator
