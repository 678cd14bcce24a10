// Meets the limit of AMD's hardware that its argument names, and prints what each step returns.
#include <cooperative_groups.h>

#include <cassert>
#include <chrono>
#include <map>
#include <string>
#include <thread>

#include "../check.h"

__global__ void store(int* cell) { *cell = 1; }
__global__ void first_used_late(int* cell) { *cell = 2; }

__global__ void insist(int value) { assert(value == 1); }

// Each round needs every one of these, and they are the same in all lanes.
struct Uniforms {
  unsigned words[120];
};

__global__ void meet_with_many_scalars(Uniforms uniforms, int rounds, unsigned* out) {
  unsigned sum = threadIdx.x;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (unsigned word : uniforms.words) sum = (sum ^ word) * 3;
  }
  cooperative_groups::this_grid().sync();
  *out = sum;
}

__global__ void meet_with_large_frame(int index, unsigned* out) {
  volatile unsigned frame[15000];
  frame[index] = 1;
  cooperative_groups::this_grid().sync();
  *out = frame[index];
}

__global__ void append(unsigned* digits, unsigned digit) { *digits = *digits * 10 + digit; }

__global__ void wait_for_all(unsigned* arrived, unsigned count) {
  atomicAdd(arrived, 1);
  while (*static_cast<volatile unsigned*>(arrived) < count) __nanosleep(1000);
}

void report(cudaError_t status) { std::printf("%s ", cudaGetErrorName(status)); }

void fault() { store<<<1, 1>>>(reinterpret_cast<int*>(0x1234560)); }

void fault_and_report() {
  fault();
  report(cudaDeviceSynchronize());
}

template <class... Parameters>
cudaError_t launch_together(void (*kernel)(Parameters...), int blocks, int threads,
                            Parameters... parameters) {
  void* pointers[] = {&parameters...};
  return cudaLaunchCooperativeKernel(kernel, blocks, threads, pointers);
}

template <class Kernel>
int full_grid(Kernel kernel) {
  int blocks = 0, multiprocessors = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 256, 0));
  OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  return blocks * multiprocessors;
}

unsigned* new_word() { return upload(std::vector<unsigned>(1)); }

std::vector<cudaStream_t> new_streams(int count) {
  std::vector<cudaStream_t> streams(count);
  for (cudaStream_t& stream : streams) OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return streams;
}

void fault_after_reset() {
  fault_and_report();
  OK(cudaDeviceReset());
  fault_and_report();
}

void fault_on_each_gpu() {
  fault_and_report();
  OK(cudaSetDevice(1));
  store<<<1, 1>>>(upload(std::vector<int>(1)));
  report(cudaDeviceSynchronize());
  fault_and_report();
}

// Loading code needs the GPU, and only the first fault is known by the time that it starts.
void load_after_fault() {
  fault_and_report();
  OK(cudaSetDevice(1));
  int* cell = upload(std::vector<int>(1));
  fault();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  first_used_late<<<1, 1>>>(cell);
  report(cudaDeviceSynchronize());
}

void scalar_registers() {
  OK(launch_together(meet_with_many_scalars, full_grid(meet_with_many_scalars), 256, Uniforms{}, 2,
                     new_word()));
  report(cudaDeviceSynchronize());
}

// The grid's frames take some hundreds of MiB.
void cooperative_scratch() {
  unsigned* out = new_word();
  const int blocks = full_grid(meet_with_large_frame);
  size_t free = 0, total = 0;
  void* ballast = nullptr;
  OK(cudaMemGetInfo(&free, &total));
  OK(cudaMalloc(&ballast, free - (200 << 20)));
  OK(launch_together(meet_with_large_frame, blocks, 256, 5, out));
  report(cudaDeviceSynchronize());
}

void cooperative_assertion() {
  OK(launch_together(insist, 1, 1, 2));
  report(cudaDeviceSynchronize());
}

void cooperative_order() {
  unsigned* digits = new_word();
  for (unsigned digit = 1; digit < 9; digit += 2) {
    append<<<1, 1>>>(digits, digit);
    OK(launch_together(append, 1, 1, digits, digit + 1));
  }
  std::printf("%u", download(digits, 1)[0]);
}

// The host lets the first four kernels go only when every stream has been given its own.
void many_streams() {
  unsigned* arrived = nullptr;
  OK(cudaMallocHost(&arrived, sizeof *arrived));
  *arrived = 0;
  wait_for_all<<<1, 1>>>(arrived, 1);
  const auto streams = new_streams(16);
  OK(cudaDeviceSynchronize());
  for (cudaStream_t stream : streams) wait_for_all<<<1, 1, 0, stream>>>(arrived, 1000);
  __atomic_fetch_add(arrived, 1000, __ATOMIC_SEQ_CST);
  report(cudaDeviceSynchronize());
  std::printf("%u", *arrived);
}

void streams_that_wait_for_each_other() {
  unsigned* arrived = new_word();
  for (cudaStream_t stream : new_streams(8)) wait_for_all<<<1, 1, 0, stream>>>(arrived, 8);
  report(cudaDeviceSynchronize());
}

// Nothing keeps the first thread from overwriting the word before the others have read it.
__global__ void overwrite_pivot(unsigned* stale) {
  __shared__ volatile unsigned pivot;
  pivot = 1;
  __syncthreads();
  const unsigned seen = pivot;
  if (threadIdx.x == 0) pivot = sqrtf(seen + 3);
  if (seen != 1) atomicAdd(stale, 1);
}

void race_between_barriers() {
  unsigned* stale = upload(std::vector<unsigned>(1));
  overwrite_pivot<<<1, 256>>>(stale);
  std::printf(download(stale, 1)[0] == 0 ? "hidden" : "shown");
}

int main(int, char** arguments) {
#define CASE(name) \
  {                \
    #name, name    \
  }
  const std::map<std::string, void (*)()> cases{
      CASE(fault_after_reset),    CASE(fault_on_each_gpu),   CASE(load_after_fault),
      CASE(scalar_registers),     CASE(cooperative_scratch), CASE(cooperative_assertion),
      CASE(cooperative_order),    CASE(many_streams),        CASE(streams_that_wait_for_each_other),
      CASE(race_between_barriers)};
  cases.at(arguments[1])();
}
