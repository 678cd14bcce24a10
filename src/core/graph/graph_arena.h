// Places a graph's allocation nodes. One may have the memory of any that was freed by a node before it.
#pragma once
#include "core/graph/graph_memory.h"

namespace transom::core {

class Node;

class GraphArena {
 public:
  // The node has its dependencies already.
  void allocate(const Node& node, GraphMemory& memory);
  void free(const Node& node, const std::shared_ptr<GraphMemory>& memory);

 private:
  using Lists = std::map<int, FreeList>;  // By device.

  Lists inherit(const Node& node);
  std::shared_ptr<GraphStorage> add_storage(Device& device, uint64_t needed, uint64_t preferred);

  std::map<uint64_t, std::shared_ptr<GraphStorage>> storages_;
  std::map<uint64_t, Lists> free_after_;  // What only the descendants of a node may use, by its id.
  std::set<std::shared_ptr<GraphMemory>> freed_;
};

}  // namespace transom::core
