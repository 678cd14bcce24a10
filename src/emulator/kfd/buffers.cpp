#include "emulator/kfd/buffers.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>

#include "support/file_size_limit.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

// Offsets are never reused, so a stale handle cannot name a newer buffer.
constexpr u64 kBackingBytes = u64{1} << 60;
constexpr u64 kPage = 4096;
// Filling more would make large buffers slow and resident. ROCr carves small allocations from this size.
constexpr u64 kJunkBytes = 2 << 20;

// Lies in the page before a shared buffer, for other processes to read.
struct SharedRecord {
  static constexpr u64 kMagic = 0x3130'6675'6273'7274;
  u64 magic;
  u64 size;
  u32 gpu_index;
  u32 flags;
  u32 runtime_flags;
};

u8* map_file(int file, u64 offset, u64 size) {
  void* view = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file,
                    static_cast<off_t>(offset));
  if (view == MAP_FAILED) fail_with(ENOMEM);
  madvise(view, size, MADV_DONTDUMP);
  return static_cast<u8*>(view);
}

// The kernel adds zero to the word, atomically, or compares it.
bool can_access_word(u8* word, bool write) {
  u32 unused = 0;
  return (write ? syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                          FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0))
                : syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, 0)) >= 0 ||
         errno != EFAULT;
}

// Writing to the file is cheaper than faulting in each page.
void write_junk(int file, u64 offset, u64 size) {
  static const auto* const junk = new std::vector<u32>(16 << 10, kJunk);
  for (u64 done = 0; done < size; done += junk->size() * sizeof(u32)) {
    const u64 bytes = std::min(size - done, junk->size() * sizeof(u32));
    if (pwrite(file, junk->data(), bytes, static_cast<off_t>(offset + done)) < 0) fail_with(ENOMEM);
  }
}

}  // namespace

void fail_with(int error) { throw std::system_error(error, std::generic_category()); }

// Trying every page would make them all resident.
bool can_access(u8* pages, u64 size, bool write) {
  return msync(pages, size, MS_ASYNC) == 0 && can_access_word(pages, write) &&
         can_access_word(pages + ((size - 1) & -kPage), write);
}

int duplicate(int descriptor) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
  if (copy < 0) fail_with(errno);
  return copy;
}

FileDescriptor make_memory_file(const char* name, u64 bytes) {
  if (exceeds_file_size_limit(bytes)) {
    throw std::system_error(EFBIG, std::generic_category(),
                            "the emulated GPU's memory needs `ulimit -f unlimited`");
  }
  FileDescriptor file(memfd_create(name, MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0)
    throw_system_error("cannot make the emulated GPU's memory");
  return file;
}

Buffers::Buffers() : file_(make_memory_file("transom-gpu-memory", kBackingBytes)), next_offset_(kPage) {}

std::shared_ptr<Buffer> Buffers::allocate(const Buffer& wanted) {
  if (wanted.size == 0) fail_with(EINVAL);
  if ((wanted.flags & Buffer::kUserPointer) != 0 &&
      !can_access(wanted.host, wanted.size, (wanted.flags & Buffer::kWritable) != 0))
    fail_with(EFAULT);
  if ((wanted.flags & (Buffer::kVram | Buffer::kGtt)) == 0) return std::make_shared<Buffer>(wanted);
  const bool vram = (wanted.flags & Buffer::kVram) != 0;
  if (wanted.size > (vram ? kVramBytes : sysconf(_SC_PHYS_PAGES) * kPage)) fail_with(ENOMEM);
  const u64 charged = vram ? wanted.size : 0;
  const u64 used = vram_used_[wanted.gpu_index] += charged;
  const std::shared_ptr<Buffer> buffer(
      new Buffer(wanted), [this, charged, owner = getpid()](const Buffer* freed) {
        if (freed->host != nullptr) munmap(freed->host, freed->size);
        if (freed->offset != 0 && owner == getpid()) {
          fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                    static_cast<off_t>(freed->offset - kPage), static_cast<off_t>(freed->size + kPage));
        }
        vram_used_[freed->gpu_index] -= charged;
        delete freed;
      });
  buffer->host = nullptr;
  if (used > kVramBytes) fail_with(ENOMEM);
  buffer->offset = next_offset_.fetch_add((wanted.size + 2 * kPage - 1) & -kPage) + kPage;
  buffer->host = map_file(file_.get(), buffer->offset, buffer->size);
  if (vram) write_junk(file_.get(), buffer->offset, std::min(buffer->size, kJunkBytes));
  return buffer;
}

ShareHandle Buffers::share(const Buffer& buffer, u32 runtime_flags) const {
  // ROCr exports an imported buffer again in order to map it.
  if (buffer.origin.process != 0) return buffer.origin;
  if (buffer.offset == 0) fail_with(EINVAL);
  const SharedRecord record{SharedRecord::kMagic, buffer.size, buffer.gpu_index, buffer.flags, runtime_flags};
  if (pwrite(file_.get(), &record, sizeof record, static_cast<off_t>(buffer.offset - kPage)) < 0)
    fail_with(errno);
  return {static_cast<u32>(getpid()), static_cast<u32>(file_.get()), buffer.offset};
}

std::shared_ptr<Buffer> Buffers::import(const ShareHandle& handle, u32* runtime_flags) {
  // A stale or invented handle must not open some other file.
  const std::string path = text("/proc/{}/fd/{}", handle.process, handle.descriptor);
  std::error_code error;
  if (!std::filesystem::read_symlink(path, error).native().starts_with("/memfd:transom-gpu-memory"))
    fail_with(EINVAL);
  const FileDescriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  SharedRecord record{};
  if (!file || pread(file.get(), &record, sizeof record, static_cast<off_t>(handle.key - kPage)) < 0)
    fail_with(EINVAL);
  if (record.magic != SharedRecord::kMagic) fail_with(EINVAL);
  if (runtime_flags != nullptr) *runtime_flags = record.runtime_flags;
  return {new Buffer{record.gpu_index, record.flags, record.size, 0,
                     map_file(file.get(), handle.key, record.size), handle},
          [](const Buffer* freed) {
            munmap(freed->host, freed->size);
            delete freed;
          }};
}

FileDescriptor Buffers::export_descriptor(const std::shared_ptr<Buffer>& buffer) {
  const ShareHandle handle = share(*buffer);
  // Like a real dma-buf, it tells its size by seeking.
  FileDescriptor file = make_memory_file("transom-dma-buf", std::max<u64>(buffer->size, sizeof handle));
  if (pwrite(file.get(), &handle, sizeof handle, 0) < 0) fail_with(errno);
  const std::lock_guard lock(mutex_);
  std::erase_if(exported_, [](const auto& entry) { return entry.second.expired(); });
  exported_[{handle.process, handle.key}] = buffer;
  return file;
}

std::shared_ptr<Buffer> Buffers::import_descriptor(int descriptor) {
  ShareHandle handle{};
  if (pread(descriptor, &handle, sizeof handle, 0) != sizeof handle) fail_with(EINVAL);
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<Buffer> buffer = exported_[{handle.process, handle.key}].lock()) return buffer;
  if (handle.process == static_cast<u32>(getpid())) fail_with(EINVAL);
  return import(handle);
}

}  // namespace transom::emulator
