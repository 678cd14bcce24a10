#include <random>
#include <set>

#include "graph_fixtures.h"

TEST_CASE_METHOD(WithGraph, "a graph's structure can be read and changed") {
  cudaGraphNode_t second = add_append(2);
  cudaGraphNode_t first = add_append(1);
  cudaGraphNode_t spare = nullptr;
  OK(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
  FAILS(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1), cudaErrorInvalidValue);
  OK(cudaGraphAddEmptyNode(&spare, graph, &second, 1));
  CHECK(run(instantiate()) == 0x12);

  cudaGraphNode_t nodes[4] = {};
  cudaGraphNode_t targets[4] = {};
  size_t count = 4;
  OK(cudaGraphGetNodes(graph, nodes, &count));
  CHECK(count == 3);
  OK(cudaGraphGetRootNodes(graph, nodes, &count));
  CHECK((count == 1 && nodes[0] == first && nodes[1] == nullptr));
  OK(cudaGraphNodeGetDependencies(spare, nodes, nullptr, &count));
  CHECK(nodes[0] == second);
  OK(cudaGraphNodeGetDependentNodes(first, nodes, nullptr, &count));
  CHECK(nodes[0] == second);
  OK(cudaGraphDestroyNode(spare));
  cudaGraphNodeType type{};
  FAILS(cudaGraphNodeGetType(spare, &type), cudaErrorInvalidValue);
  count = 4;
  OK(cudaGraphGetEdges(graph, nodes, targets, nullptr, &count));
  CHECK((count == 1 && nodes[0] == first && targets[0] == second));

  cudaGraph_t clone = nullptr;
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphNodeFindInClone(&spare, first, clone));
  OK(cudaGraphNodeGetType(spare, &type));
  CHECK(type == cudaGraphNodeTypeKernel);
  FAILS(cudaGraphAddDependencies(graph, &spare, &second, nullptr, 1), cudaErrorInvalidValue);
  OK(cudaGraphAddDependencies(graph, &second, &first, nullptr, 1));
  cudaGraphExec_t cyclic = nullptr;
  cudaGraphInstantiateParams instantiation{};
  FAILS(cudaGraphInstantiateWithParams(&cyclic, graph, &instantiation), cudaErrorInvalidValue);
  CHECK(instantiation.result_out == cudaGraphInstantiateInvalidStructure);
  OK(cudaGraphRemoveDependencies(graph, &first, &second, nullptr, 1));
  FAILS(cudaGraphRemoveDependencies(graph, &first, &second, nullptr, 1), cudaErrorInvalidValue);
  CHECK(run(instantiate()) == 0x21);
  cudaGraphExec_t mended = nullptr;
  OK(cudaGraphInstantiateWithParams(&mended, graph, &instantiation));
  CHECK(instantiation.result_out == cudaGraphInstantiateSuccess);
  CHECK(run(mended) == 0x21);
  CHECK(run(instantiate(clone)) == 0x12);

  const TemporaryFile file;
  OK(cudaGraphDebugDotPrint(graph, file.path(), 0));
  CHECK(file.read().find("append") != std::string::npos);
  OK(cudaGraphDestroy(clone));
  FAILS(cudaGraphDestroy(clone), cudaErrorInvalidValue);
}

TEST_CASE_METHOD(WithGraph, "every node of a random graph runs after its dependencies") {
  constexpr int kNodes = 60;
  std::mt19937 random(3);
  // Each node copies the previous values of its dependencies into a row of its own, then sets its own.
  int* done = upload(Ints(kNodes));
  int* seen = upload(Ints(kNodes * kNodes));
  std::vector<cudaGraphNode_t> ends;
  std::vector<std::pair<int, int>> edges;
  for (int index = 0; index < kNodes; ++index) {
    std::vector<cudaGraphNode_t> after;
    for (int earlier = 0; earlier < index; ++earlier) {
      if (random() % 20 != 0) continue;
      after.push_back(ends[earlier]);
      edges.emplace_back(earlier, index);
    }
    cudaGraphNode_t look = nullptr;
    OK(cudaGraphAddMemcpyNode1D(&look, graph, after.data(), after.size(), seen + index * kNodes, done,
                                kNodes * sizeof(int), cudaMemcpyDefault));
    const cudaMemsetParams mark{done + index, 0, 1, 4, 1, 1};
    OK(cudaGraphAddMemsetNode(&ends.emplace_back(), graph, &look, 1, &mark));
  }
  run(instantiate());
  const Ints rows = download(seen, kNodes * kNodes);
  for (const auto& [from, to] : edges) REQUIRE(rows[to * kNodes + from] == 1);
  CHECK(download(done, kNodes) == Ints(kNodes, 1));
}

