#pragma once
#include <memory>

#include "stubs/cuda_driver.h"

namespace transom::maths {

// Applications make and destroy plans and generators while streams are being captured, which must not
// invalidate the capture.
class RelaxedCapture {
 public:
  RelaxedCapture();
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture();

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// For work that must not wait for the application's.
class OwnStream {
 public:
  OwnStream();
  CUstream get() const { return stream_.get(); }

 private:
  std::shared_ptr<CUstream_st> stream_;
};

// Device memory that a plan or a generator keeps between calls.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  // `contents` have arrived when this returns.
  explicit DeviceMemory(size_t bytes, const void* contents = nullptr);

  template <class T>
  T* as() const {
    return static_cast<T*>(address_.get());
  }

  // A reset of the device frees it, and its address may then be someone else's.
  bool is_lost() const;

 private:
  std::shared_ptr<void> address_;
  unsigned long long id_ = 0;
};

}  // namespace transom::maths
