#include "core/memory/managed_hints.h"

#include "support/arithmetic.h"

namespace transom::core {

std::pair<ManagedHints::Runs::iterator, ManagedHints::Runs::iterator> ManagedHints::cut_out(uint64_t address,
                                                                                            size_t size) {
  constexpr uint64_t kPage = 4096;
  const auto cut_at = [&](uint64_t edge) {
    return runs_.emplace(edge, std::prev(runs_.upper_bound(edge))->second).first;
  };
  return {cut_at(address / kPage * kPage), cut_at(align_up(address + size, kPage))};
}

void ManagedHints::change(uint64_t address, size_t size, const std::function<void(Hints&)>& edit) {
  const std::lock_guard lock(mutex_);
  for (auto [run, end] = cut_out(address, size); run != end; ++run) edit(run->second);
}

ManagedHints::Hints ManagedHints::common(uint64_t address, size_t size) {
  const auto keep_if_same = [](CUmemLocation& kept, const CUmemLocation& other) {
    if (kept.type != other.type || kept.id != other.id) kept = Hints{}.preferred;
  };
  const std::lock_guard lock(mutex_);
  auto [run, end] = cut_out(address, size);
  Hints agreed = run->second;
  for (; run != end; ++run) {
    const Hints& hints = run->second;
    agreed.is_read_mostly &= hints.is_read_mostly;
    keep_if_same(agreed.preferred, hints.preferred);
    keep_if_same(agreed.prefetched, hints.prefetched);
    std::erase_if(agreed.accessors, [&](CUdevice device) { return !hints.accessors.contains(device); });
  }
  return agreed;
}

}  // namespace transom::core
