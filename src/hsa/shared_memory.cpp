#include "hsa/shared_memory.h"

#include "hsa/call.h"
#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::hsa {

AddressRange::AddressRange(size_t size, size_t alignment, uint64_t preferred) : reserved_size_(size) {
  ROCR_CHECKED(hsa_amd_vmem_address_reserve, &reserved_, size, preferred, 0);
  if (reinterpret_cast<uint64_t>(reserved_) % alignment != 0) {
    // Not every ROCr 6 can align a reservation, so we take more and use an aligned part.
    ROCR_CHECKED(hsa_amd_vmem_address_free, reserved_, size);
    reserved_size_ = saturating_sum(size, alignment);
    ROCR_CHECKED(hsa_amd_vmem_address_reserve, &reserved_, reserved_size_, 0, 0);
  }
  address_ = align_up(reinterpret_cast<uint64_t>(reserved_), alignment);
}

AddressRange::~AddressRange() { ROCR(hsa_amd_vmem_address_free)(reserved_, reserved_size_); }

PhysicalMemory::PhysicalMemory(const Gpu& gpu, size_t size) {
  if (size > gpu.memory_bytes || ROCR(hsa_amd_vmem_handle_create)(gpu.memory, size, MEMORY_TYPE_PINNED, 0,
                                                                  &handle_) != HSA_STATUS_SUCCESS) {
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

Mapping::Mapping(uint64_t address, size_t size, const PhysicalMemory& memory)
    : address_(reinterpret_cast<void*>(address)), size_(size) {
  ROCR_CHECKED(hsa_amd_vmem_map, address_, size, 0, memory.handle(), 0);
}

Mapping::~Mapping() { ROCR(hsa_amd_vmem_unmap)(address_, size_); }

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
