// Device memory that is mapped by hand, or shared with other processes.
#pragma once
#include <span>

#include "hsa/system.h"

namespace transom::hsa {

// Takes addresses with nothing behind them. `flags` and the result are mmap's.
void* hold_addresses(void* wanted, size_t size, int flags = 0);

// Applications reserve far more than they map, and ROCr 6.3 backs a reservation with host memory. So we hold
// the addresses ourselves, and each Mapping hands only its own to ROCr.
class AddressRange {
 public:
  AddressRange(size_t size, size_t alignment, uint64_t preferred);
  AddressRange(const AddressRange&) = delete;
  AddressRange& operator=(const AddressRange&) = delete;
  ~AddressRange();

  uint64_t address() const { return address_; }

 private:
  void* reserved_ = nullptr;
  size_t reserved_size_;
  uint64_t address_ = 0;
};

class PhysicalMemory {
 public:
  PhysicalMemory(const Gpu& gpu, size_t size);
  // Imports a dma-buf, which the caller keeps.
  explicit PhysicalMemory(int descriptor);
  PhysicalMemory(const PhysicalMemory&) = delete;
  PhysicalMemory& operator=(const PhysicalMemory&) = delete;
  ~PhysicalMemory();

  hsa_amd_vmem_alloc_handle_t handle() const { return handle_; }
  hsa_agent_t owner() const;
  int export_descriptor() const;
  // `size` is a multiple of 2 MiB.
  void clear(const Gpu& gpu, size_t size) const;

 private:
  hsa_amd_vmem_alloc_handle_t handle_{};
};

// No agent can use it until it is given access.
class Mapping {
 public:
  Mapping(uint64_t address, size_t size, const PhysicalMemory& memory);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  // List every agent that has ever had access: ROCr may revoke it from the others.
  void set_access(std::span<const hsa_amd_memory_access_desc_t> access);

 private:
  void return_addresses();

  void* address_;
  size_t size_;
  void* reserved_ = nullptr;
};

// As ROCr has rounded it.
size_t allocated_size(uint64_t allocation);
hsa_amd_ipc_memory_t export_to_processes(uint64_t allocation, size_t size);

class AttachedMemory {
 public:
  AttachedMemory(const hsa_amd_ipc_memory_t& exported, size_t size, std::span<const hsa_agent_t> gpus);
  AttachedMemory(const AttachedMemory&) = delete;
  AttachedMemory& operator=(const AttachedMemory&) = delete;
  ~AttachedMemory();

  uint64_t address() const { return reinterpret_cast<uint64_t>(address_); }

 private:
  void* address_ = nullptr;
};

}  // namespace transom::hsa
