#pragma once
#include <memory>

namespace transom::maths {

// Device memory that a plan or a generator keeps between calls. Applications make and destroy those while
// streams are being captured, which must not invalidate the capture.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  // `contents` have arrived when this returns.
  explicit DeviceMemory(size_t bytes, const void* contents = nullptr);

  template <class T>
  T* as() const {
    return static_cast<T*>(address_.get());
  }

 private:
  std::shared_ptr<void> address_;
};

}  // namespace transom::maths
