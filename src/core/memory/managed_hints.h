#pragma once
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "stubs/cuda_driver.h"

namespace transom::core {

// The advice and prefetches that a managed allocation has had, which applications can ask for back.
class ManagedHints {
 public:
  struct Hints {
    bool is_read_mostly = false;
    CUmemLocation preferred{CU_MEM_LOCATION_TYPE_INVALID, CU_DEVICE_INVALID};
    CUmemLocation prefetched{CU_MEM_LOCATION_TYPE_INVALID, CU_DEVICE_INVALID};
    std::set<CUdevice> accessors;
  };

  // Both cover the whole pages that the range touches.
  void change(uint64_t address, size_t size, const std::function<void(Hints&)>& edit);
  // What all the pages agree on.
  Hints common(uint64_t address, size_t size);

 private:
  using Runs = std::map<uint64_t, Hints>;  // Each holds up to the next key.
  std::pair<Runs::iterator, Runs::iterator> cut_out(uint64_t address, size_t size);

  std::mutex mutex_;
  Runs runs_{{0, Hints{}}};
};

}  // namespace transom::core
