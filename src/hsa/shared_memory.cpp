#include "hsa/shared_memory.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <thread>

#include "hsa/call.h"
#include "hsa/copy_engines.h"
#include "hsa/halt.h"
#include "hsa/memory.h"
#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::hsa {
namespace {

// A Mapping leaves its addresses free for a moment. Linux places nothing here unasked, so no other thread
// takes them.
void* quiet_addresses(size_t size) {
  constexpr uint64_t kFirst = uint64_t{32} << 40, kExtent = uint64_t{8} << 40;
  static std::atomic<uint64_t> used;
  return reinterpret_cast<void*>(kFirst + used.fetch_add(size) % kExtent);
}

}  // namespace

void* hold_addresses(void* wanted, size_t size, int flags) {
  return mmap(wanted, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

AddressRange::AddressRange(size_t size, size_t alignment, uint64_t preferred) : reserved_size_(size) {
  const bool wanted = preferred != 0 && preferred % alignment == 0;
  if (wanted) reserved_ = hold_addresses(reinterpret_cast<void*>(preferred), size, MAP_FIXED_NOREPLACE);
  if (!wanted || reserved_ == MAP_FAILED) {
    reserved_size_ = saturating_sum(size, alignment);
    reserved_ = hold_addresses(quiet_addresses(reserved_size_), reserved_size_);
  }
  require(reserved_ != MAP_FAILED, "the process has too few free addresses", CUDA_ERROR_OUT_OF_MEMORY);
  address_ = align_up(reinterpret_cast<uint64_t>(reserved_), alignment);
}

AddressRange::~AddressRange() { munmap(reserved_, reserved_size_); }

PhysicalMemory::PhysicalMemory(const Gpu& gpu, size_t size) {
  const auto create = [&] {
    return ROCR(hsa_amd_vmem_handle_create)(gpu.memory, size, MEMORY_TYPE_PINNED, 0, &handle_);
  };
  if (size > gpu.memory_bytes || !succeeds_with_room(create)) {
    fail(CUDA_ERROR_OUT_OF_MEMORY, text("out of memory: cannot allocate {} bytes on the GPU", size));
  }
}

PhysicalMemory::PhysicalMemory(int descriptor) {
  require(ROCR(hsa_amd_vmem_import_shareable_handle)(descriptor, &handle_) == HSA_STATUS_SUCCESS,
          "the file descriptor is not exported GPU memory");
}

PhysicalMemory::~PhysicalMemory() { ROCR(hsa_amd_vmem_handle_release)(handle_); }

hsa_agent_t PhysicalMemory::owner() const {
  hsa_amd_memory_pool_t pool{};
  hsa_amd_memory_type_t type{};
  ROCR_CHECKED(hsa_amd_vmem_get_alloc_properties_from_handle, handle_, &pool, &type);
  // The pool may be one that its GPU does not list. Only the owner has access to it by default.
  for (const Gpu& gpu : system().gpus) {
    hsa_amd_memory_pool_access_t access{};
    ROCR_CHECKED(hsa_amd_agent_memory_pool_get_info, gpu.agent, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS,
                 &access);
    if (access == HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT) return gpu.agent;
  }
  return {};
}

int PhysicalMemory::export_descriptor() const {
  int descriptor = -1;
  ROCR_CHECKED(hsa_amd_vmem_export_shareable_handle, &descriptor, handle_, 0);
  return descriptor;
}

// ROCr's own fill does not know memory that is mapped by hand.
void PhysicalMemory::clear(const Gpu& gpu, size_t size) const {
  static constexpr size_t kStep = 2 << 20;
  const AddressRange range(size, kStep, 0);
  Mapping mapping(range.address(), size, *this);
  mapping.set_access(std::array{hsa_amd_memory_access_desc_t{HSA_ACCESS_PERMISSION_RW, gpu.agent}});
  const Memory zeros = zeroed_on_gpu(gpu, kStep);
  run_unless_halted({gpu.agent}, [&gpu, size, start = range.address(), source = zeros.address()] {
    for (size_t done = 0; done < size;) {
      const size_t step = done == 0 ? kStep : std::min(done, size - done);
      const Signal copied(1);
      require(start_copy({{start + done}, {done == 0 ? source : start}, &gpu, &gpu, {step}}, nullptr, copied),
              "the memory cannot be cleared", CUDA_ERROR_UNKNOWN);
      while (copied.load() > 0) std::this_thread::sleep_for(std::chrono::microseconds(20));
      done += step;
    }
  });
}

Mapping::Mapping(uint64_t address, size_t size, const PhysicalMemory& memory)
    : address_(reinterpret_cast<void*>(address)), size_(size) {
  munmap(address_, size);
  try {
    ROCR_CHECKED(hsa_amd_vmem_address_reserve, &reserved_, size, address, 0);
    require(reserved_ == address_, "ROCr cannot reserve the address", CUDA_ERROR_MAP_FAILED);
    ROCR_CHECKED(hsa_amd_vmem_map, address_, size, 0, memory.handle(), 0);
  } catch (const ApiError&) {
    return_addresses();
    throw;
  }
}

Mapping::~Mapping() {
  ROCR(hsa_amd_vmem_unmap)(address_, size_);
  return_addresses();
}

void Mapping::return_addresses() {
  if (reserved_ != nullptr) ROCR(hsa_amd_vmem_address_free)(reserved_, size_);
  hold_addresses(address_, size_, MAP_FIXED_NOREPLACE);
}

void Mapping::set_access(std::span<const hsa_amd_memory_access_desc_t> access) {
  ROCR_CHECKED(hsa_amd_vmem_set_access, address_, size_, access.data(), access.size());
}

size_t allocated_size(uint64_t allocation) {
  hsa_amd_pointer_info_t info{.size = sizeof info};
  ROCR_CHECKED(hsa_amd_pointer_info, reinterpret_cast<void*>(allocation), &info, nullptr, nullptr, nullptr);
  return info.sizeInBytes;
}

hsa_amd_ipc_memory_t export_to_processes(uint64_t allocation, size_t size) {
  hsa_amd_ipc_memory_t exported{};
  ROCR_CHECKED(hsa_amd_ipc_memory_create, reinterpret_cast<void*>(allocation), size, &exported);
  return exported;
}

AttachedMemory::AttachedMemory(const hsa_amd_ipc_memory_t& exported, size_t size,
                               std::span<const hsa_agent_t> gpus) {
  require(ROCR(hsa_amd_ipc_memory_attach)(&exported, size, gpus.size(), gpus.data(), &address_) ==
              HSA_STATUS_SUCCESS,
          "the other process's memory cannot be mapped; it may have been freed", CUDA_ERROR_MAP_FAILED);
}

AttachedMemory::~AttachedMemory() { ROCR(hsa_amd_ipc_memory_detach)(address_); }

}  // namespace transom::hsa
