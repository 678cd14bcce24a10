#include "libraries/common/launch.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "support/arithmetic.h"
#include "support/text.h"

// The linker gathers the library's PTX modules here, each ended by a null.
extern "C" const char __start_transom_ptx[], __stop_transom_ptx[];

namespace transom::maths {
namespace {

using KernelsByName = std::map<std::string, CUkernel>;

KernelsByName load_kernels() {
  KernelsByName by_name;
  for (const char* ptx = __start_transom_ptx; ptx < __stop_transom_ptx; ptx += std::strlen(ptx) + 1) {
    CUlibrary library = nullptr;
    cu::LibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0);
    unsigned count = 0;
    cu::LibraryGetKernelCount(&count, library);
    std::vector<CUkernel> kernels(count);
    cu::LibraryEnumerateKernels(kernels.data(), count, library);
    for (CUkernel kernel : kernels) {
      const char* name = nullptr;
      cu::KernelGetName(&name, kernel);
      by_name.emplace(name, kernel);
    }
  }
  return by_name;
}

}  // namespace

Shape cover(int64_t count) {
  constexpr uint64_t kMaxBlocks = 1 << 16;
  return {{static_cast<unsigned>(std::min(divide_up(std::max<int64_t>(count, 0), kBlockSize), kMaxBlocks))}};
}

int device_attribute(CUdevice_attribute attribute) {
  stubs::require_context();
  CUdevice device = 0;
  int value = 0;
  cu::CtxGetDevice(&device);
  cu::DeviceGetAttribute(&value, attribute, device);
  return value;
}

CUkernel find_kernel(const std::type_info& kernel) {
  stubs::require_context();
  static const auto& kernels = *new KernelsByName(load_kernels());
  // The class is N...E, and its member _ZN...3runE...
  const std::string_view type = kernel.name();
  const std::string prefix = text("_Z{}3run", type.substr(0, type.size() - 1));
  const auto found = kernels.lower_bound(prefix);
  if (found == kernels.end() || !found->first.starts_with(prefix))
    fail(CUDA_ERROR_NOT_FOUND, text("the built-in kernel {} is missing", type));
  return found->second;
}

void launch_kernel(CUstream stream, const Shape& shape, CUkernel kernel, const void* arguments) {
  const auto& [grid, block, shared_bytes] = shape;
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;
  stubs::require_context();
  void* parameters[] = {const_cast<void*>(arguments)};
  cu::LaunchKernel(reinterpret_cast<CUfunction>(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z,
                   shared_bytes, stream, parameters, nullptr);
}

Scratch::Scratch(CUstream stream, size_t bytes) : stream_(stream) {
  stubs::require_context();
  if (bytes != 0) cu::MemAllocAsync(&address_, bytes, stream);
}

Scratch::~Scratch() {
  if (address_ != 0) cu::MemFreeAsync.status(address_, stream_);
}

void copy_bytes(CUstream stream, void* to, const void* from, size_t bytes) {
  stubs::require_context();
  cu::MemcpyAsync(reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from), bytes, stream);
}

}  // namespace transom::maths
