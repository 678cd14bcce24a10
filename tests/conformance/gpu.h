// The little of the driver API that running test kernels takes. TRANSOM_EMULATE chooses the GPU.
#pragma once
#include <cuda.h>

#include <array>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace transom::testing {

struct DriverError : std::runtime_error {
  using runtime_error::runtime_error;
};

// Throws DriverError unless the call succeeded.
void require_success(CUresult result, const char* call);

// Makes the first device's primary context current.
void use_gpu();

// Host memory that kernels can use at the same address, so that nothing needs copying.
class PinnedBytes {
 public:
  explicit PinnedBytes(size_t size);
  PinnedBytes(const PinnedBytes&) = delete;
  ~PinnedBytes() { cuMemFreeHost(data_); }

  CUdeviceptr address() const { return reinterpret_cast<CUdeviceptr>(data_); }
  template <class T>
  std::span<T> as() const {
    return {static_cast<T*>(data_), size_ / sizeof(T)};
  }

 private:
  void* data_ = nullptr;
  size_t size_;
};

class DeviceBytes {
 public:
  explicit DeviceBytes(size_t size);
  DeviceBytes(const DeviceBytes&) = delete;
  ~DeviceBytes() { cuMemFree(address_); }

  CUdeviceptr address() const { return address_; }

 private:
  CUdeviceptr address_ = 0;
};

struct Geometry {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned dynamic_shared_bytes = 0;

  unsigned block_threads() const { return block[0] * block[1] * block[2]; }
  unsigned threads() const { return grid[0] * grid[1] * grid[2] * block_threads(); }
};

class LoadedModule {
 public:
  explicit LoadedModule(const std::string& ptx);
  LoadedModule(const LoadedModule&) = delete;
  ~LoadedModule() { cuModuleUnload(module_); }

  // Translation's errors come from here or the constructor, and a kernel's own from wait_for_gpu().
  void launch(const std::string& kernel, const Geometry& geometry, std::vector<CUdeviceptr> arguments) const;

 private:
  CUmodule module_ = nullptr;
};

void wait_for_gpu();

}  // namespace transom::testing
