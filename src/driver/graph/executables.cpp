#include "driver/graph/conversions.h"

namespace transom::driver {

void cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph handle,
                                  CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  deref(parameters).hErrNode_out = nullptr;
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  const auto graph = graph_for(handle);
  require(!graph->is_child, "a child graph cannot be instantiated by itself");
  require((parameters->flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) == 0,
          "kernels cannot launch graphs", CUDA_ERROR_NOT_SUPPORTED);
  require_flags(parameters->flags, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
                                       CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD |
                                       CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
  out(executable)
      .set(publish(std::make_shared<core::ExecutableGraph>(
          *graph, parameters->flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD)));
  parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
}

void cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  require((flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) == 0, "uploading needs a stream");
  CUDA_GRAPH_INSTANTIATE_PARAMS parameters{.flags = flags};
  driver::cuGraphInstantiateWithParams(executable, graph, &parameters);
}

void cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* error_node, char* log,
                           size_t log_size) {
  set_if_wanted(error_node, nullptr);
  if (log != nullptr) copy_text("", log, log_size);
  driver::cuGraphInstantiateWithFlags(executable, graph, 0);
}

void cuGraphExecDestroy(CUgraphExec executable) {
  core::take<core::ExecutableGraph>(executable, kInvalidValue);
}

void cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t* flags) {
  out(flags).set(executable_for(executable)->flags);
}

// Its kernels were loaded, and its memory reserved, when their nodes were added.
void cuGraphUpload(CUgraphExec executable, CUstream stream) {
  executable_for(executable);
  stream_for(stream);
}

void cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  executable_for(executable)->launch(*stream_for(stream));
}

void cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* result) {
  out(result).set({CU_GRAPH_EXEC_UPDATE_ERROR});
  *result = executable_for(executable)->update(*graph_for(graph));
  // Applications try this first, and instantiate again if it fails.
  if (result->result != CU_GRAPH_EXEC_UPDATE_SUCCESS) fail(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
}

void cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode* error_node,
                       CUgraphExecUpdateResult* result) {
  out(result).set(CU_GRAPH_EXEC_UPDATE_ERROR);
  const CUgraphExecUpdateResultInfo outcome = executable_for(executable)->update(*graph_for(graph));
  set_if_wanted(error_node, outcome.errorNode);
  *result = outcome.result;
  if (outcome.result != CU_GRAPH_EXEC_UPDATE_SUCCESS) fail(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
}

void cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* is_enabled) {
  out(is_enabled).set(executable_for(executable)->is_enabled(node) ? 1 : 0);
}

void cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled) {
  executable_for(executable)->set_enabled(node, is_enabled != 0);
}

void cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph child) {
  executable_for(executable)->replace_child(node, *graph_for(child));
}

void cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams* parameters) {
  const CUgraphNodeType type = deref(parameters).type;
  require(type != CU_GRAPH_NODE_TYPE_MEM_ALLOC && type != CU_GRAPH_NODE_TYPE_MEM_FREE,
          "a memory node cannot be changed");
  if (type == CU_GRAPH_NODE_TYPE_GRAPH)
    return driver::cuGraphExecChildGraphNodeSetParams(executable, node, parameters->graph.graph);
  executable_for(executable)->replace_task(node, task_from(*parameters));
}

void cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                    const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  executable_for(executable)->replace_task(node, task_from(deref(kernel)));
}

void cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                       const CUDA_KERNEL_NODE_PARAMS_v2* kernel) {
  executable_for(executable)->replace_task(node, task_from(deref(kernel)));
}

void cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D* copy,
                                    CUcontext context) {
  executable_for(executable)->replace_task(node, task_from(deref(copy), context));
}

void cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                    const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext context) {
  executable_for(executable)->replace_task(node, task_from(deref(fill), context));
}

void cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                  const CUDA_HOST_NODE_PARAMS* call) {
  executable_for(executable)->replace_task(node, task_from(deref(call)));
}

void cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  executable_for(executable)->replace_task(node, core::RecordTask{core::find<core::Event>(event)});
}

void cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  executable_for(executable)->replace_task(node, core::WaitTask{core::find<core::Event>(event)});
}

void cuGraphExecBatchMemOpNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  executable_for(executable)->replace_task(node, task_from(deref(batch)));
}

}  // namespace transom::driver
