// The process's heaps: one for each GPU, one for each of the host's NUMA nodes, and one for managed memory.
#pragma once
#include "core/device/device.h"
#include "core/memory/heap.h"

namespace transom::core {

Heap& device_heap(const Device& device);
// Throws if there is none of that number.
const hsa::HostNode& numa_node(int number);
Heap& pinned_heap(const hsa::HostNode& node);
// Pinned memory near the device, where the kernel driver has no SVM.
Heap& managed_heap(const Device& device);

// Gives the kernel driver all that is idle. Returns whether there was any.
bool release_idle_memory();

// Call it once a pool or a stream has been left holding freed memory.
void expect_trim();
// Brings every pool down to its release threshold, as each synchronisation does.
void trim_pools();

}  // namespace transom::core