TEST_CASE_METHOD(WithGraph, "each kernel of each replay is a launch of its own, even behind host work") {
  constexpr int kNodes = 70;
  constexpr int kReplays = 3;
  int* ids = upload(Ints(1 + kNodes * kReplays));
  void* arguments[] = {static_cast<void*>(&ids)};
  const cudaKernelNodeParams kernel{const_cast<void*>(kernels::grid_id), 1, 1, 0, arguments, nullptr};
  cudaGraphNode_t last = add_append(1);
  for (int node = 0; node < kNodes; ++node) {
    cudaGraphNode_t before = last;
    OK(cudaGraphAddKernelNode(&last, graph, &before, 1, &kernel));
  }
  cudaGraphExec_t executable = instantiate();
  OK(cudaGraphLaunch(executable, stream));
  std::atomic<bool> is_open = false;
  OK(cudaLaunchHostFunc(
      stream, [](void* gate) { static_cast<std::atomic<bool>*>(gate)->wait(false); }, &is_open));
  for (int replay = 1; replay < kReplays; ++replay) OK(cudaGraphLaunch(executable, stream));
  is_open = true;
  is_open.notify_one();
  const Ints found = download(ids, 1 + kNodes * kReplays);
  CHECK(found[0] == kNodes * kReplays);
  CHECK(std::set(found.begin() + 1, found.end()).size() == kNodes * kReplays);
  CHECK(value_at(cell) == 0x111);
}

TEST_CASE_METHOD(WithGraph, "kernel nodes are changed in the graph or in the executable") {
  cudaGraphNode_t first = add_append(1);
  cudaGraphNode_t second = add_append(2, {first});
  cudaGraphExec_t executable = nullptr;
  OK(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagUseNodePriority));
  unsigned long long flags = 0;
  OK(cudaGraphExecGetFlags(executable, &flags));
  CHECK(flags == cudaGraphInstantiateFlagUseNodePriority);
  OK(cudaGraphUpload(executable, stream));

  cudaKernelNodeParams kernel = appending(3);
  OK(cudaGraphKernelNodeSetParams(first, &kernel));
  CHECK(run(executable) == 0x12);
  cudaGraphExecUpdateResultInfo result{};
  OK(cudaGraphExecUpdate(executable, graph, &result));
  CHECK(run(executable) == 0x32);
  kernel = appending(4);
  OK(cudaGraphExecKernelNodeSetParams(executable, second, &kernel));
  CHECK(run(executable) == 0x34);
  OK(cudaGraphKernelNodeGetParams(second, &kernel));
  CHECK((kernel.func == kernels::append && *static_cast<unsigned*>(kernel.kernelParams[1]) == 2));

  unsigned is_enabled = 1;
  OK(cudaGraphNodeSetEnabled(executable, first, 0));
  OK(cudaGraphNodeGetEnabled(executable, first, &is_enabled));
  CHECK((is_enabled == 0 && run(executable) == 4));

  cudaKernelNodeAttrValue value{.priority = -1};
  OK(cudaGraphKernelNodeSetAttribute(first, cudaKernelNodeAttributePriority, &value));
  OK(cudaGraphKernelNodeCopyAttributes(second, first));
  value = {};
  OK(cudaGraphKernelNodeGetAttribute(second, cudaKernelNodeAttributePriority, &value));
  CHECK(value.priority == -1);

  cudaGraphNode_t late = add_append(5, {second});
  FAILS(cudaGraphExecKernelNodeSetParams(executable, late, &kernel), cudaErrorInvalidValue);
  FAILS(cudaGraphExecUpdate(executable, graph, &result), cudaErrorGraphExecUpdateFailure);
  CHECK(result.result == cudaGraphExecUpdateErrorTopologyChanged);
  OK(cudaGraphExecDestroy(executable));
  FAILS(cudaGraphLaunch(executable, stream), cudaErrorInvalidValue);
}

