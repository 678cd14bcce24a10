// The nodes that the runtime describes differently, or lacks. tests/runtime covers the rest.
#include "fixtures.h"

TEST_CASE_METHOD(InContext, "the driver's own descriptions of nodes") {
  CUdeviceptr cells = to_device<int>({0, 0, 0});
  int amount = 1;
  void* parameters[] = {&cells, &amount};
  CUDA_KERNEL_NODE_PARAMS kernel{load_function(kAddPtx, "add"), 1, 1, 1, 1, 1, 1, 0, parameters};
  CUDA_MEMSET_NODE_PARAMS fill{cells, 0, 10, 4, 1, 1};
  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcDevice = cells,
                     .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                     .dstDevice = cells + 4,
                     .WidthInBytes = 4,
                     .Height = 1,
                     .Depth = 1};
  CUstreamBatchMemOpParams write{
      .writeValue = {.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32, .address = cells + 8, .value = 1}};
  CUDA_BATCH_MEM_OP_NODE_PARAMS batch{context, 1, &write};
  CUgraphNodeParams empty{CU_GRAPH_NODE_TYPE_EMPTY};

  CUgraph graph = nullptr;
  CUgraphNode nodes[5] = {};
  OK(cuGraphCreate(&graph, 0));
  OK(cuGraphAddMemsetNode(&nodes[0], graph, nullptr, 0, &fill, context));
  OK(cuGraphAddKernelNode(&nodes[1], graph, &nodes[0], 1, &kernel));
  OK(cuGraphAddMemcpyNode(&nodes[2], graph, &nodes[1], 1, &copy, context));
  OK(cuGraphAddBatchMemOpNode(&nodes[3], graph, &nodes[2], 1, &batch));
  OK(cuGraphAddNode(&nodes[4], graph, &nodes[3], nullptr, 1, &empty));
  FAILS(cuGraphNodeSetParams(nodes[0], &empty), CUDA_ERROR_INVALID_VALUE);
  amount = 2;
  write.writeValue.value = 3;
  OK(cuGraphKernelNodeSetParams(nodes[1], &kernel));
  OK(cuGraphBatchMemOpNodeSetParams(nodes[3], &batch));
  OK(cuGraphMemcpyNodeSetParams(nodes[2], &copy));
  CUDA_KERNEL_NODE_PARAMS found_kernel{};
  CUDA_BATCH_MEM_OP_NODE_PARAMS found_batch{};
  CUDA_MEMCPY3D found_copy{};
  OK(cuGraphKernelNodeGetParams(nodes[1], &found_kernel));
  OK(cuGraphBatchMemOpNodeGetParams(nodes[3], &found_batch));
  OK(cuGraphMemcpyNodeGetParams(nodes[2], &found_copy));
  CHECK((found_kernel.func == kernel.func && found_batch.paramArray[0].writeValue.value == 3 &&
         found_copy.dstDevice == cells + 4));

  CUgraphExec executable = nullptr;
  OK(cuGraphInstantiate(&executable, graph, 0));
  OK(cuGraphLaunch(executable, nullptr));
  CHECK(to_host<int>(cells, 3) == std::vector{12, 12, 3});
  fill.value = 20;
  amount = 5;
  copy.srcDevice = cells + 8;
  write.writeValue.value = 4;
  OK(cuGraphExecMemsetNodeSetParams(executable, nodes[0], &fill, context));
  OK(cuGraphExecKernelNodeSetParams(executable, nodes[1], &kernel));
  OK(cuGraphExecMemcpyNodeSetParams(executable, nodes[2], &copy, context));
  OK(cuGraphExecBatchMemOpNodeSetParams(executable, nodes[3], &batch));
  FAILS(cuGraphExecNodeSetParams(executable, nodes[3], &empty), CUDA_ERROR_INVALID_VALUE);
  OK(cuGraphLaunch(executable, nullptr));
  CHECK(to_host<int>(cells, 3) == std::vector{25, 3, 4});
  OK(cuGraphExecDestroy(executable));
  OK(cuGraphDestroy(graph));
}

TEST_CASE_METHOD(InContext, "one branch of a graph may wait for another") {
  const CUdeviceptr word = to_device<int>({0});
  CUstreamBatchMemOpParams wait{
      .waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32, .address = word, .value = 7}};
  const CUDA_BATCH_MEM_OP_NODE_PARAMS batch{context, 1, &wait};
  const CUDA_MEMSET_NODE_PARAMS fill{word, 0, 7, 4, 1, 1};
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  OK(cuGraphCreate(&graph, 0));
  OK(cuGraphAddBatchMemOpNode(&node, graph, nullptr, 0, &batch));
  OK(cuGraphAddMemsetNode(&node, graph, nullptr, 0, &fill, context));
  OK(cuGraphInstantiate(&executable, graph, 0));
  OK(cuGraphLaunch(executable, nullptr));
  CHECK(to_host<int>(word, 1)[0] == 7);
  OK(cuGraphExecDestroy(executable));
  OK(cuGraphDestroy(graph));
}

TEST_CASE_METHOD(InContext, "a conditional node runs the body that its handle's default value chooses") {
  const CUdeviceptr word = to_device<int>({0});
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  CUgraphNodeParams choice{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  choice.conditional = {.type = CU_GRAPH_COND_TYPE_SWITCH, .size = 3, .ctx = context};
  OK(cuGraphCreate(&graph, 0));
  FAILS(cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &choice), CUDA_ERROR_INVALID_VALUE);
  OK(cuGraphConditionalHandleCreate(&choice.conditional.handle, graph, context, 2,
                                    CU_GRAPH_COND_ASSIGN_DEFAULT));
  OK(cuGraphAddNode(&node, graph, nullptr, nullptr, 0, &choice));
  for (unsigned body = 0; body < 3; ++body) {
    const CUDA_MEMSET_NODE_PARAMS fill{word, 0, 10 + body, 4, 1, 1};
    OK(cuGraphAddMemsetNode(&node, choice.conditional.phGraph_out[body], nullptr, 0, &fill, context));
  }
  FAILS(cuGraphDestroy(choice.conditional.phGraph_out[0]), CUDA_ERROR_INVALID_VALUE);
  OK(cuGraphInstantiate(&executable, graph, 0));
  OK(cuGraphLaunch(executable, nullptr));
  CHECK(to_host<int>(word, 1)[0] == 12);
  OK(cuGraphExecDestroy(executable));
  OK(cuGraphDestroy(graph));
}
