#include "core/memory/heaps.h"

#include <unistd.h>

#include "core/base/host_threads.h"
#include "core/base/phase.h"
#include "core/device/emulator_checks.h"
#include "hsa/svm.h"
#include "support/lifetime.h"

namespace transom::core {
namespace {

struct Heaps {
  std::mutex mutex;
  std::map<const void*, Heap> by_place;
  std::atomic<bool> needs_trim = false;

  std::vector<Heap*> all() {
    const std::lock_guard lock(mutex);
    std::vector<Heap*> heaps;
    heaps.reserve(by_place.size());
    for (auto& [place, heap] : by_place) heaps.push_back(&heap);
    return heaps;
  }
};

// A cache has one timer at a time.
void release_later(ChunkCache& cache) {
  struct Watched : std::set<const ChunkCache*> {
    std::mutex mutex;
  };
  auto& watched = immortal<Watched>();
  const std::lock_guard lock(watched.mutex);
  if (watched.contains(&cache)) return;
  const bool is_started = run_after(ChunkCache::kLinger / 4, [&cache, &watched] {
    const auto running = hold_off_exit();
    std::unique_lock timer_lock(watched.mutex);
    watched.erase(&cache);
    timer_lock.unlock();
    cache.release(ChunkCache::kLinger);
    if (cache.bytes() != 0) release_later(cache);
  });
  if (is_started) {
    watched.insert(&cache);
  } else {
    cache.release();
  }
}

template <class Memory>
ChunkPointer chunk_of(const std::shared_ptr<Memory>& memory) {
  return std::make_shared<Chunk>(memory->address(), memory->size(), memory,
                                 std::is_same_v<Memory, hsa::SvmMemory>);
}

uint64_t host_bytes(int which) { return sysconf(which) * sysconf(_SC_PAGESIZE); }

ChunkSource host_source(std::function<ChunkPointer(size_t)> make) {
  return {host_bytes(_SC_PHYS_PAGES), std::move(make), [] { return host_bytes(_SC_AVPHYS_PAGES); }};
}

template <class Describe>
Heap& heap_at(const void* place, const Describe& describe) {
  auto& heaps = immortal<Heaps>();
  const std::lock_guard lock(heaps.mutex);
  if (const auto found = heaps.by_place.find(place); found != heaps.by_place.end()) return found->second;
  ChunkSource source = describe();
  source.on_idle = release_later;
  source.is_guarded = is_checking_memory();
  return heaps.by_place.try_emplace(place, std::move(source)).first->second;
}

}  // namespace

Heap& device_heap(const Device& device) {
  return heap_at(&device, [&gpu = device.gpu] {
    return ChunkSource{gpu.memory_bytes,
                       [&gpu](size_t size) {
                         return chunk_of(std::make_shared<hsa::Memory>(hsa::Memory::on_gpu(gpu, size)));
                       },
                       [&gpu] { return gpu.free_bytes(); }};
  });
}

const hsa::HostNode& numa_node(int number) {
  const auto& hosts = hsa::system().hosts;
  const auto node = std::ranges::find(hosts, number, &hsa::HostNode::number);
  require(node != hosts.end(), "the host has no such NUMA node");
  return *node;
}

Heap& pinned_heap(const hsa::HostNode& node) {
  return heap_at(&node, [&] {
    return host_source([&node](size_t size) {
      return chunk_of(std::make_shared<hsa::Memory>(hsa::Memory::on_host(node, size)));
    });
  });
}

// The memory checker's guards lie around ROCr's own allocations.
Heap& managed_heap(const Device& device) {
  if (!hsa::system().has_svm || is_checking_memory()) return pinned_heap(*device.gpu.host);
  return heap_at(nullptr, [] {
    return host_source([](size_t size) { return chunk_of(std::make_shared<hsa::SvmMemory>(size)); });
  });
}

bool release_idle_memory() {
  bool has_released = false;
  for (Heap* heap : immortal<Heaps>().all()) has_released |= heap->release_idle();
  return has_released;
}

void expect_trim() { immortal<Heaps>().needs_trim = true; }

void trim_pools() {
  auto& heaps = immortal<Heaps>();
  if (!heaps.needs_trim || !heaps.needs_trim.exchange(false)) return;
  for (Heap* heap : heaps.all()) {
    if (heap->trim()) expect_trim();
  }
}

}  // namespace transom::core