TEST_CASE_METHOD(WithGraph, "copy nodes read pageable memory at each launch") {
  Ints source{1, 2, 3, 4};
  cudaMemcpy3DParms copy{.srcPtr = {source.data(), 4, 4, 1},
                         .dstPtr = {cell, 4, 4, 1},
                         .extent = {4, 1, 1},
                         .kind = cudaMemcpyHostToDevice};
  cudaGraphNode_t node = nullptr;
  OK(cudaGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy));
  cudaGraphExec_t executable = instantiate();
  source[0] = 9;
  CHECK(run(executable) == 9);
  copy.srcPtr.ptr = &source[1];
  OK(cudaGraphExecMemcpyNodeSetParams(executable, node, &copy));
  CHECK(run(executable) == 2);
  OK(cudaGraphExecMemcpyNodeSetParams1D(executable, node, cell, &source[2], 4, cudaMemcpyHostToDevice));
  CHECK(run(executable) == 3);
  OK(cudaGraphMemcpyNodeSetParams1D(node, cell, &source[3], 4, cudaMemcpyHostToDevice));
  CHECK(run(instantiate()) == 4);
  OK(cudaGraphMemcpyNodeSetParams(node, &copy));
  cudaMemcpy3DParms found{};
  OK(cudaGraphMemcpyNodeGetParams(node, &found));
  CHECK((found.srcPtr.ptr == &source[1] && found.kind == cudaMemcpyHostToDevice));
  FAILS(cudaGraphMemcpyNodeSetParams1D(node, cell, source.data(), 8, cudaMemcpyHostToDevice),
        cudaErrorInvalidValue);
  FAILS(cudaGraphMemcpyNodeGetParams(add_append(1), &found), cudaErrorInvalidValue);
}

TEST_CASE_METHOD(WithGraph, "copy nodes reach symbols") {
  const Ints source{7, 8, 9};
  cudaGraphNode_t write = nullptr;
  cudaGraphNode_t read = nullptr;
  OK(cudaGraphAddMemcpyNodeToSymbol(&write, graph, nullptr, 0, kernels::table, source.data(), 4, 0,
                                    cudaMemcpyHostToDevice));
  OK(cudaGraphAddMemcpyNodeFromSymbol(&read, graph, &write, 1, cell, kernels::table, 4, 0,
                                      cudaMemcpyDeviceToDevice));
  cudaGraphExec_t executable = instantiate();
  CHECK(run(executable) == 7);
  OK(cudaGraphExecMemcpyNodeSetParamsToSymbol(executable, write, kernels::table, &source[1], 4, 4,
                                              cudaMemcpyHostToDevice));
  OK(cudaGraphExecMemcpyNodeSetParamsFromSymbol(executable, read, cell, kernels::table, 4, 4,
                                                cudaMemcpyDeviceToDevice));
  CHECK(run(executable) == 8);
  OK(cudaGraphMemcpyNodeSetParamsToSymbol(write, kernels::table, &source[2], 4, 8, cudaMemcpyHostToDevice));
  OK(cudaGraphMemcpyNodeSetParamsFromSymbol(read, cell, kernels::table, 4, 8, cudaMemcpyDeviceToDevice));
  CHECK(run(instantiate()) == 9);
  FAILS(cudaGraphMemcpyNodeSetParamsFromSymbol(read, cell, kernels::table, 4, 16, cudaMemcpyDeviceToDevice),
        cudaErrorInvalidValue);
}

