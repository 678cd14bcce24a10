#include "emulator/memcheck.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include "support/lifetime.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::emulator::memcheck {
namespace {

// Each costs the process one of its limited number of mappings.
constexpr size_t kMaxRemembered = 4096;

struct Watched {
  u64 size;
  u64 number;
  bool is_live;
};

struct Registry {
  std::mutex mutex;
  std::map<u64, Watched> allocations;
  std::deque<std::pair<void*, size_t>> reserved;
  u64 count = 0;
  std::atomic<u64> generation = 0;
};

Registry& registry() { return immortal<Registry>(); }

}  // namespace

bool is_on() {
  static const bool on = is_switched_on("TRANSOM_MEMCHECK");
  return on;
}

void note_allocation(u64 address, u64 size, bool is_live) {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  if (is_live) {
    all.allocations[address] = {size, ++all.count, true};
  } else if (all.allocations.contains(address)) {
    all.allocations[address].is_live = false;
  }
  ++all.generation;
}

int unmap(void* address, size_t size) {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  const auto found = all.allocations.find(reinterpret_cast<u64>(address));
  if (found == all.allocations.end()) return munmap(address, size);
  found->second.is_live = false;
  all.reserved.emplace_back(address, size);
  if (all.reserved.size() > kMaxRemembered) {
    all.allocations.erase(reinterpret_cast<u64>(all.reserved.front().first));
    munmap(all.reserved.front().first, all.reserved.front().second);
    all.reserved.pop_front();
  }
  constexpr int kReserve = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  return mmap(address, size, PROT_NONE, kReserve, -1, 0) == MAP_FAILED ? -1 : 0;
}

u64 generation() { return is_on() ? registry().generation.load() : 0; }

void narrow(Mapping& mapping) {
  if (!is_on()) return;
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  const auto found = all.allocations.find(mapping.address);
  if (found == all.allocations.end()) return;
  const u64 size = found->second.is_live ? std::min(found->second.size, mapping.size) : 0;
  mapping.slack = std::min<u64>(mapping.size - size, UINT16_MAX);
  mapping.size = size;
}

Finding explain(const PageFault& fault) {
  const u64 address = fault.address;
  if (fault.read_only) return {"invalid", text("{:#x} is read-only", address)};
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  const auto distance = [&](const auto& entry) {
    const auto& [start, allocation] = entry;
    return address < start ? start - address : address - std::min(address, start + allocation.size - 1);
  };
  const auto nearest = std::ranges::min_element(all.allocations, {}, distance);
  if (nearest == all.allocations.end() || distance(*nearest) > 1 << 30) {
    return {"invalid", text("{:#x} is not near any allocation", address)};
  }
  const auto& [start, allocation] = *nearest;
  const std::string name = text("allocation {} ({} bytes at {:#x}){}", allocation.number, allocation.size,
                                start, allocation.is_live ? "" : ", which was freed");
  if (address < start)
    return {"out-of-bounds", text("{:#x} is {} bytes before {}", address, start - address, name)};
  if (address - start >= allocation.size) {
    return {"out-of-bounds",
            text("{:#x} is {} bytes after {}", address, address - start - allocation.size, name)};
  }
  const std::string inside = text("{:#x} is {} bytes inside {}", address, address - start, name);
  return allocation.is_live ? Finding{"invalid", inside + ", which this GPU may not use"}
                            : Finding{"use-after-free", inside};
}

}  // namespace transom::emulator::memcheck
