// nvcc: -rdc=true
// A kernel iterates by launching itself into the tail-launch stream. One launch is pending at a time.
// Valid by: Programming Guide, "CUDA Dynamic Parallelism", "The Tail Launch Stream": a grid schedules another
// for after its own completion. As recalled, the nesting depth of 24 is listed only for the old interface,
// CDP1.
#include <algorithm>
#include <filesystem>
#include <thread>

#include "../check.h"

__global__ void step(int* count, int wanted) {
  if (++*count < wanted) step<<<1, 1, 0, cudaStreamTailLaunch>>>(count, wanted);
}

long host_threads() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

int main() {
  // A short chain comes first, because a thread for each link would swamp the machine in the long one.
  for (const int wanted : {120, 10000}) {
    int* count = upload(std::vector<int>(1));
    const long before = host_threads();
    step<<<1, 1>>>(count, wanted);
    OK(cudaDeviceSynchronize());
    EXPECT(download(count, 1)[0] == wanted);
    std::printf("%d launches took %ld more host threads\n", wanted, host_threads() - before);
    EXPECT(host_threads() - before < 60);
  }
  return pass();
}
