#pragma once
#include "core/memory/pool.h"

namespace transom::core {

// Device memory that a graph has reserved. Allocation nodes whose lives do not overlap use it in turn.
class GraphStorage {
 public:
  GraphStorage(Device& device, size_t size);
  GraphStorage(const GraphStorage&) = delete;
  GraphStorage& operator=(const GraphStorage&) = delete;
  ~GraphStorage();

  const AllocationPointer allocation;
};

// The memory of an allocation node. Its address is fixed once the node is in a graph, and it is live from
// each launch until it is freed.
class GraphMemory : public std::enable_shared_from_this<GraphMemory> {
 public:
  // The last to have been placed at an address. Throws if there is none.
  static std::shared_ptr<GraphMemory> at(uint64_t address);

  GraphMemory(const CUmemPoolProps& properties, std::span<const CUmemAccessDesc> access, size_t size);
  GraphMemory(const GraphMemory&) = delete;
  GraphMemory& operator=(const GraphMemory&) = delete;
  ~GraphMemory();

  void place(std::shared_ptr<GraphStorage> storage, uint64_t address);
  const GraphStorage& storage() const { return *storage_; }
  uint64_t address() const { return address_; }

  bool is_live() const;
  void set_live(bool is_live);
  // For a call outside any graph. With no stream, it waits for all work.
  void free(Stream* stream);

  const CUmemPoolProps properties;
  const std::vector<CUmemAccessDesc> access;
  const size_t size;

 private:
  std::shared_ptr<GraphStorage> storage_;
  uint64_t address_ = 0;
  std::shared_ptr<GraphMemory> while_live_;  // Itself, so that it outlasts its graph.
};

bool is_graph_memory(uint64_t address);

uint64_t graph_memory_attribute(const Device& device, CUgraphMem_attribute attribute);
void set_graph_memory_attribute(const Device& device, CUgraphMem_attribute attribute, uint64_t value);

}  // namespace transom::core
