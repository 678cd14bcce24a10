// A captured loop allocates, uses and frees one temporary at a time. Only one is ever live.
// Valid by: Programming Guide, "Graph Memory Nodes", "Optimized Memory Reuse": allocations whose lifetimes do
// not overlap share memory within a graph. The guide says "may", and shows this very case.
#include "../check.h"

__global__ void use(char* temporary, size_t bytes, int* total) {
  temporary[bytes - 1] = 1;
  *total += temporary[bytes - 1];
}

int main() {
  size_t free_bytes, all_bytes;
  OK(cudaMemGetInfo(&free_bytes, &all_bytes));
  const size_t bytes = free_bytes / 16;
  const int layers = 24;
  int* total = upload(std::vector<int>(1));
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int layer = 0; layer < layers; ++layer) {
    char* temporary;
    OK(cudaMallocAsync(&temporary, bytes, stream));
    use<<<1, 1, 0, stream>>>(temporary, bytes, total);
    OK(cudaFreeAsync(temporary, stream));
  }
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, stream));
  EXPECT(download(total, 1)[0] == layers);
  return pass();
}
