#include "core/graph/graph_arena.h"

#include <unordered_set>

#include "core/device/device_list.h"
#include "core/device/emulator_checks.h"
#include "core/graph/graph.h"

namespace transom::core {

// An earlier allocation node has taken over all that lay before it, so the search ends there.
GraphArena::Lists GraphArena::inherit(const Node& node) {
  Lists inherited;
  std::unordered_set<const Node*> seen;
  for (std::vector<const Node*> next{&node}; !next.empty() && !free_after_.empty();) {
    const Node& at = *next.back();
    next.pop_back();
    if (auto entry = free_after_.extract(at.id())) {
      for (auto& [device, list] : entry.mapped()) inherited[device].add_all(std::move(list));
    }
    if (&at != &node && std::holds_alternative<AllocateTask>(at.task)) continue;
    for (const Edge& edge : at.dependencies) {
      if (seen.insert(edge.node).second) next.push_back(edge.node);
    }
  }
  return inherited;
}

std::shared_ptr<GraphStorage> GraphArena::add_storage(Device& device, uint64_t needed, uint64_t preferred) {
  std::shared_ptr<GraphStorage> storage;
  try {
    storage = std::make_shared<GraphStorage>(device, preferred);
  } catch (const ApiError&) {
    if (preferred == needed) throw;
    storage = std::make_shared<GraphStorage>(device, needed);
  }
  return storages_[storage->allocation->address] = storage;
}

void GraphArena::allocate(const Node& node, GraphMemory& memory) {
  Device& device = device_at(memory.properties.location.id);
  const auto [asked, size, alignment, stream] = BlockRequest::for_bytes(memory.size);
  Lists inherited = inherit(node);
  FreeList& list = (free_after_[node.id()] = std::move(inherited))[device.ordinal];
  if (const auto range = list.best_fit(size, alignment))
    return memory.place(storages_.at(range->chunk), list.cut(*range, size, alignment));
  // Doubling keeps a run of ever larger temporaries within four times the largest.
  const uint64_t needed = is_checking_memory() ? asked : size;
  const auto storage = add_storage(device, needed, std::max(needed, 2 * list.largest()));
  const Allocation& whole = *storage->allocation;
  if (whole.size > size) list.add({whole.address, whole.address + size, whole.size - size});
  memory.place(storage, whole.address);
}

void GraphArena::free(const Node& node, const std::shared_ptr<GraphMemory>& memory) {
  require(freed_.insert(memory).second, "the graph frees that memory already");
  const Allocation& whole = *memory->storage().allocation;
  if (!storages_.contains(whole.address) || is_checking_memory()) return;
  free_after_[node.id()][whole.device->ordinal].add(
      {whole.address, memory->address(), BlockRequest::for_bytes(memory->size).size});
}

}  // namespace transom::core
