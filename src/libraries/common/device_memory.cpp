#include "libraries/common/device_memory.h"

#include "libraries/common/launch.h"

namespace transom::maths {
namespace {

// Zero if nothing is allocated there.
unsigned long long allocation_id(CUdeviceptr address) {
  unsigned long long id = 0;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  void* value = &id;
  cu::PointerGetAttributes.status(1, &attribute, &value, address);
  return id;
}

}  // namespace

RelaxedCapture::RelaxedCapture() { cu::ThreadExchangeStreamCaptureMode.status(&mode_); }
RelaxedCapture::~RelaxedCapture() { cu::ThreadExchangeStreamCaptureMode.status(&mode_); }

OwnStream::OwnStream() {
  CUstream stream = nullptr;
  cu::StreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  stream_.reset(stream, cu::StreamDestroy_v2.legacy);
}

DeviceMemory::DeviceMemory(size_t bytes, const void* contents) {
  if (bytes == 0) return;
  stubs::require_context();
  const RelaxedCapture relaxed;
  CUdeviceptr address = 0;
  cu::MemAlloc_v2(&address, bytes);
  id_ = allocation_id(address);
  address_.reset(reinterpret_cast<void*>(address), [address, id = id_](void*) {
    const RelaxedCapture relaxed_again;
    if (allocation_id(address) == id) cu::MemFree_v2.status(address);
  });
  if (contents == nullptr) return;
  const OwnStream stream;
  cu::MemcpyHtoDAsync_v2(address, contents, bytes, stream.get());
  cu::StreamSynchronize(stream.get());
}

bool DeviceMemory::is_lost() const {
  return allocation_id(reinterpret_cast<CUdeviceptr>(address_.get())) != id_;
}

}  // namespace transom::maths
