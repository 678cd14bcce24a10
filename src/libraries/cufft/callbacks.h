// A callback comes as LTO IR, which only NVIDIA's NVRTC and nvJitLink can read. Like cuFFT, we need the
// application's copies of those. They give us PTX for a kernel that calls it for every element.
#pragma once
#include <cufftXt.h>

#include <memory>
#include <string>

#include "libraries/common/launch.h"
#include "libraries/cufft/staging.h"

namespace transom::cufft {

class Callback {
 public:
  // A null name is the default for the type.
  Callback(const char* name, const std::string& code, cufftXtCallbackType type, void* information);

  // Moves the elements between the application's buffer and the staged copy.
  void run(CUstream stream, const void* buffer, void* staged, const Extent& extent) const;

  const cufftXtCallbackType type;
  unsigned shared_bytes = 0;

 private:
  std::shared_ptr<CUlib_st> library_;
  CUkernel kernel_ = nullptr;
  void* information_;
};

}  // namespace transom::cufft