TEST_CASE_METHOD(WithGraph, "fill and host nodes") {
  cudaMemsetParams fill{cell, 0, 0x0102, 2, 2, 1};
  int counts[3] = {};
  cudaHostNodeParams call{[](void* count) { ++*static_cast<int*>(count); }, &counts[0]};
  cudaGraphNode_t fill_node = nullptr;
  cudaGraphNode_t host_node = nullptr;
  OK(cudaGraphAddMemsetNode(&fill_node, graph, nullptr, 0, &fill));
  OK(cudaGraphAddHostNode(&host_node, graph, &fill_node, 1, &call));
  cudaGraphExec_t executable = instantiate();
  CHECK(run(executable) == 0x01020102);
  fill.value = 5;
  call.userData = &counts[1];
  OK(cudaGraphExecMemsetNodeSetParams(executable, fill_node, &fill));
  OK(cudaGraphExecHostNodeSetParams(executable, host_node, &call));
  CHECK(run(executable) == 0x00050005);
  fill.width = 1;
  call.userData = &counts[2];
  OK(cudaGraphMemsetNodeSetParams(fill_node, &fill));
  OK(cudaGraphHostNodeSetParams(host_node, &call));
  CHECK(run(instantiate()) == 5);
  CHECK(Ints(counts, counts + 3) == Ints{1, 1, 1});
  fill = {};
  call = {};
  FAILS(cudaGraphHostNodeSetParams(host_node, &call), cudaErrorInvalidValue);
  FAILS(cudaGraphMemsetNodeSetParams(fill_node, &fill), cudaErrorInvalidValue);
  OK(cudaGraphMemsetNodeGetParams(fill_node, &fill));
  OK(cudaGraphHostNodeGetParams(host_node, &call));
  CHECK((fill.value == 5 && call.userData == &counts[2]));
}

TEST_CASE_METHOD(WithGraph, "child graphs are copied in, and can be replaced") {
  cudaGraph_t child = nullptr;
  OK(cudaGraphCreate(&child, 0));
  cudaGraphNode_t inner = add_append(2, {}, child);
  cudaGraphNode_t first = add_append(1);
  cudaGraphNode_t node = nullptr;
  OK(cudaGraphAddChildGraphNode(&node, graph, &first, 1, child));
  add_append(3, {node});
  const cudaKernelNodeParams kernel = appending(4);
  OK(cudaGraphKernelNodeSetParams(inner, &kernel));
  cudaGraphExec_t executable = instantiate();
  CHECK(run(executable) == 0x123);
  OK(cudaGraphExecChildGraphNodeSetParams(executable, node, child));
  CHECK(run(executable) == 0x143);
  FAILS(cudaGraphExecChildGraphNodeSetParams(executable, node, graph), cudaErrorInvalidValue);
  OK(cudaGraphDestroy(child));
  OK(cudaGraphChildGraphNodeGetGraph(node, &child));
  FAILS(cudaGraphDestroy(child), cudaErrorInvalidValue);
}

TEST_CASE_METHOD(WithGraph, "event nodes tie a graph to other streams") {
  cudaEvent_t events[] = {new_event(), new_event(), new_event(), new_event()};
  cudaGraphNode_t wait = nullptr;
  cudaGraphNode_t record = nullptr;
  OK(cudaGraphAddEventWaitNode(&wait, graph, nullptr, 0, events[3]));
  cudaGraphNode_t kernel = add_append(2, {wait});
  OK(cudaGraphAddEventRecordNode(&record, graph, &kernel, 1, events[3]));
  OK(cudaGraphEventWaitNodeSetEvent(wait, events[2]));
  OK(cudaGraphEventRecordNodeSetEvent(record, events[2]));
  cudaEvent_t found[2] = {};
  OK(cudaGraphEventWaitNodeGetEvent(wait, &found[0]));
  OK(cudaGraphEventRecordNodeGetEvent(record, &found[1]));
  CHECK((found[0] == events[2] && found[1] == events[2]));
  FAILS(cudaGraphEventWaitNodeGetEvent(record, &found[0]), cudaErrorInvalidValue);
  cudaGraphExec_t executable = instantiate();
  OK(cudaGraphExecEventWaitNodeSetEvent(executable, wait, events[0]));
  OK(cudaGraphExecEventRecordNodeSetEvent(executable, record, events[1]));

  cudaStream_t before = new_stream();
  cudaStream_t after = new_stream();
  Gate gate(before);
  OK(launch(kernels::append, 1, before, cell, 1));
  OK(cudaEventRecord(events[0], before));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamWaitEvent(after, events[1]));
  OK(launch(kernels::append, 1, after, cell, 3));
  gate.open();
  OK(cudaStreamSynchronize(after));
  CHECK(value_at(cell) == 0x123);
}

