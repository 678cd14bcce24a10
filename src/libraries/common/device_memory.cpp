#include "libraries/common/device_memory.h"

#include "libraries/common/launch.h"

namespace transom::maths {
namespace {

class RelaxedCapture {
 public:
  RelaxedCapture() { cu::ThreadExchangeStreamCaptureMode.status(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cu::ThreadExchangeStreamCaptureMode.status(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Zero if nothing is allocated there.
unsigned long long allocation_id(CUdeviceptr address) {
  unsigned long long id = 0;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  void* value = &id;
  cu::PointerGetAttributes.status(1, &attribute, &value, address);
  return id;
}

}  // namespace

DeviceMemory::DeviceMemory(size_t bytes, const void* contents) {
  if (bytes == 0) return;
  stubs::require_context();
  const RelaxedCapture relaxed;
  CUdeviceptr address = 0;
  cu::MemAlloc_v2(&address, bytes);
  // After a reset of the device, the address may be someone else's.
  address_.reset(reinterpret_cast<void*>(address), [address, id = allocation_id(address)](void*) {
    const RelaxedCapture relaxed_again;
    if (allocation_id(address) == id) cu::MemFree_v2.status(address);
  });
  if (contents == nullptr) return;
  CUstream stream = nullptr;
  cu::StreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  const std::unique_ptr<CUstream_st, CUresult (*)(CUstream)> owner(stream, cu::StreamDestroy_v2.legacy);
  cu::MemcpyHtoDAsync_v2(address, contents, bytes, stream);
  cu::StreamSynchronize(stream);
}

}  // namespace transom::maths
