#include "core/memory/interprocess.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "core/device/device_list.h"
#include "hsa/shared_memory.h"
#include "support/arithmetic.h"
#include "support/lifetime.h"

namespace transom::core {
namespace {

// "TRM" or "TRP", then the version.
constexpr uint32_t kMemoryTag = 0x024d5254;
constexpr uint32_t kWholeMemoryTag = 0x014d5254;
constexpr uint32_t kPoolTag = 0x01505254;

constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kOffsetUnit = 256;

// ROCr shares a whole chunk, and the allocation lies somewhere in it.
struct MemoryHandle {
  uint32_t tag;
  int32_t process;
  uint64_t size;
  uint64_t gpu;  // The first half of its UUID, which has its PCI address.
  uint32_t chunk_pages;
  uint32_t offset_units;
  hsa_amd_ipc_memory_t memory;
};

uint64_t short_name(const hsa::Gpu& gpu) { return std::bit_cast<std::array<uint64_t, 2>>(uuid_of(gpu))[0]; }

MemoryHandle read_handle(const ExportedMemory& exported) {
  auto handle = std::bit_cast<MemoryHandle>(exported);
  if (handle.tag == kWholeMemoryTag) {
    handle.chunk_pages = divide_up(handle.size, kPageBytes);
    handle.offset_units = 0;
  }
  const uint64_t chunk_bytes = handle.chunk_pages * kPageBytes;
  require((handle.tag == kMemoryTag || handle.tag == kWholeMemoryTag) && handle.size != 0 &&
              saturating_sum(handle.offset_units * kOffsetUnit, handle.size) <= chunk_bytes,
          "the handle is not one of Transom's memory handles");
  return handle;
}

struct PoolHandle {
  uint32_t tag;
  CUuuid gpu;
};

struct OpenMemory {
  struct Entry {
    std::weak_ptr<Allocation> allocation;
    int opens = 0;
  };
  std::mutex mutex;
  std::map<std::pair<uint64_t, ExportedMemory>, Entry> by_context_and_handle;
};

Device* device_with(const CUuuid& uuid) {
  for (const auto& device : devices()) {
    if (uuid_text(uuid_of(device->gpu)) == uuid_text(uuid)) return device.get();
  }
  return nullptr;
}

AllocationPointer attach(const ExportedMemory& exported, Device& user, Allocation::Origin origin,
                         const std::shared_ptr<Context>& context) {
  const MemoryHandle handle = read_handle(exported);
  require(handle.process != getpid(), "a process cannot open its own handle", CUDA_ERROR_INVALID_CONTEXT);
  Device* owner = &user;
  for (const auto& device : devices()) {
    if (short_name(device->gpu) == handle.gpu) owner = device.get();
  }
  std::vector<hsa_agent_t> gpus;
  for (const auto& device : devices()) {
    if (device.get() == owner || device->can_access_peer(*owner)) gpus.push_back(device->gpu.agent);
  }
  require(&user == owner || user.can_access_peer(*owner), "no link lets this GPU reach the memory",
          CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  const size_t chunk_bytes = handle.chunk_pages * kPageBytes;
  const auto memory = std::make_shared<hsa::AttachedMemory>(handle.memory, chunk_bytes, gpus);
  const auto chunk = std::make_shared<Chunk>(memory->address(), chunk_bytes, memory);
  chunk->users = gpus;
  auto allocation = std::make_shared<Allocation>(
      Allocation::Kind::kDevice, origin, context,
      Block{chunk, chunk->address + handle.offset_units * kOffsetUnit}, handle.size);
  allocation->device = owner;
  add_allocation(allocation);
  return allocation;
}

}  // namespace

ExportedMemory export_memory(const Allocation& allocation) {
  Chunk& chunk = *allocation.chunk;
  chunk.is_reusable = false;
  const size_t chunk_bytes = hsa::allocated_size(chunk.address);
  return std::bit_cast<ExportedMemory>(
      MemoryHandle{kMemoryTag, getpid(), allocation.size, short_name(allocation.device->gpu),
                   uint32_t(divide_up(chunk_bytes, kPageBytes)),
                   uint32_t((allocation.address - chunk.address) / kOffsetUnit),
                   hsa::export_to_processes(chunk.address, chunk_bytes)});
}

uint64_t open_memory(const std::shared_ptr<Context>& context, const ExportedMemory& exported) {
  auto& open = immortal<OpenMemory>();
  const std::lock_guard lock(open.mutex);
  std::erase_if(open.by_context_and_handle,
                [](const auto& entry) { return entry.second.allocation.expired(); });
  auto& entry = open.by_context_and_handle[{context->serial, exported}];
  auto allocation = entry.allocation.lock();
  if (!allocation)
    entry.allocation = allocation = attach(exported, context->device, Allocation::Origin::kOpened, context);
  ++entry.opens;
  return allocation->address;
}

void close_memory(uint64_t address) {
  const auto allocation = find_allocation(address);
  auto& open = immortal<OpenMemory>();
  std::unique_lock lock(open.mutex);
  const auto entry = std::ranges::find(open.by_context_and_handle, allocation,
                                       [](const auto& kept) { return kept.second.allocation.lock(); });
  require(allocation && allocation->address == address && entry != open.by_context_and_handle.end(),
          "the address is not memory that was opened from a handle");
  if (--entry->second.opens != 0) return;
  open.by_context_and_handle.erase(entry);
  lock.unlock();
  free_allocation(*allocation);
}

// Each allocation travels with a handle of its own, so the pool's only has to name the GPU.
int export_pool(const MemoryPool& pool) {
  require(pool.properties.handleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
          "the pool was not created for sharing");
  const PoolHandle handle{kPoolTag, uuid_of(device_at(pool.properties.location.id).gpu)};
  const int descriptor = memfd_create("transom-pool", 0);
  if (descriptor >= 0 && write(descriptor, &handle, sizeof handle) == sizeof handle) return descriptor;
  close(descriptor);
  fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot make a file descriptor for the pool");
}

std::shared_ptr<MemoryPool> import_pool(int descriptor) {
  PoolHandle handle{};
  require(pread(descriptor, &handle, sizeof handle, 0) == sizeof handle && handle.tag == kPoolTag,
          "the file descriptor is not an exported pool");
  const Device* device = device_with(handle.gpu);
  require(device != nullptr, "the pool is on a GPU that this process cannot see", CUDA_ERROR_INVALID_DEVICE);
  return std::make_shared<MemoryPool>(CUmemPoolProps{CU_MEM_ALLOCATION_TYPE_PINNED,
                                                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                                     {CU_MEM_LOCATION_TYPE_DEVICE, device->ordinal}},
                                      true);
}

uint64_t import_pool_memory(const MemoryPool& pool, const ExportedMemory& exported) {
  require(pool.is_imported, "the pool was not imported");
  const auto allocation =
      attach(exported, device_at(pool.properties.location.id), Allocation::Origin::kPool, nullptr);
  allocation->pool = handle_of(pool);
  return allocation->address;
}

}  // namespace transom::core
