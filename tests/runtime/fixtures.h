// What the tests of the runtime API share.
#pragma once
#include <cuda_runtime_api.h>

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <numeric>
#include <thread>
#include <vector>

#include "kernels.h"
#include "tests/temporary_file.h"

#define OK(call) REQUIRE(static_cast<int>(call) == 0)
#define FAILS(call, code) CHECK(static_cast<int>(call) == static_cast<int>(code))

using Ints = std::vector<int>;

// Each test starts on device 0, and what it leaves there goes with the reset.
struct OnDevice {
  OnDevice() {
    OK(cudaSetDevice(0));
    cudaGetLastError();
    OK(cudaStreamCreate(&stream));
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    for (const int device : {1, 0}) {
      cudaSetDevice(device);
      cudaDeviceReset();
    }
  }

  cudaStream_t stream = nullptr;
};

inline Ints counting(size_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

inline int* upload(const Ints& values) {
  void* device = nullptr;
  OK(cudaMalloc(&device, values.size() * sizeof(int)));
  OK(cudaMemcpy(device, values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice));
  return static_cast<int*>(device);
}

inline Ints download(const void* device, size_t count) {
  Ints values(count);
  OK(cudaMemcpy(values.data(), device, count * sizeof(int), cudaMemcpyDeviceToHost));
  return values;
}

inline int value_at(const void* device) { return download(device, 1)[0]; }

inline int* pinned(size_t count) {
  void* host = nullptr;
  OK(cudaMallocHost(&host, count * sizeof(int)));
  return static_cast<int*>(std::fill_n(static_cast<int*>(host), count, 0) - count);
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t new_event(unsigned flags = cudaEventDefault) {
  cudaEvent_t event = nullptr;
  OK(cudaEventCreateWithFlags(&event, flags));
  return event;
}

template <class... Parameters>
cudaError_t launch(const void* kernel, unsigned threads, cudaStream_t stream, Parameters... parameters) {
  void* pointers[] = {&parameters..., nullptr};
  return cudaLaunchKernel(kernel, 1, threads, pointers, 0, stream);
}

// Holds a stream back until it is opened.
class Gate {
 public:
  explicit Gate(cudaStream_t stream) {
    OK(cudaLaunchHostFunc(stream, [](void* gate) { static_cast<Gate*>(gate)->pass(); }, this));
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    open();
    while (!is_passed_) std::this_thread::yield();
  }

  void open() {
    is_open_ = true;
    is_open_.notify_all();
  }

 private:
  void pass() {
    is_open_.wait(false);
    is_passed_ = true;
  }

  std::atomic<bool> is_open_ = false;
  std::atomic<bool> is_passed_ = false;
};