TEST_CASE_METHOD(WithGraph, "nodes of any kind come from one description") {
  cudaGraphNodeParams fill{cudaGraphNodeTypeMemset};
  fill.memset = {cell, 0, 1, 4, 1, 1};
  cudaGraphNodeParams kernel{cudaGraphNodeTypeKernel};
  digit = 2;
  kernel.kernel = {const_cast<void*>(kernels::append), {1, 1, 1}, {1, 1, 1}, 0, parameters, nullptr};
  cudaGraphNode_t nodes[2] = {};
  OK(cudaGraphAddNode(&nodes[0], graph, nullptr, nullptr, 0, &fill));
  OK(cudaGraphAddNode(&nodes[1], graph, nodes, nullptr, 1, &kernel));
  fill.memset.value = 3;
  OK(cudaGraphNodeSetParams(nodes[0], &fill));
  FAILS(cudaGraphNodeSetParams(nodes[1], &fill), cudaErrorInvalidValue);
  cudaGraphExec_t executable = instantiate();
  CHECK(run(executable) == 0x32);
  digit = 4;
  OK(cudaGraphExecNodeSetParams(executable, nodes[1], &kernel));
  CHECK(run(executable) == 0x34);
}

TEST_CASE_METHOD(WithGraph, "a graph's memory lives from its allocation until it is freed") {
  const auto used = [] {
    uint64_t bytes = 0;
    OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &bytes));
    return bytes;
  };
  const uint64_t used_before = used();
  cudaMemAllocNodeParams allocation{
      .poolProps = {.allocType = cudaMemAllocationTypePinned, .location = {cudaMemLocationTypeDevice, 0}},
      .bytesize = 4096};
  cudaGraphNode_t nodes[3] = {};
  OK(cudaGraphAddMemAllocNode(&nodes[0], graph, nullptr, 0, &allocation));
  const cudaMemsetParams fill{allocation.dptr, 0, 6, 4, 1, 1};
  OK(cudaGraphAddMemsetNode(&nodes[1], graph, nodes, 1, &fill));
  cudaGraphExec_t executable = instantiate();
  run(executable);
  CHECK(value_at(allocation.dptr) == 6);
  CHECK(used() == used_before + 4096);
  FAILS(cudaGraphLaunch(executable, stream), cudaErrorInvalidValue);
  OK(cudaFreeAsync(allocation.dptr, stream));
  run(executable);
  OK(cudaFree(allocation.dptr));
  OK(cudaGraphExecDestroy(executable));

  FAILS(cudaGraphAddMemFreeNode(&nodes[2], graph, &nodes[1], 1, cell), cudaErrorInvalidValue);
  OK(cudaGraphAddMemFreeNode(&nodes[2], graph, &nodes[1], 1, allocation.dptr));
  cudaMemAllocNodeParams found{};
  void* freed = nullptr;
  OK(cudaGraphMemAllocNodeGetParams(nodes[0], &found));
  OK(cudaGraphMemFreeNodeGetParams(nodes[2], static_cast<void*>(&freed)));
  CHECK((found.dptr == allocation.dptr && freed == allocation.dptr));
  executable = instantiate();
  run(executable);
  run(executable);
  OK(cudaGraphExecDestroy(executable));
  OK(cudaGraphDestroy(graph));
  OK(cudaDeviceGraphMemTrim(0));
  while (used() != used_before) std::this_thread::yield();
  uint64_t high = 0;
  OK(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &high));
  OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &high));
  CHECK(high == used_before);
}

TEST_CASE_METHOD(WithGraph, "a user object lasts as long as a graph or a launch needs it") {
  static std::atomic<int> destroyed;
  destroyed = 0;
  cudaUserObject_t object = nullptr;
  OK(cudaUserObjectCreate(&object, nullptr, [](void*) { ++destroyed; }, 1, cudaUserObjectNoDestructorSync));
  OK(cudaUserObjectRetain(object, 2));
  OK(cudaGraphRetainUserObject(graph, object, 2, cudaGraphUserObjectMove));
  OK(cudaGraphReleaseUserObject(graph, object, 1));
  FAILS(cudaGraphReleaseUserObject(graph, object, 2), cudaErrorInvalidValue);
  OK(cudaUserObjectRelease(object, 1));
  add_append(1);
  cudaGraphExec_t executable = instantiate();
  OK(cudaGraphDestroy(graph));
  {
    const Gate gate(stream);
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaGraphExecDestroy(executable));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    CHECK(destroyed == 0);
  }
  while (destroyed == 0) std::this_thread::yield();
  CHECK(value_at(cell) == 1);
}
