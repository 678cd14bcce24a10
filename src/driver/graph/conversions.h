// From the driver's descriptions of nodes and edges to the core's.
#pragma once
#include "core/graph/executable_graph.h"
#include "driver/exported.h"

namespace transom::driver {

// The graph calls report a bad handle as an invalid value.
inline std::shared_ptr<core::Graph> graph_for(CUgraph graph) {
  return core::find<core::Graph>(graph, kInvalidValue);
}
inline std::shared_ptr<core::Node> node_for(CUgraphNode node) {
  return core::find<core::Node>(node, kInvalidValue);
}
inline std::shared_ptr<core::ExecutableGraph> executable_for(CUgraphExec executable) {
  return core::find<core::ExecutableGraph>(executable, kInvalidValue);
}

std::vector<core::Edge> edges_from(const CUgraphNode* nodes, const CUgraphEdgeData* data, size_t count);
// Refuses to drop an edge's data in silence.
void require_lossless(const CUgraphEdgeData& data, bool is_wanted);

core::KernelTask task_from(const CUDA_KERNEL_NODE_PARAMS_v1& kernel);
core::KernelTask task_from(const CUDA_KERNEL_NODE_PARAMS_v2& kernel);
core::CopyTask task_from(const CUDA_MEMCPY3D& copy, CUcontext context);
core::FillTask task_from(const CUDA_MEMSET_NODE_PARAMS& fill, CUcontext context);
core::HostFunction task_from(const CUDA_HOST_NODE_PARAMS& call);
core::MemoryOperationsTask task_from(const CUDA_BATCH_MEM_OP_NODE_PARAMS& batch);
// Writes the address back.
core::AllocateTask task_from(const CUDA_MEM_ALLOC_NODE_PARAMS& allocation);
core::Task task_from(CUgraphNodeParams& node);

}  // namespace transom::driver
