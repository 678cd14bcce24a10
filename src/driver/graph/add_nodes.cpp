#include "core/graph/graph_memory.h"
#include "driver/graph/conversions.h"

namespace transom::driver {
namespace {

void add_node(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, core::Task task,
              const CUgraphEdgeData* edges = nullptr) {
  out(node).set(handle_of(graph_for(graph)->add(std::move(task), edges_from(after, edges, count))));
}

CUdeviceptr address_allocated_by(CUgraphNode node) {
  return std::get<core::AllocateTask>(node_for(node)->task).memory->address();
}

}  // namespace

void cuGraphAddNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                       const CUgraphEdgeData* edges, size_t count, CUgraphNodeParams* parameters) {
  add_node(node, graph, after, count, task_from(deref(parameters)), edges);
  if (parameters->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) parameters->alloc.dptr = address_allocated_by(*node);
}

void cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                    CUgraphNodeParams* parameters) {
  driver::cuGraphAddNode_v2(node, graph, after, nullptr, count, parameters);
}

void cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count) {
  add_node(node, graph, after, count, core::EmptyTask{});
}

void cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                          const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  add_node(node, graph, after, count, task_from(deref(kernel)));
}

void cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                             const CUDA_KERNEL_NODE_PARAMS_v2* kernel) {
  add_node(node, graph, after, count, task_from(deref(kernel)));
}

void cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                          const CUDA_MEMCPY3D* copy, CUcontext context) {
  add_node(node, graph, after, count, task_from(deref(copy), context));
}

void cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                          const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext context) {
  add_node(node, graph, after, count, task_from(deref(fill), context));
}

void cuGraphAddHostNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                        const CUDA_HOST_NODE_PARAMS* call) {
  add_node(node, graph, after, count, task_from(deref(call)));
}

void cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                               CUevent event) {
  add_node(node, graph, after, count, core::RecordTask{core::find<core::Event>(event)});
}

void cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                             CUevent event) {
  add_node(node, graph, after, count, core::WaitTask{core::find<core::Event>(event)});
}

void cuGraphAddBatchMemOpNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  add_node(node, graph, after, count, task_from(deref(batch)));
}

void cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              CUgraph child) {
  add_node(node, graph, after, count, core::child_from(*graph_for(child)));
}

void cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                            CUDA_MEM_ALLOC_NODE_PARAMS* allocation) {
  add_node(node, graph, after, count, task_from(deref(allocation)));
  allocation->dptr = address_allocated_by(*node);
}

void cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                           CUdeviceptr address) {
  add_node(node, graph, after, count, core::FreeTask{core::GraphMemory::at(address)});
}

}  // namespace transom::driver
