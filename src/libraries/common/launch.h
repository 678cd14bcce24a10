// Work on the GPU, through the public driver API, so that streams, capture and contexts behave as the
// application's own do.
#pragma once
#include <typeinfo>

#include "generated/driver_calls.h"
#include "libraries/common/kernel.h"
#include "stubs/implicit_context.h"

namespace transom::maths {

struct Size3 {
  unsigned x = 1, y = 1, z = 1;
};

struct Shape {
  Size3 grid;
  Size3 block{kBlockSize};
  unsigned shared_bytes = 0;
};

// A thread for each of `count` items, up to a limit beyond which the kernel's loop takes over.
Shape cover(int64_t count);

// Of the current context's GPU.
int device_attribute(CUdevice_attribute attribute);

CUkernel find_kernel(const std::type_info& kernel);
void launch_kernel(CUstream stream, const Shape& shape, CUkernel kernel, const void* arguments);

// The kernel is translated on its first launch. An empty grid launches nothing.
template <class Arguments>
void launch(CUstream stream, const Shape& shape, const Arguments& arguments) {
  static CUkernel kernel = find_kernel(typeid(Kernel<Arguments>));
  launch_kernel(stream, shape, kernel, &arguments);
}

// Device memory for the work that is put into `stream` while this object lives.
class Scratch {
 public:
  Scratch(CUstream stream, size_t bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(address_);
  }

 private:
  CUstream stream_;
  CUdeviceptr address_ = 0;
};

// Between any two kinds of memory, in stream order. It may return before the copy is done.
void copy_bytes(CUstream stream, void* to, const void* from, size_t bytes);

}  // namespace transom::maths
