#include "core/launch/fused_launch.h"

#include "core/launch/arguments.h"
#include "core/launch/kernel_times.h"
#include "core/memory/allocation.h"
#include "support/arithmetic.h"

namespace transom::core {
namespace {

constexpr size_t kMaxParts = 8;
constexpr size_t kMaxSegmentBytes = 4096;
// A larger grid would gain little, and could lose occupancy to its neighbour's registers.
constexpr uint64_t kMaxThreads = 1 << 18;

bool is_small(const KernelLaunch& launch) {
  const auto& [grid, block] = std::tie(launch.grid, launch.block);
  return grid[0] <= jit::Footprint::kMaxBlocks && grid[1] == 1 && grid[2] == 1 &&
         uint64_t{grid[0]} * block[0] * block[1] * block[2] <= kMaxThreads;
}

// Memory that was mapped or opened may lie at several addresses, and so may the host's.
bool has_one_address(uint64_t address) {
  const AllocationPointer allocation = find_allocation(address);
  return allocation && !allocation->is_on_host() && !allocation->is_foreign();
}

}  // namespace

bool FusedLaunch::suits(const KernelLaunch& launch, const PrebuiltLaunch& prebuilt) const {
  const KernelCode& code = prebuilt.code();
  if (code.resources.footprints.empty() || code.specialisation.block.empty() ||
      code.resources.reads_grid_id || !is_small(launch) || size() == kMaxParts ||
      4 * (segment_.size() + prebuilt.segment().size()) > kMaxSegmentBytes)
    return false;
  if (launches_.empty()) return true;
  const KernelLaunch& first = *launches_[0];
  return launch.grid == first.grid && launch.block == first.block &&
         launch.function->context == first.function->context &&
         code.resources.flushes_subnormals == parts_[0].code->resources.flushes_subnormals;
}

bool FusedLaunch::crosses_blocks(const Region& a, const Region& b) {
  if ((!a.writes && !b.writes) || a.limit <= b.first || b.limit <= a.first) return false;
  return a.stride != b.stride || std::max(a.end, b.end) - std::min(a.first, b.first) > a.stride;
}

bool FusedLaunch::add(const KernelLaunch& launch, const PrebuiltLaunch& prebuilt) {
  if (!suits(launch, prebuilt)) return false;
  std::vector<Region> added;
  for (const auto& [pointer, writes, first, end, stride, limit] : prebuilt.code().resources.footprints) {
    const uint64_t address = pointer_in(prebuilt.segment(), pointer);
    if (!has_one_address(address)) return false;
    const auto base = static_cast<int64_t>(address);
    added.emplace_back(writes, base + first, base + end, stride,
                       base + std::min(limit, end + stride * (launch.grid[0] - 1)));
    const auto is_crossed = [&](const Region& earlier) { return crosses_blocks(earlier, added.back()); };
    if (launch.grid[0] > 1 && std::ranges::any_of(regions_, is_crossed)) return false;
  }
  regions_.insert(regions_.end(), added.begin(), added.end());
  launches_.push_back(&launch);
  parts_.emplace_back(launch.function->kernel, &prebuilt.code());
  segment_.insert(segment_.end(), prebuilt.segment().begin(), prebuilt.segment().end());
  segment_.resize(align_up(segment_.size(), jit::kFusedAlignment / 4));
  return true;
}

bool FusedLaunch::prepare() {
  const KernelLaunch& first = *launches_[0];
  const KernelCode* code = fused_code(first.function->context->device, parts_);
  if (code == nullptr) return false;
  shape_ = dispatch_shape(first, *code);
  return true;
}

Dispatch FusedLaunch::dispatch(Stream& stream) const {
  if (is_recording_kernels()) {
    for (const KernelLaunch* launch : launches_) count_kernel(*launch);
  }
  stream.context->launches += size();
  return {.shape = shape_,
          .arguments = std::as_bytes(std::span(segment_)),
          .writes_through = std::ranges::all_of(
              parts_, [](const FusedPart& part) { return part.code->resources.writes_through; })};
}

}  // namespace transom::core
