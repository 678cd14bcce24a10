#include "hsa/svm.h"

#include <sys/mman.h>

#include "hsa/call.h"
#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::hsa {
namespace {

hsa_status_t set_attribute(uint64_t address, size_t size, hsa_amd_svm_attribute_t attribute, uint64_t value) {
  hsa_amd_svm_attribute_pair_t pair{attribute, value};
  return ROCR(hsa_amd_svm_attributes_set)(reinterpret_cast<void*>(address), size, &pair, 1);
}

}  // namespace

SvmMemory::SvmMemory(size_t size) : size_(size) {
  constexpr uint64_t kLargePage = 2 << 20;
  const uint64_t padded = saturating_sum(size, kLargePage);
  void* const mapped = mmap(nullptr, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    fail(CUDA_ERROR_OUT_OF_MEMORY, text("out of memory: cannot allocate {} bytes on the host", size));
  const auto start = reinterpret_cast<uint64_t>(mapped);
  address_ = align_up(start, kLargePage);
  munmap(mapped, address_ - start);
  munmap(reinterpret_cast<void*>(address_ + size), start + padded - (address_ + size));
  // A fork would make the pages copy-on-write, and the kernel driver would stop every queue to remap them.
  madvise(reinterpret_cast<void*>(address_), size, MADV_DONTFORK);
}

SvmMemory::~SvmMemory() {
  forbid_svm_access(address_, size_);
  munmap(reinterpret_cast<void*>(address_), size_);
}

void allow_svm_access(uint64_t address, size_t size, hsa_agent_t gpu) {
  if (set_attribute(address, size, HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu.handle) != HSA_STATUS_SUCCESS)
    fail(CUDA_ERROR_OUT_OF_MEMORY, text("out of memory: cannot map {} bytes of managed memory", size));
}

void prefer_svm_location(uint64_t address, size_t size, hsa_agent_t agent) {
  check(set_attribute(address, size, HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION, agent.handle),
        "advising the driver");
}

void set_svm_read_mostly(uint64_t address, size_t size, bool is_read_mostly) {
  check(set_attribute(address, size, HSA_AMD_SVM_ATTRIB_READ_MOSTLY, is_read_mostly ? 1 : 0),
        "advising the driver");
}

void start_prefetch(uint64_t address, size_t size, hsa_agent_t to, const Signal* after, const Signal& done) {
  const hsa_signal_t awaited = after != nullptr ? after->handle() : hsa_signal_t{};
  ROCR_CHECKED(hsa_amd_svm_prefetch_async, reinterpret_cast<void*>(address), size, to,
               after != nullptr ? 1 : 0, &awaited, done.handle());
}

void forbid_svm_access(uint64_t address, size_t size) noexcept {
  constexpr uint64_t kPage = 4096;
  const uint64_t first = align_up(address, kPage);
  const uint64_t end = (address + size) / kPage * kPage;
  if (first >= end) return;
  for (const Gpu& gpu : system().gpus)
    set_attribute(first, end - first, HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS, gpu.agent.handle);
}

}  // namespace transom::hsa
