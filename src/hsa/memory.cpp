#include "hsa/memory.h"

#include "hsa/call.h"
#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::hsa {
namespace {

Memory shared_with_every_gpu(Memory memory) {
  std::vector<hsa_agent_t> agents;
  for (const Gpu& gpu : system().gpus) agents.push_back(gpu.agent);
  allow_access(memory.address(), agents);
  return memory;
}

}  // namespace

Memory::Memory(hsa_amd_memory_pool_t pool, size_t size, const char* place) : size_(size) {
  size_t capacity = 0;
  ROCR_CHECKED(hsa_amd_memory_pool_get_info, pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &capacity);
  void* bytes = nullptr;
  if (size > capacity || ROCR(hsa_amd_memory_pool_allocate)(pool, size, 0, &bytes) != HSA_STATUS_SUCCESS) {
    fail(CUDA_ERROR_OUT_OF_MEMORY,
         text("out of memory: cannot allocate {} bytes on the {}, which has {} in all", size, place,
              capacity));
  }
  bytes_.reset(static_cast<std::byte*>(bytes));
}

Memory Memory::on_gpu(const Gpu& gpu, size_t size) { return {gpu.memory, size, "GPU"}; }

Memory Memory::on_host(size_t size) { return shared_with_every_gpu({system().host_memory, size, "host"}); }

Memory Memory::for_kernel_arguments(size_t size) {
  return shared_with_every_gpu({system().kernarg_memory, size, "host"});
}

void Memory::Free::operator()(std::byte* bytes) const { ROCR(hsa_amd_memory_pool_free)(bytes); }

LockedMemory::LockedMemory(void* host, size_t size) : host_(host) {
  // Locking to the fine-grained pool keeps the memory coherent while kernels run.
  const hsa_status_t status =
      ROCR(hsa_amd_memory_lock_to_pool)(host, size, nullptr, 0, system().host_memory, 0, &gpu_address_);
  if (status != HSA_STATUS_SUCCESS) {
    fail(kInvalidValue, text("cannot pin {} bytes at {}: {}", size, host, describe_status(status)));
  }
}

LockedMemory::~LockedMemory() { ROCR(hsa_amd_memory_unlock)(host_); }

void allow_access(uint64_t allocation, std::span<const hsa_agent_t> gpus) {
  ROCR_CHECKED(hsa_amd_agents_allow_access, gpus.size(), gpus.data(), nullptr,
               reinterpret_cast<void*>(allocation));
}

void copy_now(void* to, const void* from, size_t size) { ROCR_CHECKED(hsa_memory_copy, to, from, size); }

Memory zeroed_on_gpu(const Gpu& gpu, size_t size) {
  Memory memory = Memory::on_gpu(gpu, align_up(size, sizeof(uint32_t)));
  ROCR_CHECKED(hsa_amd_memory_fill, memory.data(), 0, memory.size() / sizeof(uint32_t));
  return memory;
}

}  // namespace transom::hsa
