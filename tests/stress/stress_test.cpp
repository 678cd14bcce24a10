// `./dev stress` runs the hidden, long cases too, and the first case under the sanitizers.
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <random>
#include <thread>

#include "tests/driver/fixtures.h"

namespace {

// Catch2's assertions are for one thread, so workers count their failures instead.
class Worker {
 public:
  Worker(unsigned seed, CUfunction shared_add, std::atomic<int>& failures)
      : random_(seed), shared_add_(shared_add), failures_(failures) {}

  void do_round(std::atomic<CUevent>& passed_around) {
    CUstream stream = CU_STREAM_PER_THREAD;
    const bool has_own_stream = chance(2);
    if (has_own_stream) expect(cuStreamCreate(&stream, chance(2) ? CU_STREAM_NON_BLOCKING : 0));
    const bool is_pooled = chance(2);
    CUdeviceptr cells = 0;
    expect(is_pooled ? cuMemAllocAsync(&cells, 256, stream) : cuMemAlloc(&cells, 256 + random_() % 10000));
    expect(cuMemsetD32Async(cells, 1, 64, stream));
    CUmodule module = nullptr;
    CUfunction add = shared_add_;
    if (chance(8)) {
      expect(cuModuleLoadData(&module, kAddPtx));
      expect(cuModuleGetFunction(&add, module, "add"));
    }
    if (chance(4)) expect(cuLaunchHostFunc(stream, [](void*) {}, nullptr));
    if (has_own_stream && chance(4)) {
      add_through_graph(add, cells, stream);
    } else {
      expect(launch_add(add, cells, 2, 64, stream));
    }

    // Another thread may destroy the event at any time.
    const CUresult waited = cuStreamWaitEvent(stream, passed_around, 0);
    if (waited != CUDA_ERROR_INVALID_HANDLE) expect(waited);
    CUevent event = nullptr;
    expect(cuEventCreate(&event, 0));
    expect(cuEventRecord(event, stream));
    expect(cuEventDestroy(passed_around.exchange(event)));

    std::vector<int> result(64);
    expect(cuMemcpyDtoHAsync(result.data(), cells, 256, stream));
    expect(cuStreamSynchronize(stream));
    if (result != std::vector<int>(64, 3)) ++failures_;
    expect(is_pooled ? cuMemFreeAsync(cells, stream) : cuMemFree(cells));
    if (module != nullptr) expect(cuModuleUnload(module));
    if (has_own_stream) expect(cuStreamDestroy(stream));
  }

 private:
  bool chance(unsigned one_in) { return random_() % one_in == 0; }
  void expect(CUresult result) { failures_ += result == CUDA_SUCCESS ? 0 : 1; }

  void add_through_graph(CUfunction add, CUdeviceptr cells, CUstream stream) {
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    expect(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    expect(launch_add(add, cells, 2, 64, stream));
    expect(cuStreamEndCapture(stream, &graph));
    expect(cuGraphInstantiate(&executable, graph, 0));
    expect(cuGraphLaunch(executable, stream));
    expect(cuGraphExecDestroy(executable));
    expect(cuGraphDestroy(graph));
  }

  std::mt19937 random_;
  CUfunction shared_add_;
  std::atomic<int>& failures_;
};

long resident_kilobytes() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) / 1024;
}

// The first tenth fills the pools and rings.
template <class Step>
void expect_flat_memory(int count, const Step& step) {
  long before = 0;
  for (int index = 0; index < count; ++index) {
    if (index == count / 10) before = resident_kilobytes();
    step();
  }
  OK(cuCtxSynchronize());
  const long growth = resident_kilobytes() - before;
  WARN("resident memory grew by " << growth << " KiB");
  CHECK(growth < 2048);
}

}  // namespace

TEST_CASE_METHOD(InContext, "16 threads allocate, launch and destroy at random") {
  CUfunction add = load_function(kAddPtx, "add");
  CUevent first = nullptr;
  OK(cuEventCreate(&first, 0));
  std::atomic<CUevent> passed_around = first;
  std::atomic<int> failures = 0;
  {
    std::vector<std::jthread> threads(16);
    for (unsigned seed = 0; std::jthread& thread : threads) {
      thread = std::jthread([&, seed = seed++] {
        cuCtxSetCurrent(context);
        Worker worker(seed, add, failures);
        for (int round = 0; round < 60; ++round) worker.do_round(passed_around);
      });
    }
  }
  CHECK(failures == 0);
}

TEST_CASE_METHOD(InContext, "a million launches leave memory flat", "[.long]") {
  CUfunction add = load_function(kAddPtx, "add");
  const CUdeviceptr cell = to_device<int>({0});
  expect_flat_memory(1'000'000, [&] { launch_add(add, cell, 1, 1); });
  CHECK(to_host<int>(cell, 1)[0] == 1'000'000);
}

TEST_CASE_METHOD(InContext, "10,000 module loads and unloads leave memory flat", "[.long]") {
  const CUdeviceptr cell = to_device<int>({0});
  expect_flat_memory(10'000, [&] {
    CUfunction add = load_function(kAddPtx, "add");
    CUmodule module = nullptr;
    OK(launch_add(add, cell, 1, 1));
    OK(cuFuncGetModule(&module, add));
    OK(cuModuleUnload(module));
  });
  CHECK(to_host<int>(cell, 1)[0] == 10'000);
}

TEST_CASE_METHOD(InContext, "a grid of more than 2^32 threads runs every block once", "[.long]") {
  constexpr const char* kPtx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry total(.param .u64 sum) {
  .reg .pred %p;
  .reg .b32 %r;
  .reg .b64 %rd<2>;
  mov.u32 %r, %tid.x;
  setp.ne.u32 %p, %r, 0;
  @%p ret;
  mov.u32 %r, %ctaid.x;
  cvt.u64.u32 %rd1, %r;
  ld.param.u64 %rd0, [sum];
  red.global.add.u64 [%rd0], %rd1;
  ret;
})";
  constexpr uint64_t kBlocks = (1 << 22) + 3;
  CUdeviceptr sum = to_device<uint64_t>({0});
  void* parameters[] = {&sum};
  OK(cuLaunchKernel(load_function(kPtx, "total"), kBlocks, 1, 1, 1024, 1, 1, 0, nullptr, parameters,
                    nullptr));
  CHECK(to_host<uint64_t>(sum, 1)[0] == kBlocks * (kBlocks - 1) / 2);
}
