// The host's memory, mapped by hand. ROCr does that only for device memory, so this is a file in memory.
#pragma once
#include <memory>

#include "hsa/memory.h"
#include "support/files.h"

namespace transom::hsa {

class HostPages {
 public:
  HostPages(const HostNode& node, size_t size);

  const HostNode& node;
  const FileDescriptor file;
};

// Within an AddressRange. The host and every GPU can read and write it.
class HostMapping {
 public:
  HostMapping(uint64_t address, size_t size, const HostPages& pages);
  HostMapping(const HostMapping&) = delete;
  HostMapping& operator=(const HostMapping&) = delete;
  ~HostMapping();

  // Without SVM, it is not the host's.
  uint64_t gpu_address() const { return locked_->gpu_address(); }

 private:
  void return_addresses() const;

  void* const address_;
  const size_t size_;
  std::unique_ptr<LockedMemory> locked_;
};

}  // namespace transom::hsa
