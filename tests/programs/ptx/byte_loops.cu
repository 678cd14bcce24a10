// `memset`, `memcpy` and loops over bytes, in each kind of memory, at every short length and alignment.
#include <cstring>

#include "../check.h"

constexpr int kBytes = 160, kThreads = 64;
enum Space { kGlobal, kShared, kLocal };

struct Job {
  int to, from, bytes;
};

// The first loop may read what it has written, and the second goes on from where that ended.
__host__ __device__ __forceinline__ int work(unsigned char* bytes, const unsigned char* input, Job job) {
  memset(bytes + job.from, job.to, job.bytes);
  memcpy(bytes + job.to + 3, input + job.from, job.bytes / 2);
  int index = 0;
#pragma unroll 1
  for (; index < job.bytes; ++index) bytes[job.to + index] = bytes[job.from + index];
#pragma unroll 1
  for (; index < job.bytes + job.to; ++index) bytes[index + 5] = 9;
  return index;
}

template <Space kSpace>
__global__ void run(unsigned char* all, const unsigned char* input, const Job* jobs) {
  __shared__ unsigned char shared[kThreads][kBytes];
  unsigned char local[kBytes];
  const int thread = blockIdx.x * kThreads + threadIdx.x;
  unsigned char* own = all + thread * kBytes;
  unsigned char* bytes = kSpace == kGlobal ? own : kSpace == kShared ? shared[threadIdx.x] : local;
  if (kSpace != kGlobal) memcpy(bytes, own, kBytes);
  const int end = work(bytes, input, jobs[thread]);
  bytes[kBytes - 1] = end;
  if (kSpace != kGlobal) memcpy(own, bytes, kBytes);
}

int main() {
  constexpr int kJobs = 32 * kThreads;
  const auto input = numbers<unsigned char>(kBytes, 256, 1),
             start = numbers<unsigned char>(kJobs * kBytes, 256, 2);
  const auto places = numbers<int>(2 * kJobs, 40, 3);
  std::vector<Job> jobs;
  auto want = start;
  for (int index = 0; index < kJobs; ++index) {
    jobs.push_back({places[2 * index], places[2 * index + 1], index % 101});
    want[(index + 1) * kBytes - 1] = work(&want[index * kBytes], input.data(), jobs.back());
  }
  for (const auto kernel : {run<kGlobal>, run<kShared>, run<kLocal>}) {
    unsigned char* all = upload(start);
    kernel<<<kJobs / kThreads, kThreads>>>(all, upload(input), upload(jobs));
    EXPECT(download(all, want.size()) == want);
  }
  return pass();
}
