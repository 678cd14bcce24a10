#include "hsa/memory.h"

#include <atomic>
#include <cstring>
#include <optional>

#include "hsa/call.h"
#include "hsa/halt.h"
#include "hsa/svm.h"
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

// ROCr orders the users of a block that it recycles, but where the thread sanitizer cannot see it.
std::atomic<unsigned> frees = 0;

// Nothing for memory that ROCr does not know.
std::optional<hsa_agent_t> owner_of(const void* address) {
  hsa_amd_pointer_info_t info{.size = sizeof info};
  ROCR_CHECKED(hsa_amd_pointer_info, address, &info, nullptr, nullptr, nullptr);
  return info.type == HSA_EXT_POINTER_TYPE_UNKNOWN ? std::nullopt : std::optional(info.agentOwner);
}

}  // namespace

Memory::Memory(hsa_amd_memory_pool_t pool, size_t size, const char* place) : size_(size) {
  size_t capacity = 0;
  ROCR_CHECKED(hsa_amd_memory_pool_get_info, pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &capacity);
  void* bytes = nullptr;
  if (size > capacity ||
      !succeeds_with_room([&] { return ROCR(hsa_amd_memory_pool_allocate)(pool, size, 0, &bytes); })) {
    fail(CUDA_ERROR_OUT_OF_MEMORY,
         text("out of memory: cannot allocate {} bytes on the {}, which has {} in all", size, place,
              capacity));
  }
  std::ignore = frees.load();
  bytes_.reset(static_cast<std::byte*>(bytes));
}

Memory Memory::on_gpu(const Gpu& gpu, size_t size) { return {gpu.memory, size, "GPU"}; }

Memory Memory::on_host(const HostNode& node, size_t size) {
  return shared_with_every_gpu({node.memory, size, "host"});
}

Memory Memory::for_kernel_arguments(const Gpu& gpu, size_t size) {
  return shared_with_every_gpu({gpu.host->kernarg_memory, size, "host"});
}

std::optional<Memory> Memory::on_gpu_for_host(const Gpu& gpu, size_t size) {
  hsa_amd_memory_pool_access_t access{};
  ROCR_CHECKED(hsa_amd_agent_memory_pool_get_info, gpu.host->agent, gpu.memory,
               HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access);
  if (access == HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED) return std::nullopt;
  Memory memory = on_gpu(gpu, size);
  allow_access(memory.address(), std::array{gpu.agent, gpu.host->agent});
  return memory;
}

void Memory::Free::operator()(std::byte* bytes) const {
  ++frees;
  ROCR(hsa_amd_memory_pool_free)(bytes);
}

LockedMemory::LockedMemory(const HostNode& node, void* host, size_t size) : host_(host), size_(size) {
  // Locking to the fine-grained pool keeps the memory coherent while kernels run.
  const hsa_status_t status =
      ROCR(hsa_amd_memory_lock_to_pool)(host, size, nullptr, 0, node.memory, 0, &gpu_address_);
  if (status != HSA_STATUS_SUCCESS) {
    fail(kInvalidValue, text("cannot pin {} bytes at {}: {}", size, host, describe_status(status)));
  }
}

// With SVM, ROCr leaves the pages mapped, and the kernel driver would stop every queue whenever they changed.
LockedMemory::~LockedMemory() {
  ROCR(hsa_amd_memory_unlock)(host_);
  if (system().has_svm && gpu_address_ == host_) forbid_svm_access(gpu_address(), size_);
}

void allow_access(uint64_t allocation, std::span<const hsa_agent_t> gpus) {
  ROCR_CHECKED(hsa_amd_agents_allow_access, gpus.size(), gpus.data(), nullptr,
               reinterpret_cast<void*>(allocation));
}

void copy_now(void* to, const void* from, size_t size) {
  const auto to_owner = owner_of(to);
  const auto from_owner = owner_of(from);
  // The copy may be abandoned, so it cannot use the caller's own buffers.
  const HostNode& host = system().hosts.front();
  const auto buffer =
      std::make_shared<Memory>(to_owner && from_owner ? Memory() : Memory::on_host(host, size));
  if (!from_owner) std::memcpy(buffer->data(), from, size);
  run_unless_halted({to_owner.value_or(host.agent), from_owner.value_or(host.agent)}, [=] {
    ROCR_CHECKED(hsa_memory_copy, to_owner ? to : buffer->data(), from_owner ? from : buffer->data(), size);
  });
  if (!to_owner) std::memcpy(to, buffer->data(), size);
}

Memory zeroed_on_gpu(const Gpu& gpu, size_t size) {
  const auto memory = std::make_shared<Memory>(Memory::on_gpu(gpu, align_up(size, sizeof(uint32_t))));
  run_unless_halted({gpu.agent}, [memory] {
    ROCR_CHECKED(hsa_amd_memory_fill, memory->data(), 0, memory->size() / sizeof(uint32_t));
  });
  return std::move(*memory);
}

}  // namespace transom::hsa
