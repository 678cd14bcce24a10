// Packets have few fences and signals. What CUDA orders must still be in order, and must still be seen to
// end.
#include <unistd.h>

#include <random>

#include "../check.h"

constexpr int kWidth = 6;

__global__ void combine(const unsigned* before, unsigned* after, int which) {
  unsigned sum = which;
  for (int index = 0; index < kWidth; ++index) sum = sum * 31 + before[index];
  after[which] = sum;
}

__global__ void meet(int* arrived, int all) {
  atomicAdd(arrived, 1);
  while (atomicAdd(arrived, 0) < all) __nanosleep(1000);
}

cudaGraphNode_t add_kernel(cudaGraph_t graph, const std::vector<cudaGraphNode_t>& after, void* kernel,
                           std::vector<void*> arguments) {
  const cudaKernelNodeParams parameters{kernel, 1, 1, 0, arguments.data()};
  cudaGraphNode_t node;
  OK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &parameters));
  return node;
}

void check_forks_and_joins(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<unsigned> expected(2 * kWidth, seed);
  unsigned* words = upload(expected);
  cudaGraph_t graph;
  OK(cudaGraphCreate(&graph, 0));
  std::vector<cudaGraphNode_t> last;
  for (int layer = 0; layer < 60; ++layer) {
    const int from = layer % 2 * kWidth, to = kWidth - from;
    unsigned *before = words + from, *after = words + to;
    std::vector<cudaGraphNode_t> nodes(1 + random() % kWidth);
    for (int which = 0; which < int(nodes.size()); ++which) {
      nodes[which] = add_kernel(graph, last, reinterpret_cast<void*>(combine), {&before, &after, &which});
      unsigned sum = which;
      for (int index = 0; index < kWidth; ++index) sum = sum * 31 + expected[from + index];
      expected[to + which] = sum;
    }
    last = nodes;
    if (random() % 4 != 0) continue;
    last.resize(1);
    OK(cudaGraphAddEmptyNode(last.data(), graph, nodes.data(), nodes.size()));
  }
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, nullptr));
  EXPECT(download(words, expected.size()) == expected);
}

void check_that_branches_run_together() {
  int* arrived = upload(std::vector<int>(1));
  int all = 3;
  cudaGraph_t graph;
  OK(cudaGraphCreate(&graph, 0));
  for (int branch = 0; branch < all; ++branch)
    add_kernel(graph, {}, reinterpret_cast<void*>(meet), {&arrived, &all});
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphLaunch(executable, nullptr));
  EXPECT(download(arrived, 1)[0] == all);
}

void check_what_is_known_to_have_ended() {
  unsigned* words = upload(std::vector<unsigned>(2 * kWidth));
  cudaStream_t first, second;
  cudaEvent_t event;
  OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  OK(cudaEventCreate(&event));
  combine<<<1, 1, 0, first>>>(words, words + kWidth, 0);
  OK(cudaEventRecord(event, first));
  OK(cudaStreamWaitEvent(second, event));
  OK(cudaStreamSynchronize(second));
  OK(cudaStreamQuery(first));
  // Nobody has asked about this one, and the first query must not be what makes it end.
  combine<<<1, 1, 0, first>>>(words, words + kWidth, 0);
  sleep(1);
  OK(cudaStreamQuery(first));
}

int main() {
  for (unsigned seed = 0; seed < 4; ++seed) check_forks_and_joins(seed);
  check_that_branches_run_together();
  for (const unsigned policy :
       {cudaDeviceScheduleSpin, cudaDeviceScheduleYield, cudaDeviceScheduleBlockingSync}) {
    OK(cudaSetDeviceFlags(policy));
    check_forks_and_joins(policy);
  }
  check_what_is_known_to_have_ended();
  std::puts("PASS");
}
