#pragma once
#include "core/memory/pool.h"

namespace transom::core {

// The memory of an allocation node. It is reserved from the node's creation, which fixes its address, and
// is live from each launch until it is freed.
class GraphMemory : public std::enable_shared_from_this<GraphMemory> {
 public:
  static std::shared_ptr<GraphMemory> create(const CUmemPoolProps& properties,
                                             std::span<const CUmemAccessDesc> access, size_t size);
  // Throws unless an allocation node made the address.
  static std::shared_ptr<GraphMemory> at(uint64_t address);

  GraphMemory(const CUmemPoolProps& properties, std::span<const CUmemAccessDesc> access, size_t size);
  GraphMemory(const GraphMemory&) = delete;
  GraphMemory& operator=(const GraphMemory&) = delete;
  ~GraphMemory();

  const Allocation& allocation() const { return *allocation_; }
  bool is_live() const;
  void set_live(bool is_live);

  const CUmemPoolProps properties;
  const std::vector<CUmemAccessDesc> access;

 private:
  AllocationPointer allocation_;
  std::shared_ptr<GraphMemory> while_live_;  // Itself, so that it outlasts its graph.
};

uint64_t graph_memory_attribute(const Device& device, CUgraphMem_attribute attribute);
void set_graph_memory_attribute(const Device& device, CUgraphMem_attribute attribute, uint64_t value);

}  // namespace transom::core
