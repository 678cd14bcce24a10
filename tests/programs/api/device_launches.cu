// Kernels that launch kernels, and kernels that steer a graph's conditional nodes.
// nvcc: -rdc=true -arch=sm_80 -lcudadevrt
#include "../check.h"

// Sums a range by halves. The tail launch must see what both halves, and all of their own launches, wrote.
__global__ void join_halves(int* values, int first, int middle) { values[first] += values[middle]; }
__global__ void sum_range(int* values, int first, int end) {
  if (end - first < 2) return;
  const int middle = (first + end) / 2;
  join_halves<<<1, 1, 0, cudaStreamTailLaunch>>>(values, first, middle);
  sum_range<<<1, 1, 0, cudaStreamFireAndForget>>>(values, first, middle);
  sum_range<<<1, 1, 0, cudaStreamFireAndForget>>>(values, middle, end);
}

struct Step {
  char multiplier;
  double addend;
};
__global__ void apply_step(int* row, Step step) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = row[threadIdx.x];
  __syncthreads();
  row[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x] * step.multiplier + int(step.addend);
}

// Each thread has a row, and a stream whose steps do not commute.
__global__ void launch_from_each_thread(int* rows, int* copies) {
  int* row = rows + 4 * threadIdx.x;
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMemsetAsync(row, 0, sizeof(int), stream);
  apply_step<<<1, 4, 16, stream>>>(row, {2, double(threadIdx.x)});
  apply_step<<<1, 4, 16, stream>>>(row, {3, 1});
  cudaMemcpyAsync(copies + 4 * threadIdx.x, row, 16, cudaMemcpyDeviceToDevice, stream);
  cudaStreamDestroy(stream);
}

__global__ void count(int* total) { atomicAdd(total, 1); }
__global__ void misuse(int* results, int threads) {
  count<<<1, threads>>>(results + 4);
  results[0] = cudaPeekAtLastError();
  results[1] = cudaGetLastError();
  results[2] = cudaGetLastError();
  void* memory;
  results[3] = cudaMalloc(&memory, size_t(1) << 40);
}
__global__ void launch_until_full(int* results) {
  for (; (results[0] = cudaGetLastError()) == cudaSuccess; ++results[1]) count<<<1, 1>>>(results + 2);
}

__global__ void count_down(int* state, cudaGraphConditionalHandle goes_on) {
  state[1] += state[0];
  cudaGraphSetConditional(goes_on, --state[0] != 0);
}
__global__ void choose(const int* choice, cudaGraphConditionalHandle handle) {
  cudaGraphSetConditional(handle, *choice);
}
__global__ void store(int* place, int value) { *place = value; }

void check_launches() {
  OK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 200));
  const auto values = numbers<int>(13, 1000);
  int* sums = upload(values);
  sum_range<<<1, 1>>>(sums, 0, values.size());
  int total = 0;
  for (const int value : values) total += value;
  EXPECT(download(sums, 1)[0] == total);

  constexpr int kThreads = 40;
  const auto rows = numbers<int>(4 * kThreads, 1000);
  int* copies = upload(rows);
  launch_from_each_thread<<<1, kThreads>>>(upload(rows), copies);
  const auto got = download(copies, rows.size());
  for (int at = 0; at < 4 * kThreads; ++at)
    EXPECT(got[at] == ((at % 4 == 0 ? 0 : rows[at]) * 2 + at / 4) * 3 + 1);

  int* results = upload(std::vector<int>(5));
  misuse<<<1, 1>>>(results, 2000);
  EXPECT(
      (download(results, 5) == std::vector<int>{cudaErrorInvalidConfiguration, cudaErrorInvalidConfiguration,
                                                cudaSuccess, cudaErrorMemoryAllocation, 0}));
  OK(cudaMemset(results, 0, 5 * sizeof(int)));
  launch_until_full<<<1, 1>>>(results);
  const auto full = download(results, 3);
  EXPECT(full[0] == cudaErrorLaunchPendingCountExceeded && full[2] >= 200 && full[2] == full[1] - 1);
}

template <class Launch>
void capture_into(cudaGraph_t graph, cudaStream_t stream, Launch launch) {
  OK(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeRelaxed));
  launch();
  OK(cudaStreamEndCapture(stream, &graph));
}

cudaGraph_t* add_conditional(cudaGraph_t graph, cudaGraphConditionalHandle handle,
                             cudaGraphConditionalNodeType type, unsigned bodies) {
  cudaGraphNode_t before[1], node;
  size_t count = 1;
  OK(cudaGraphGetNodes(graph, before, &count));
  cudaGraphNodeParams parameters{cudaGraphNodeTypeConditional};
  parameters.conditional = {handle, type, bodies};
  OK(cudaGraphAddNode(&node, graph, before, nullptr, count, &parameters));
  EXPECT(cudaGraphAddNode(&node, graph, before, nullptr, count, &parameters) == cudaErrorInvalidValue);
  cudaGetLastError();
  return parameters.conditional.phGraph_out;
}

void check_conditionals() {
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  cudaGraph_t graph, copy;
  cudaGraphExec_t executable;
  cudaGraphConditionalHandle handle;
  int* state = upload(std::vector<int>(2));
  const auto run = [&](int input) {
    const int start[] = {input, -1};
    OK(cudaMemcpy(state, start, sizeof start, cudaMemcpyHostToDevice));
    OK(cudaGraphLaunch(executable, stream));
    return download(state, 2)[1];
  };

  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  capture_into(*add_conditional(graph, handle, cudaGraphCondTypeWhile, 1), stream,
               [&] { count_down<<<1, 1, 0, stream>>>(state, handle); });
  EXPECT(cudaGraphClone(&copy, graph) == cudaErrorNotSupported);
  cudaGetLastError();
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphDestroy(graph));
  EXPECT(run(10) == 54 && run(3) == 5);

  for (const auto type : {cudaGraphCondTypeIf, cudaGraphCondTypeSwitch}) {
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphConditionalHandleCreate(&handle, graph));
    capture_into(graph, stream, [&] { choose<<<1, 1, 0, stream>>>(state, handle); });
    cudaGraph_t* bodies = add_conditional(graph, handle, type, 2);
    for (const int body : {0, 1})
      capture_into(bodies[body], stream, [&] { store<<<1, 1, 0, stream>>>(state + 1, body); });
    OK(cudaGraphInstantiate(&executable, graph));
    const std::vector<int> chosen{run(0), run(1), run(2)};
    EXPECT(chosen == (type == cudaGraphCondTypeIf ? std::vector<int>{1, 0, 0} : std::vector<int>{0, 1, -1}));
  }
}

int main() {
  check_launches();
  check_conditionals();
  return pass();
}
