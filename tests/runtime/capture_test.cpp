#include <functional>

#include "graph_fixtures.h"

namespace {

cudaStreamCaptureStatus capture_status(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  OK(cudaStreamIsCapturing(stream, &status));
  return status;
}

}  // namespace

TEST_CASE_METHOD(WithGraph, "captured work runs only when its graph does, with forks joined") {
  cudaStream_t branch = new_stream();
  cudaEvent_t event = new_event();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  FAILS(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaErrorIllegalState);
  void* scratch = nullptr;
  OK(cudaMallocAsync(&scratch, 4, stream));
  OK(cudaMemsetAsync(scratch, 0, 4, stream));
  OK(launch(kernels::append, 1, stream, scratch, 1));
  OK(cudaEventRecord(event, stream));
  OK(cudaStreamWaitEvent(branch, event));
  CHECK(capture_status(branch) == cudaStreamCaptureStatusActive);
  OK(launch(kernels::append, 1, branch, scratch, 2));
  OK(cudaEventRecord(event, branch));
  OK(cudaStreamWaitEvent(stream, event));
  OK(cudaMemcpyAsync(cell, scratch, 4, cudaMemcpyDeviceToDevice, stream));
  OK(cudaFreeAsync(scratch, stream));
  cudaGraph_t captured = nullptr;
  OK(cudaStreamEndCapture(stream, &captured));
  CHECK(capture_status(branch) == cudaStreamCaptureStatusNone);
  CHECK(value_at(cell) == 0);
  cudaGraphExec_t executable = instantiate(captured);
  CHECK(run(executable) == 0x12);
  CHECK(run(executable) == 0x12);
  OK(cudaGraphExecDestroy(executable));
  OK(cudaGraphDestroy(captured));
}

TEST_CASE_METHOD(WithGraph, "a capture continues a graph, and takes nodes added by hand") {
  cudaGraphNode_t first = add_append(1);
  OK(cudaStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1, cudaStreamCaptureModeRelaxed));
  OK(launch(kernels::append, 1, stream, cell, 2));
  cudaStreamCaptureStatus status{};
  cudaGraph_t found = nullptr;
  const cudaGraphNode_t* frontier = nullptr;
  size_t count = 0;
  OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &found, &frontier, nullptr, &count));
  REQUIRE((found == graph && count == 1));
  cudaGraphNode_t by_hand = add_append(3, {frontier[0]});
  OK(cudaStreamUpdateCaptureDependencies(stream, &by_hand, nullptr, 1, cudaStreamSetCaptureDependencies));
  OK(launch(kernels::append, 1, stream, cell, 4));
  OK(cudaStreamEndCapture(stream, &found));
  FAILS(cudaStreamUpdateCaptureDependencies(stream, &by_hand, nullptr, 1, 0), cudaErrorIllegalState);
  CHECK(run(instantiate()) == 0x1234);
}

TEST_CASE_METHOD(WithGraph, "what a capture forbids invalidates it") {
  cudaEvent_t outside = new_event();
  cudaEvent_t inside = new_event();
  cudaStream_t other = new_stream();
  OK(cudaEventRecord(outside, other));
  void* memory = nullptr;
  cudaGraph_t captured = graph;
  const std::vector<std::pair<std::function<cudaError_t()>, cudaError_t>> offences{
      {[&] { return cudaStreamSynchronize(stream); }, cudaErrorStreamCaptureUnsupported},
      {[&] { return cudaDeviceSynchronize(); }, cudaErrorStreamCaptureUnsupported},
      {[&] { return cudaMalloc(&memory, 4); }, cudaErrorStreamCaptureUnsupported},
      {[&] { return cudaMemset(cell, 0, 4); }, cudaErrorStreamCaptureImplicit},
      {[&] { return cudaStreamWaitEvent(stream, outside); }, cudaErrorStreamCaptureIsolation},
      {[&] { return cudaEventQuery(inside); }, cudaErrorCapturedEvent}};
  for (const auto& [offend, code] : offences) {
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(inside, stream));
    FAILS(offend(), code);
    CHECK(capture_status(stream) == cudaStreamCaptureStatusInvalidated);
    FAILS(launch(kernels::append, 1, stream, cell, 1), cudaErrorStreamCaptureInvalidated);
    FAILS(cudaStreamEndCapture(stream, &captured), cudaErrorStreamCaptureInvalidated);
    CHECK(captured == nullptr);
  }

  FAILS(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal), cudaErrorStreamCaptureUnsupported);
  FAILS(cudaStreamEndCapture(stream, &captured), cudaErrorIllegalState);
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  OK(cudaThreadExchangeStreamCaptureMode(&mode));
  OK(cudaMalloc(&memory, 4));
  OK(cudaThreadExchangeStreamCaptureMode(&mode));
  CHECK(mode == cudaStreamCaptureModeRelaxed);
  OK(cudaEventRecord(inside, stream));
  OK(cudaStreamWaitEvent(other, inside));
  OK(launch(kernels::append, 1, other, cell, 1));
  FAILS(cudaStreamEndCapture(stream, &captured), cudaErrorStreamCaptureUnjoined);
}
