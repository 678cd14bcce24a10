// Memory and pools that other processes open. The handles travel between processes, which may run
// different releases, so docs/formats.md fixes their layout.
#pragma once
#include "core/memory/pool.h"

namespace transom::core {

using ExportedMemory = std::array<char, 64>;

ExportedMemory export_memory(const Allocation& allocation);
// Opening the same memory again gives the same address, and needs another close.
uint64_t open_memory(const std::shared_ptr<Context>& context, const ExportedMemory& exported);
void close_memory(uint64_t address);

// Returns a file descriptor.
int export_pool(const MemoryPool& pool);
std::shared_ptr<MemoryPool> import_pool(int descriptor);
uint64_t import_pool_memory(const MemoryPool& pool, const ExportedMemory& exported);

}  // namespace transom::core
