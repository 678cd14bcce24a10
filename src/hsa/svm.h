// Shared virtual memory: ordinary pages of the process, which GPUs use at the same address and the kernel
// driver can move to VRAM. Only if System::has_svm.
#pragma once
#include "hsa/signal.h"

namespace transom::hsa {

// No GPU can use it until it is given access.
class SvmMemory {
 public:
  explicit SvmMemory(size_t size);
  SvmMemory(const SvmMemory&) = delete;
  SvmMemory& operator=(const SvmMemory&) = delete;
  ~SvmMemory();

  uint64_t address() const { return address_; }
  size_t size() const { return size_; }

 private:
  uint64_t address_ = 0;
  size_t size_;
};

// These cover the whole pages that the range touches.
void allow_svm_access(uint64_t address, size_t size, hsa_agent_t gpu);
// The null agent means no preference.
void prefer_svm_location(uint64_t address, size_t size, hsa_agent_t agent);
void set_svm_read_mostly(uint64_t address, size_t size, bool is_read_mostly);
void start_prefetch(uint64_t address, size_t size, hsa_agent_t to, const Signal* after, const Signal& done);

// Takes every GPU off the pages that lie wholly within the range.
void forbid_svm_access(uint64_t address, size_t size) noexcept;

}  // namespace transom::hsa
