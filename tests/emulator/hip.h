// Native kernels, built by hiprtc and run through the real HIP runtime on the emulated GPUs.
#pragma once
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstdint>
#include <string>
#include <vector>

// The toolchain has HIP's libraries, but not its headers.
extern "C" {
int hipSetDevice(int device);
int hipDeviceSetLimit(int limit, size_t value);
int hipMalloc(void** pointer, size_t bytes);
int hipFree(void* pointer);
int hipMemcpy(void* to, const void* from, size_t bytes, int kind);
int hipMemset(void* to, int value, size_t bytes);
int hipDeviceSynchronize();
int hipModuleLoadData(void** module, const void* image);
int hipModuleGetFunction(void** function, void* module, const char* name);
int hipModuleLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream,
                          void** arguments, void** extra);
}

namespace emulator_test {

struct Target {
  const char* name;
  int device;
  unsigned lanes;
};

// Every test process emulates these five GPUs. gfx1100 is tested at both wave sizes.
constexpr const char* kGpus = "gfx1100,gfx942,gfx90a,gfx1030,gfx1201";
constexpr Target kTargets[] = {{"gfx1100", 0, 32}, {"gfx942", 1, 64},  {"gfx90a", 2, 64},
                               {"gfx1030", 3, 32}, {"gfx1201", 4, 32}, {"gfx1100", 0, 64}};

void install_emulator();

// The code object for a file in kernels/. Each is compiled once.
std::string compile(const std::string& file, const Target& target);

// Makes the target current, for one run of a test case.
const Target& use_target(size_t index);

#define FOR_EACH_TARGET(target)                                                              \
  const Target& target = use_target(GENERATE(0, 1, 2, 3, 4, 5)); /* NOLINT(*-parentheses) */ \
  INFO((target).name << " with " << (target).lanes << " lanes")

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    REQUIRE(hipMalloc(&pointer_, size_ * sizeof(T)) == 0);
    REQUIRE(hipMemcpy(pointer_, values.data(), size_ * sizeof(T), kAnyDirection) == 0);
  }
  explicit DeviceArray(size_t size) : DeviceArray(std::vector<T>(size)) {}
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { hipFree(pointer_); }

  void* get() const { return pointer_; }
  std::vector<T> read() const {
    std::vector<T> values(size_);
    REQUIRE(hipMemcpy(values.data(), pointer_, size_ * sizeof(T), kAnyDirection) == 0);
    return values;
  }

 private:
  static constexpr int kAnyDirection = 4;
  void* pointer_ = nullptr;
  size_t size_;
};

struct Size {
  unsigned x = 1, y = 1, z = 1;
};

// Runs a kernel of kernels/native.hip to its end.
void launch_with(const Target& target, const char* kernel, Size grid, Size block,
                 std::vector<void*> arguments);

template <class... Arguments>
void launch(const Target& target, const char* kernel, Size grid, Size block, Arguments... arguments) {
  launch_with(target, kernel, grid, block, {&arguments...});
}

}  // namespace emulator_test
