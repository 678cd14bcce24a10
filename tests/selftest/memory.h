// Each kind of memory that a kernel can reach. A check is a process of its own, so nothing is freed.
#pragma once
#include "tests/selftest/checks.h"

namespace transom::selftest {

struct MemoryKind {
  const char* name;
  CUdeviceptr (*allocate)(size_t bytes);
  bool host_can_use = false;  // At the same address.
};

std::span<const MemoryKind> memory_kinds();

CUdeviceptr allocate_device(size_t bytes);
CUdeviceptr allocate_pinned(size_t bytes);

template <class T>
T* upload(const std::vector<T>& values, CUdeviceptr (*allocate)(size_t) = allocate_device) {
  const CUdeviceptr address = allocate(values.size() * sizeof(T));
  SUCCEED(cuMemcpy(address, reinterpret_cast<CUdeviceptr>(values.data()), values.size() * sizeof(T)));
  SUCCEED(cuCtxSynchronize());
  return reinterpret_cast<T*>(address);
}

// Waits for all streams first.
template <class T>
std::vector<T> download(const T* address, size_t count) {
  std::vector<T> values(count);
  SUCCEED(cuCtxSynchronize());
  SUCCEED(cuMemcpy(reinterpret_cast<CUdeviceptr>(values.data()), reinterpret_cast<CUdeviceptr>(address),
                   count * sizeof(T)));
  return values;
}

}  // namespace transom::selftest
