#include "core/graph/graph.h"
#include "core/graph/graph_memory.h"
#include "support/text.h"

namespace transom::core {
namespace {

// PTX names need no escaping.
std::string label_of(const Task& task) {
  return std::visit(
      Overloaded{
          [](const KernelTask& kernel) {
            const auto& [function, grid, block, shared_bytes, is_cooperative, parameters] = kernel.launch;
            return text("KERNEL\\n{}\\n<<<({},{},{}), ({},{},{}), {}>>>", function->kernel->interface.name,
                        grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes);
          },
          [](const CopyTask& copy) {
            return text("MEMCPY\\n{} x {} x {} bytes", copy.work.box.WidthInBytes, copy.work.box.Height,
                        copy.work.box.Depth);
          },
          [](const FillTask& fill) {
            return text("MEMSET\\n{} x {} to {:#x}", fill.work.box.width, fill.work.box.height,
                        fill.work.box.value);
          },
          [](const AllocateTask& allocate) { return text("MEM_ALLOC\\n{} bytes", allocate.memory->size); },
          [](const FreeTask& free) { return text("MEM_FREE\\n{:#x}", free.memory->address()); },
          [](const MemoryOperationsTask& batch) {
            return text("BATCH_MEM_OP\\n{}", batch.work.operations.size());
          },
          [](const HostFunction&) { return text("HOST"); }, [](const ChildTask&) { return text("GRAPH"); },
          [](const ConditionalTask&) { return text("CONDITIONAL"); },
          [](const WaitTask&) { return text("EVENT_WAIT"); },
          [](const RecordTask&) { return text("EVENT_RECORD"); },
          [](const EmptyTask&) { return text("EMPTY"); }},
      task);
}

std::string cluster_of(const Graph& graph) {
  std::string dot = text("subgraph cluster_{:x} {{\n", graph.id());
  for (const auto& node : graph.nodes()) {
    dot += text("n{:x} [shape=box, label=\"{}\"];\n", node->id(), label_of(node->task));
    for (const Edge& edge : node->dependencies) dot += text("n{:x} -> n{:x};\n", edge.node->id(), node->id());
    for (const auto& inner : graphs_in(node->task)) dot += cluster_of(*inner);
  }
  return dot + "}\n";
}

}  // namespace

std::string to_dot(const Graph& graph) { return "digraph dot {\n" + cluster_of(graph) + "}\n"; }

}  // namespace transom::core
