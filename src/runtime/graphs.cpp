// The graph calls whose descriptions differ from the driver's. The rest are forwarded.
#include <bit>

#include "runtime/copies.h"

namespace transom::runtime {
namespace {

CUcontext current_context() {
  CUcontext context = nullptr;
  cu::CtxGetCurrent(&context);
  return context;
}

// Both versions of the runtime's description have these fields.
template <class Kernel>
CUDA_KERNEL_NODE_PARAMS_v2 kernel_node(const Kernel& kernel) {
  const auto& [function, grid, block, shared_bytes, parameters, extra] = kernel;
  return {function_for(function), grid.x,     grid.y, grid.z, block.x, block.y, block.z,
          shared_bytes,           parameters, extra};
}

CUgraphNodeParams converted_node(const cudaGraphNodeParams& given) {
  auto node = std::bit_cast<CUgraphNodeParams>(given);
  if (given.type == cudaGraphNodeTypeKernel)
    node.kernel = std::bit_cast<CUDA_KERNEL_NODE_PARAMS_v3>(kernel_node(given.kernel));
  if (given.type == cudaGraphNodeTypeMemcpy)
    node.memcpy = {.copyCtx = current_context(), .copyParams = describe_copy(given.memcpy.copyParams)};
  if (given.type == cudaGraphNodeTypeMemset) node.memset.ctx = current_context();
  if (given.type == cudaGraphNodeTypeConditional) node.conditional.ctx = current_context();
  return node;
}

const CUDA_MEMSET_NODE_PARAMS* fill_node(const cudaMemsetParams* fill) {
  static_assert(sizeof(cudaMemsetParams) == sizeof(CUDA_MEMSET_NODE_PARAMS));
  return reinterpret_cast<const CUDA_MEMSET_NODE_PARAMS*>(fill);
}

void add_copy(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
              const CUDA_MEMCPY3D& copy) {
  cu::GraphAddMemcpyNode(node, graph, after, count, &copy, current_context());
}

void set_copy(CUgraphNode node, const CUDA_MEMCPY3D& copy) { cu::GraphMemcpyNodeSetParams(node, &copy); }

void set_copy(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D& copy) {
  cu::GraphExecMemcpyNodeSetParams(executable, node, &copy, current_context());
}

}  // namespace

void cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                      const cudaGraphEdgeData* edges, size_t count, cudaGraphNodeParams* parameters) {
  CUgraphNodeParams converted = converted_node(deref(parameters));
  cu::GraphAddNode_v2(node, graph, after, reinterpret_cast<const CUgraphEdgeData*>(edges), count, &converted);
  if (parameters->type == cudaGraphNodeTypeMemAlloc)
    parameters->alloc.dptr = reinterpret_cast<void*>(converted.alloc.dptr);
  if (parameters->type == cudaGraphNodeTypeConditional)
    parameters->conditional.phGraph_out = converted.conditional.phGraph_out;
}

void cuda12::cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                              size_t count, cudaGraphNodeParams* parameters) {
  runtime::cudaGraphAddNode(node, graph, after, nullptr, count, parameters);
}

void cuda12::cudaGraphAddNode_v2(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                 const cudaGraphEdgeData* edges, size_t count,
                                 cudaGraphNodeParams* parameters) {
  runtime::cudaGraphAddNode(node, graph, after, edges, count, parameters);
}

void cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                      unsigned launch_value, unsigned flags) {
  cu::GraphConditionalHandleCreate(reinterpret_cast<CUgraphConditionalHandle*>(handle), graph,
                                   current_context(), launch_value, flags);
}

void cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* parameters) {
  CUgraphNodeParams converted = converted_node(deref(parameters));
  cu::GraphNodeSetParams(node, &converted);
}

void cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                cudaGraphNodeParams* parameters) {
  CUgraphNodeParams converted = converted_node(deref(parameters));
  cu::GraphExecNodeSetParams(executable, node, &converted);
}

void cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                            size_t count, const cudaKernelNodeParams* kernel) {
  const auto converted = kernel_node(deref(kernel));
  cu::GraphAddKernelNode_v2(node, graph, after, count, &converted);
}

void cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* kernel) {
  const auto converted = kernel_node(deref(kernel));
  cu::GraphKernelNodeSetParams_v2(node, &converted);
}

void cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                      const cudaKernelNodeParams* kernel) {
  const auto converted = kernel_node(deref(kernel));
  cu::GraphExecKernelNodeSetParams_v2(executable, node, &converted);
}

void cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* kernel) {
  CUDA_KERNEL_NODE_PARAMS_v2 found{};
  cu::GraphKernelNodeGetParams_v2(node, &found);
  out(kernel).set({const_cast<void*>(host_function_of(found.kern)),
                   {found.gridDimX, found.gridDimY, found.gridDimZ},
                   {found.blockDimX, found.blockDimY, found.blockDimZ},
                   found.sharedMemBytes,
                   found.kernelParams,
                   found.extra});
}

void cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                            size_t count, const cudaMemsetParams* fill) {
  cu::GraphAddMemsetNode(node, graph, after, count, fill_node(fill), current_context());
}

void cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                      const cudaMemsetParams* fill) {
  cu::GraphExecMemsetNodeSetParams(executable, node, fill_node(fill), current_context());
}

void cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* copy) {
  CUDA_MEMCPY3D found{};
  cu::GraphMemcpyNodeGetParams(node, &found);
  out(copy).set(parameters_of(found));
}

void cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                            size_t count, const cudaMemcpy3DParms* copy) {
  add_copy(node, graph, after, count, describe_copy(deref(copy)));
}

void cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* copy) {
  set_copy(node, describe_copy(deref(copy)));
}

void cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                      const cudaMemcpy3DParms* copy) {
  set_copy(executable, node, describe_copy(deref(copy)));
}

void cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                              size_t count, void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  add_copy(node, graph, after, count, describe_copy(to, from, size, kind));
}

void cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from, size_t size,
                                    cudaMemcpyKind kind) {
  set_copy(node, describe_copy(to, from, size, kind));
}

void cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void* to,
                                        const void* from, size_t size, cudaMemcpyKind kind) {
  set_copy(executable, node, describe_copy(to, from, size, kind));
}

void cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                    size_t count, const void* symbol, const void* from, size_t size,
                                    size_t offset, cudaMemcpyKind kind) {
  add_copy(node, graph, after, count, describe_copy_to_symbol(symbol, from, size, offset, kind));
}

void cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol, const void* from,
                                          size_t size, size_t offset, cudaMemcpyKind kind) {
  set_copy(node, describe_copy_to_symbol(symbol, from, size, offset, kind));
}

void cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable, cudaGraphNode_t node,
                                              const void* symbol, const void* from, size_t size,
                                              size_t offset, cudaMemcpyKind kind) {
  set_copy(executable, node, describe_copy_to_symbol(symbol, from, size, offset, kind));
}

void cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                      size_t count, void* to, const void* symbol, size_t size, size_t offset,
                                      cudaMemcpyKind kind) {
  add_copy(node, graph, after, count, describe_copy_from_symbol(to, symbol, size, offset, kind));
}

void cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* to, const void* symbol, size_t size,
                                            size_t offset, cudaMemcpyKind kind) {
  set_copy(node, describe_copy_from_symbol(to, symbol, size, offset, kind));
}

void cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable, cudaGraphNode_t node, void* to,
                                                const void* symbol, size_t size, size_t offset,
                                                cudaMemcpyKind kind) {
  set_copy(executable, node, describe_copy_from_symbol(to, symbol, size, offset, kind));
}

}  // namespace transom::runtime
