// What the tests of the maths libraries share.
#pragma once
#include <cuda_runtime_api.h>

#include <catch2/catch_test_macros.hpp>
#include <vector>

#define OK(call) REQUIRE(static_cast<int>(call) == 0)

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    OK(cudaMalloc(reinterpret_cast<void**>(&data_), size_ * sizeof(T)));
    OK(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* get() const { return data_; }

  std::vector<T> read() const {
    std::vector<T> values(size_);
    OK(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  size_t size_;
};

// Captures what `enqueue` puts into the stream that it is given. The result launches it.
auto captured(auto enqueue) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue(stream);
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  return [=] { OK(cudaGraphLaunch(executable, stream)); };
}
