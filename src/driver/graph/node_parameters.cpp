#include <cstring>

#include "core/graph/graph_memory.h"
#include "driver/graph/conversions.h"

namespace transom::driver {
namespace {

// The node's graph keeps it alive.
template <class Kind>
Kind& task_of(CUgraphNode node) {
  Kind* task = std::get_if<Kind>(&node_for(node)->task);
  require(task != nullptr, "the node is of another type");
  return *task;
}

void require_kernel_attribute(CUkernelNodeAttrID id) {
  require(id > CU_LAUNCH_ATTRIBUTE_IGNORE && id <= CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING &&
              id != CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY,
          "kernel nodes do not have this attribute");
}

}  // namespace

void cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  out(type).set(core::type_of(node_for(node)->task));
}

void cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2* kernel) {
  const auto& task = task_of<core::KernelTask>(node);
  const auto& [function, grid, block, shared_bytes, is_cooperative, parameters] = task.launch;
  out(kernel).set({handle_of(*function), grid[0], grid[1], grid[2], block[0], block[1], block[2],
                   shared_bytes, task.parameters->pointers.data(), nullptr, handle_of(*function->kernel),
                   handle_of(*function->context)});
}

void cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  CUDA_KERNEL_NODE_PARAMS_v2 longer;
  driver::cuGraphKernelNodeGetParams_v2(node, &longer);
  std::memcpy(&deref(kernel), &longer, sizeof *kernel);
}

void cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* copy) {
  out(copy).set(task_of<core::CopyTask>(node).work.box);
}

void cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* fill) {
  out(fill).set(task_of<core::FillTask>(node).work.box);
}

void cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* call) {
  const auto& task = task_of<core::HostFunction>(node);
  out(call).set({task.function, task.data});
}

void cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  out(graph).set(handle_of(*task_of<core::ChildTask>(node).graph));
}

void cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  out(event).set(handle_of(*task_of<core::RecordTask>(node).event));
}

void cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  out(event).set(handle_of(*task_of<core::WaitTask>(node).event));
}

void cuGraphBatchMemOpNodeGetParams(CUgraphNode node, CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  auto& [work, context] = task_of<core::MemoryOperationsTask>(node);
  out(batch).set(
      {handle_of(*context), static_cast<unsigned>(work.operations.size()), work.operations.data()});
}

void cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* allocation) {
  const core::GraphMemory& memory = *task_of<core::AllocateTask>(node).memory;
  out(allocation)
      .set({memory.properties, memory.access.data(), memory.access.size(), memory.size, memory.address()});
}

void cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* address) {
  out(address).set(task_of<core::FreeTask>(node).memory->address());
}

void cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* parameters) {
  node_for(node)->replace_task(task_from(deref(parameters)));
}

void cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1* kernel) {
  node_for(node)->replace_task(task_from(deref(kernel)));
}

void cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2* kernel) {
  node_for(node)->replace_task(task_from(deref(kernel)));
}

void cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS* call) {
  node_for(node)->replace_task(task_from(deref(call)));
}

void cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  node_for(node)->replace_task(core::RecordTask{core::find<core::Event>(event)});
}

void cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  node_for(node)->replace_task(core::WaitTask{core::find<core::Event>(event)});
}

void cuGraphBatchMemOpNodeSetParams(CUgraphNode node, const CUDA_BATCH_MEM_OP_NODE_PARAMS* batch) {
  node_for(node)->replace_task(task_from(deref(batch)));
}

void cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* copy) {
  node_for(node)->replace_task(task_from(deref(copy), handle_of(*task_of<core::CopyTask>(node).context)));
}

void cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS* fill) {
  node_for(node)->replace_task(task_from(deref(fill), handle_of(*task_of<core::FillTask>(node).context)));
}

void cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id, CUkernelNodeAttrValue* value) {
  require_kernel_attribute(id);
  auto& task = task_of<core::KernelTask>(node);
  write_attribute(value, task.hints[id]);
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) value->cooperative = task.launch.is_cooperative ? 1 : 0;
}

void cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                   const CUkernelNodeAttrValue* value) {
  require_kernel_attribute(id);
  auto& task = task_of<core::KernelTask>(node);
  core::KernelLaunch changed = task.launch;
  require(core::apply_attribute({.id = id, .value = read_attribute(value)}, changed) == nullptr,
          "a kernel node cannot record an event");
  core::validate(changed);
  task.launch = changed;
  task.hints[id] = read_attribute(value);
}

void cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from) {
  auto& target = task_of<core::KernelTask>(to);
  const auto& source = task_of<core::KernelTask>(from);
  require(target.launch.function->context == source.launch.function->context,
          "the nodes belong to different contexts");
  target.hints = source.hints;
  target.launch.is_cooperative = source.launch.is_cooperative;
}

}  // namespace transom::driver
