#include "driver/graph/conversions.h"

#include <utility>

#include "core/graph/graph_memory.h"
#include "core/launch/arguments.h"

namespace transom::driver {
namespace {

core::ChildTask child_task_from(const CUDA_CHILD_GRAPH_NODE_PARAMS& child) {
  const auto graph = graph_for(child.graph);
  if (child.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE) return core::child_from(*graph);
  require(child.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE && !graph->is_child &&
              !graph->has_conditional_nodes(),
          "the graph cannot be moved");
  graph->is_child = true;
  return {graph};
}

core::ConditionalTask conditional_task_from(CUDA_CONDITIONAL_NODE_PARAMS& node) {
  require(node.type >= 0 && node.type <= CU_GRAPH_COND_TYPE_SWITCH,
          "there is no such type of conditional node");
  const unsigned max_bodies = node.type == CU_GRAPH_COND_TYPE_IF      ? 2
                              : node.type == CU_GRAPH_COND_TYPE_WHILE ? 1
                                                                      : UINT16_MAX;
  require(node.size != 0 && node.size <= max_bodies, "the node cannot have that many bodies");
  core::ConditionalTask task{.condition = core::find<core::Condition>(node.handle, kInvalidValue),
                             .type = node.type,
                             .body_handles = std::make_shared<std::vector<CUgraph>>()};
  require(!std::exchange(task.condition->has_node, true), "the handle belongs to another node already");
  while (task.bodies.size() < node.size) {
    const auto& body = task.bodies.emplace_back(std::make_shared<core::Graph>());
    body->is_child = true;
    task.body_handles->push_back(publish(body));
  }
  node.phGraph_out = task.body_handles->data();
  return task;
}

}  // namespace

std::vector<core::Edge> edges_from(const CUgraphNode* nodes, const CUgraphEdgeData* data, size_t count) {
  std::vector<core::Edge> edges;
  for (CUgraphNode node : array_of(nodes, count)) {
    edges.push_back({node_for(node).get(), data == nullptr ? CUgraphEdgeData{} : data[edges.size()]});
  }
  return edges;
}

void require_lossless(const CUgraphEdgeData& data, bool is_wanted) {
  require(is_wanted || std::bit_cast<uint64_t>(data) == 0, "an edge has data that this call would leave out",
          CUDA_ERROR_LOSSY_QUERY);
}

core::KernelTask task_from(const CUDA_KERNEL_NODE_PARAMS_v2& kernel) {
  const auto function = kernel.func != nullptr
                            ? core::find_function(kernel.func)
                            : core::find_function(reinterpret_cast<CUfunction>(kernel.kern),
                                                  core::context_or_current(kernel.ctx));
  return core::KernelTask(
      {.function = function,
       .grid = {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
       .block = {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
       .dynamic_shared_bytes = kernel.sharedMemBytes,
       .parameters = core::pack_parameters(function->kernel->interface, kernel.kernelParams, kernel.extra)});
}

core::KernelTask task_from(const CUDA_KERNEL_NODE_PARAMS_v1& kernel) {
  return task_from(CUDA_KERNEL_NODE_PARAMS_v2{kernel.func, kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ,
                                              kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ,
                                              kernel.sharedMemBytes, kernel.kernelParams, kernel.extra});
}

core::CopyTask task_from(const CUDA_MEMCPY3D& copy, CUcontext context) {
  return {{copy, core::Copy::Pageable::kInStreamOrder}, core::context_or_current(context)};
}

core::FillTask task_from(const CUDA_MEMSET_NODE_PARAMS& fill, CUcontext context) {
  require(fill.width != 0 && fill.height != 0, "the fill is empty");
  return {{fill}, core::context_or_current(context)};
}

core::HostFunction task_from(const CUDA_HOST_NODE_PARAMS& call) { return {call.fn, call.userData}; }

core::MemoryOperationsTask task_from(const CUDA_BATCH_MEM_OP_NODE_PARAMS& batch) {
  require_flags(batch.flags, 0);
  const auto operations = array_of(batch.paramArray, batch.count);
  return {{{operations.begin(), operations.end()}}, core::context_or_current(batch.ctx)};
}

core::AllocateTask task_from(const CUDA_MEM_ALLOC_NODE_PARAMS& allocation) {
  return {std::make_shared<core::GraphMemory>(allocation.poolProps,
                                              array_of(allocation.accessDescs, allocation.accessDescCount),
                                              allocation.bytesize)};
}

// The union's members are later versions of the separate calls' structures, with the same layouts.
core::Task task_from(CUgraphNodeParams& node) {
  switch (node.type) {
    case CU_GRAPH_NODE_TYPE_EMPTY: return core::EmptyTask{};
    case CU_GRAPH_NODE_TYPE_KERNEL: return task_from(std::bit_cast<CUDA_KERNEL_NODE_PARAMS_v2>(node.kernel));
    case CU_GRAPH_NODE_TYPE_MEMCPY: return task_from(node.memcpy.copyParams, node.memcpy.copyCtx);
    case CU_GRAPH_NODE_TYPE_MEMSET: {
      const auto& [to, pitch, value, element_bytes, width, height, context] = node.memset;
      return task_from(CUDA_MEMSET_NODE_PARAMS{to, pitch, value, element_bytes, width, height}, context);
    }
    case CU_GRAPH_NODE_TYPE_HOST: return core::HostFunction{node.host.fn, node.host.userData};
    case CU_GRAPH_NODE_TYPE_GRAPH: return child_task_from(node.graph);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return core::WaitTask{core::find<core::Event>(node.eventWait.event)};
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return core::RecordTask{core::find<core::Event>(node.eventRecord.event)};
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return task_from(std::bit_cast<CUDA_MEM_ALLOC_NODE_PARAMS>(node.alloc));
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return core::FreeTask{core::GraphMemory::at(node.free.dptr)};
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return task_from(std::bit_cast<CUDA_BATCH_MEM_OP_NODE_PARAMS>(node.memOp));
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      fail(CUDA_ERROR_NOT_SUPPORTED, "semaphore nodes are not supported");
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: return conditional_task_from(node.conditional);
    default: fail(kInvalidValue, "there is no such type of node");
  }
}

}  // namespace transom::driver
