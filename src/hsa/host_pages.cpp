#include "hsa/host_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include "hsa/shared_memory.h"
#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/file_size_limit.h"

namespace transom::hsa {

HostPages::HostPages(const HostNode& node, size_t size)
    : node(node), file(memfd_create("transom", MFD_CLOEXEC)) {
  const auto all = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  require(size < all && !exceeds_file_size_limit(size) && ftruncate(file.get(), size) == 0,
          "the host has too little memory, or the process too low a limit on files",
          CUDA_ERROR_OUT_OF_MEMORY);
}

HostMapping::HostMapping(uint64_t address, size_t size, const HostPages& pages)
    : address_(reinterpret_cast<void*>(address)), size_(size) {
  require(
      mmap(address_, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, pages.file.get(), 0) != MAP_FAILED,
      "the host's memory cannot be mapped", CUDA_ERROR_OUT_OF_MEMORY);
  try {
    locked_ = std::make_unique<LockedMemory>(pages.node, address_, size);
  } catch (...) {
    return_addresses();
    throw;
  }
}

HostMapping::~HostMapping() {
  locked_.reset();
  return_addresses();
}

void HostMapping::return_addresses() const {
  // If this fails, the pages stay until the range is freed.
  hold_addresses(address_, size_, MAP_FIXED);
}

}  // namespace transom::hsa
