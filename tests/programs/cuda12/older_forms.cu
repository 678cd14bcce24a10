// Checks the calls and structures that CUDA 12 has in another form than 13.
#include <cstring>

#include "../check.h"

__global__ void increment(int* cell) { ++*cell; }

int attribute(cudaDeviceAttr which) {
  int value = -1;
  OK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

void check_structures() {
  struct {
    cudaDeviceProp properties;
    int after_properties = 7;
    cudaPointerAttributes pointer;
    int after_pointer = 7;
  } guarded;
  OK(cudaGetDeviceProperties(&guarded.properties, 0));
  OK(cudaPointerGetAttributes(&guarded.pointer, upload(std::vector<int>(1))));
  EXPECT(guarded.after_properties == 7 && guarded.after_pointer == 7 &&
         guarded.pointer.type == cudaMemoryTypeDevice);
  const cudaDeviceProp& properties = guarded.properties;
  EXPECT(properties.major == 8 && properties.minor == 9 &&
         properties.clockRate == attribute(cudaDevAttrClockRate));
  EXPECT(properties.l2CacheSize == attribute(cudaDevAttrL2CacheSize) && properties.cooperativeLaunch == 1);
  EXPECT(properties.sharedMemPerBlockOptin == 99 << 10 && properties.ipcEventSupported == 1);
  int version;
  OK(cudaRuntimeGetVersion(&version));
  EXPECT(version / 1000 == 12);
}

void check_graphs(int* cell) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphNode_t nodes[3], from, to;
  cudaStreamCaptureStatus capturing;
  const cudaGraphNode_t* frontier;
  size_t count = 1;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  increment<<<1, 1, 0, stream>>>(cell);
  OK(cudaStreamGetCaptureInfo(stream, &capturing, nullptr, &graph, &frontier, &count));
  nodes[0] = frontier[0];
  cudaGraphNodeParams empty{cudaGraphNodeTypeEmpty};
  OK(cudaGraphAddNode(&nodes[1], graph, nodes, 1, &empty));
  OK(cudaStreamUpdateCaptureDependencies(stream, &nodes[1], 1, cudaStreamSetCaptureDependencies));
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphGetEdges(graph, &from, &to, &count));
  EXPECT(count == 1 && from == nodes[0] && to == nodes[1]);
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph, 0));
  OK(cudaGraphLaunch(executable, stream));
}

int main() {
  check_structures();
  int* cell;
  int location;
  OK(cudaMallocManaged(&cell, sizeof(int)));
  *cell = 1;
  OK(cudaMemAdvise(cell, sizeof(int), cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
  OK(cudaMemPrefetchAsync(cell, sizeof(int), 0));
  OK(cudaMemRangeGetAttribute(&location, sizeof location, cudaMemRangeAttributeLastPrefetchLocation, cell,
                              sizeof(int)));
  EXPECT(location == 0);
  check_graphs(cell);
  OK(cudaThreadSynchronize());
  EXPECT(*cell == 2);

  increment<<<1, 1025>>>(cell);
  EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
  double value = 0.1;
  OK(cudaSetDoubleForDevice(&value));
  OK(cudaSetDoubleForHost(&value));
  size_t stack;
  cudaFuncCache cache;
  OK(cudaThreadSetLimit(cudaLimitStackSize, 2048));
  OK(cudaThreadGetLimit(&stack, cudaLimitStackSize));
  OK(cudaThreadSetCacheConfig(cudaFuncCachePreferEqual));
  OK(cudaThreadGetCacheConfig(&cache));
  EXPECT(value == 0.1 && stack == 2048 && cache == cudaFuncCachePreferEqual);
  OK(cudaThreadExit());
  EXPECT(cudaFree(cell) == cudaErrorInvalidValue);
  return pass();
}
