// Moves managed memory's pages, where the kernel driver has SVM. Otherwise they stay on the host.
#pragma once
#include "core/memory/allocation.h"

namespace transom::core {

// Null stands for the host.
const Device* device_of_location(const CUmemLocation& location);
// Where a range was last sent, if all of it went to one GPU.
const Device* resident_device(const Allocation& allocation, uint64_t address, size_t size);

void prefetch(Stream& stream, const AllocationPointer& allocation, uint64_t address, size_t size,
              const Device* to);
// Tells the kernel driver of advice that has been recorded.
void pass_on_advice(const AllocationPointer& allocation, uint64_t address, size_t size, CUmem_advise advice,
                    const CUmemLocation& location);

// CUDA moves pages to their preferred GPU when a kernel faults on them. Without XNACK there is no such fault,
// so the device's next launch fetches them.
void fetch_preferred_pages(Stream& stream);

}  // namespace transom::core
