// No allocation fails while memory lies idle elsewhere in the allocator, and small ones take little.
#include <unistd.h>

#include <fstream>

#include "../check.h"

size_t free_bytes() {
  size_t free, all;
  OK(cudaMemGetInfo(&free, &all));
  return free;
}

size_t resident_bytes() {
  size_t all, resident;
  std::ifstream("/proc/self/statm") >> all >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

__global__ void wait_a_moment() {
  for (const long long start = clock64(); clock64() - start < 100000;) __nanosleep(1000);
}

__global__ void use(char* temporary, size_t bytes, int* total) { *total += temporary[bytes - 1] = 1; }

void check_small_objects() {
  constexpr size_t kCount = 1000000, kLimit = 512000000;
  std::vector<char*> objects(kCount);
  for (const bool is_managed : {true, false}) {
    const size_t free_before = free_bytes(), resident_before = resident_bytes();
    for (char*& object : objects) {
      OK(is_managed ? cudaMallocManaged(&object, 16) : cudaMalloc(&object, 16));
      EXPECT(uintptr_t(object) % 256 == 0);
      if (is_managed) *object = 1;
    }
    EXPECT(long(free_before - free_bytes()) + long(resident_bytes() - resident_before) < long(kLimit));
    OK(cudaDeviceReset());
  }
}

void check_idle_pools(cudaStream_t stream, cudaStream_t other) {
  cudaMemPool_t pool;
  uint64_t keep_all = UINT64_MAX;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  const size_t tenth = free_bytes() / 10;
  void *first, *second, *small;
  // The pool keeps a large block, and cudaMalloc needs more than the rest.
  OK(cudaMallocAsync(&first, 7 * tenth, stream));
  OK(cudaFreeAsync(first, stream));
  OK(cudaMallocAsync(&small, 100, stream));
  OK(cudaStreamSynchronize(stream));
  OK(cudaMalloc(&second, 8 * tenth));
  OK(cudaFree(second));
  // Another stream needs what a busy one has freed.
  OK(cudaMallocAsync(&first, 7 * tenth, stream));
  wait_a_moment<<<1, 1, 0, stream>>>();
  OK(cudaFreeAsync(first, stream));
  OK(cudaMallocAsync(&second, 8 * tenth, other));
  OK(cudaFreeAsync(second, other));
  OK(cudaDeviceSynchronize());
}

void check_growing_temporaries(cudaStream_t stream) {
  int* total = upload(std::vector<int>(1));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (size_t layer = 0; layer < 40; ++layer) {
    const size_t bytes = (400 + 10 * layer) << 20;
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
  EXPECT(download(total, 1)[0] == 40);
}

// Branches that may run at once must not share, and a node after both may have either's.
void check_branches() {
  cudaGraph_t graph;
  OK(cudaGraphCreate(&graph, 0));
  const auto allocate_and_free = [&](std::vector<cudaGraphNode_t> after, cudaGraphNode_t& freed) {
    cudaMemAllocNodeParams allocation{{cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice, 0}}};
    allocation.bytesize = 1 << 20;
    cudaGraphNode_t node;
    OK(cudaGraphAddMemAllocNode(&node, graph, after.data(), after.size(), &allocation));
    OK(cudaGraphAddMemFreeNode(&freed, graph, &node, 1, allocation.dptr));
    return allocation.dptr;
  };
  cudaGraphNode_t root, left, right, last;
  const void* first = allocate_and_free({}, root);
  const void* on_left = allocate_and_free({root}, left);
  const void* on_right = allocate_and_free({root}, right);
  const void* joined = allocate_and_free({left, right}, last);
  EXPECT(on_left == first && on_right != on_left && (joined == on_left || joined == on_right));
}

int main() {
  check_small_objects();
  cudaStream_t stream, other;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamCreate(&other));
  check_idle_pools(stream, other);
  check_growing_temporaries(stream);
  check_branches();
  return pass();
}
