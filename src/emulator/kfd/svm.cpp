#include "emulator/kfd/svm.h"

#include <sys/mman.h>

#include <algorithm>

#include "emulator/kfd/buffers.h"
#include "emulator/statistics.h"

namespace transom::emulator {
namespace {

enum AttributeType : u32 {
  kPreferredLocation,
  kPrefetchLocation,
  kAccess,
  kAccessInPlace,
  kNoAccess,
  kSetFlags,
  kClearFlags,
  kGranularity,
};

enum Flag : u32 { kHostAccess = 1, kCoherent = 2, kGpuReadOnly = 8 };

constexpr u64 kPageBytes = 4096;
constexpr u32 kDefaultGranularity = 9;

// A page that was never touched has nothing to copy.
u64 populated_bytes(u64 address, u64 size) {
  std::vector<u8> pages(size / kPageBytes);
  mincore(reinterpret_cast<void*>(address), size, pages.data());
  return kPageBytes * std::ranges::count_if(pages, [](u8 page) { return (page & 1) != 0; });
}

}  // namespace

unsigned SvmRanges::index_of(u32 gpu_id) const {
  if (gpu_id - Gpu::kFirstId >= gpus_.size()) fail_with(EINVAL);
  return gpu_id - Gpu::kFirstId;
}

void SvmRanges::update_mappings(u64 address, const Range& range, std::bitset<kMaxGpus> mapped) {
  for (Gpu& gpu : gpus_) {
    if (range.access[gpu.index]) {
      gpu.memory.map({address, range.size, reinterpret_cast<u8*>(address),
                      range.is_writable && (range.flags & kGpuReadOnly) == 0, (range.flags & kCoherent) != 0,
                      range.location == gpu.id()},
                     nullptr);
    } else if (mapped[gpu.index]) {
      gpu.memory.unmap(address, range.size);
    }
  }
}

void SvmRanges::split_at(u64 address) {
  const auto after = ranges_.lower_bound(address);
  if (after == ranges_.begin()) return;
  auto& [start, front] = *std::prev(after);
  if (start + front.size <= address) return;
  Range& back = ranges_[address] = front;
  back.size -= front.size = address - start;
  // In this order, a running kernel never finds a gap.
  update_mappings(address, back, {});
  update_mappings(start, front, {});
}

void SvmRanges::apply(Range& range, const Attribute& attribute) const {
  switch (attribute.type) {
    case kPreferredLocation: range.preferred = attribute.value; break;
    case kPrefetchLocation: range.prefetched = attribute.value; break;
    case kAccess:
    case kAccessInPlace:
    case kNoAccess: range.access[index_of(attribute.value)] = attribute.type != kNoAccess; break;
    case kSetFlags: range.flags |= attribute.value; break;
    case kClearFlags: range.flags &= ~attribute.value; break;
    case kGranularity: break;
    default: fail_with(EINVAL);
  }
}

// Pages cannot lie in one GPU while another has access, unless XGMI joins them. An APU's stay where they are.
void SvmRanges::migrate(u64 address, Range& range) const {
  if (range.prefetched == kUndefined) return;
  u32 best = range.prefetched;
  if (best != kHost &&
      (std::bitset(range.access).reset(index_of(best)).any() || gpus_[index_of(best)].model.has(kApu)))
    best = kHost;
  if (best == range.location) return;
  for (const u32 end : {best, range.location}) {
    if (end != kHost)
      record_bus_traffic(gpus_[index_of(end)].model, BusTraffic::kMigrations,
                         populated_bytes(address, range.size));
  }
  range.location = best;
}

void SvmRanges::set(u64 address, u64 size, std::span<const Attribute> attributes) {
  if (size == 0 || (address | size) % kPageBytes != 0) fail_with(EINVAL);
  auto* const host = reinterpret_cast<u8*>(address);
  if (!can_access(host, size, false)) fail_with(EFAULT);
  const std::lock_guard lock(mutex_);
  const u64 end = address + size;
  split_at(address);
  split_at(end);
  for (u64 at = address; at != end; at += ranges_[at].size) {
    const auto next = ranges_.lower_bound(at);
    if (next == ranges_.end() || next->first != at) {
      ranges_[at] = {.size = (next == ranges_.end() ? end : std::min(end, next->first)) - at,
                     .flags = kHostAccess | kCoherent};
    }
    Range& range = ranges_[at];
    const auto mapped = range.access;
    range.is_writable = can_access(host + (at - address), range.size, true);
    for (const Attribute& attribute : attributes) apply(range, attribute);
    migrate(at, range);
    update_mappings(at, range, mapped);
  }
}

void SvmRanges::get(u64 address, u64 size, std::span<Attribute> attributes) {
  const std::lock_guard lock(mutex_);
  split_at(address);
  split_at(address + size);
  std::optional<Range> common;
  u32 any_flags = 0;
  for (auto at = ranges_.lower_bound(address); at != ranges_.lower_bound(address + size); ++at) {
    const Range& range = at->second;
    if (!common) common = range;
    common->flags &= range.flags;
    any_flags |= range.flags;
    common->access &= range.access;
    if (common->preferred != range.preferred) common->preferred = kUndefined;
    if (common->prefetched != range.prefetched) common->prefetched = kUndefined;
  }
  const Range agreed = common.value_or(Range{});
  for (auto& [type, value] : attributes) {
    switch (type) {
      case kPreferredLocation: value = agreed.preferred; break;
      case kPrefetchLocation: value = agreed.prefetched; break;
      case kAccess: type = agreed.access[index_of(value)] ? kAccess : kNoAccess; break;
      case kSetFlags: value = agreed.flags; break;
      case kClearFlags: value = ~any_flags; break;
      case kGranularity: value = kDefaultGranularity; break;
      default: fail_with(EINVAL);
    }
  }
}

void SvmRanges::forget(u64 address, u64 size) {
  const std::lock_guard lock(mutex_);
  split_at(address);
  split_at(address + size);
  for (auto at = ranges_.lower_bound(address); at != ranges_.end() && at->first < address + size;) {
    update_mappings(at->first, {.size = at->second.size}, at->second.access);
    at = ranges_.erase(at);
  }
}

}  // namespace transom::emulator
