#include "core/code/occupancy.h"

#include <ranges>

#include "core/device/capability.h"
#include "support/arithmetic.h"

namespace transom::core {

uint32_t resident_blocks(Function& function, uint32_t block_threads, size_t dynamic_shared_bytes) {
  const Device& device = function.context->device;
  Kernel& kernel = *function.kernel;
  if (dynamic_shared_bytes > kernel.max_dynamic_shared_bytes(device, function.settings)) return 0;
  const LaunchShape launch{.block = {block_threads, 1, 1},
                           .dynamic_shared_bytes = static_cast<uint32_t>(dynamic_shared_bytes)};
  // The application sized its grid for a block that fills a multiprocessor.
  if (kernel.shared_place(device, launch) != SharedIn::kLds)
    return block_threads <= kernel.interface.max_threads ? 1 : 0;
  const KernelCode& code = kernel.general_code(device, SharedIn::kLds, launch);
  if (block_threads > code.resources.max_threads) return 0;

  const Multiprocessors& unit = device.multiprocessors;
  const uint32_t waves = std::min(unit.waves, code.resources.waves_per_simd * unit.simds);
  uint64_t blocks = std::min<uint64_t>(
      unit.blocks, waves / divide_up(block_threads << code.resources.is_mirrored, device.wave_size));
  const uint64_t lds_bytes = code.symbol.group_bytes + dynamic_shared_bytes;
  if (lds_bytes != 0)
    blocks = std::min(blocks,
                      unit.shared_bytes / align_up(lds_bytes, jit::find_gpu(device.gpu.isa)->shared_granule));
  // Nor more than the shared memory that the device reports would hold, though one block always runs.
  const SharedMemoryLimits reported = shared_memory_limits();
  if (const uint64_t bytes = kernel.interface.static_shared_bytes + dynamic_shared_bytes; bytes != 0)
    blocks = std::min(
        blocks, std::max<uint64_t>(reported.per_multiprocessor / (bytes + reported.reserved_per_block), 1));
  return blocks;
}

BestBlock best_block(Function& function, uint32_t max_threads,
                     const std::function<size_t(uint32_t threads)>& dynamic_shared_bytes) {
  const Device& device = function.context->device;
  const uint32_t limit = std::min(max_threads, function.kernel->usual_code(device).resources.max_threads);
  BestBlock best;
  for (uint32_t rounded = align_up(limit, kWarpSize); rounded != 0; rounded -= kWarpSize) {
    const uint32_t threads = std::min(rounded, limit);
    const uint32_t grid =
        resident_blocks(function, threads, dynamic_shared_bytes(threads)) * device.multiprocessors.count;
    if (uint64_t{grid} * threads > uint64_t{best.grid} * best.threads) best = {threads, grid};
  }
  return best;
}

size_t available_dynamic_shared(Function& function, uint32_t blocks, uint32_t block_threads) {
  const auto sizes = std::views::iota(0U, shared_memory_limits().per_block + 1);
  const auto first_too_large = std::ranges::partition_point(
      sizes, [&](uint32_t bytes) { return resident_blocks(function, block_threads, bytes) >= blocks; });
  require(first_too_large != sizes.begin(), "that many blocks never fit in a multiprocessor");
  return first_too_large - sizes.begin() - 1;
}

}  // namespace transom::core
