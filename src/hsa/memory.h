#pragma once
#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "hsa/system.h"

namespace transom::hsa {

// Called when an allocation has failed. If it returns true, the allocation is tried again.
inline constinit bool (*free_some_memory)() = [] { return false; };

// Returns whether the call succeeded, at once or after memory was freed for it.
template <class Call>
bool succeeds_with_room(const Call& call) {
  return call() == HSA_STATUS_SUCCESS || (free_some_memory() && call() == HSA_STATUS_SUCCESS);
}

class Memory {
 public:
  Memory() = default;
  static Memory on_gpu(const Gpu& gpu, size_t size);
  // Coherent between the host and every GPU, at one address.
  static Memory on_host(const HostNode& node, size_t size);
  // Nothing unless the host can reach the GPU's memory.
  static std::optional<Memory> on_gpu_for_host(const Gpu& gpu, size_t size);
  static Memory for_kernel_arguments(const Gpu& gpu, size_t size);

  std::byte* data() const { return bytes_.get(); }
  uint64_t address() const { return reinterpret_cast<uint64_t>(data()); }
  size_t size() const { return size_; }

 private:
  struct Free {
    void operator()(std::byte* bytes) const;
  };

  Memory(hsa_amd_memory_pool_t pool, size_t size, const char* place);

  std::unique_ptr<std::byte, Free> bytes_;
  size_t size_ = 0;
};

// Pins the application's own memory. Without SVM, GPUs see it at another address.
class LockedMemory {
 public:
  LockedMemory(const HostNode& node, void* host, size_t size);
  LockedMemory(const LockedMemory&) = delete;
  LockedMemory& operator=(const LockedMemory&) = delete;
  ~LockedMemory();

  uint64_t gpu_address() const { return reinterpret_cast<uint64_t>(gpu_address_); }

 private:
  void* host_;
  size_t size_;
  void* gpu_address_ = nullptr;
};

// Replaces the set of GPUs that may use an allocation; its owner always may.
void allow_access(uint64_t allocation, std::span<const hsa_agent_t> gpus);

// These work outside every stream, and wait.
void copy_now(void* to, const void* from, size_t size);
Memory zeroed_on_gpu(const Gpu& gpu, size_t size);

}  // namespace transom::hsa
