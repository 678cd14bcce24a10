#include "stubs/implicit_context.h"

#include <mutex>
#include <set>

#include "generated/driver_calls.h"
#include "support/lifetime.h"

namespace transom::stubs {
namespace {

struct RetainedDevices {
  std::mutex mutex;
  std::set<int> ordinals;
};

}  // namespace

const OwnTable& own_table() {
  const void* table = nullptr;
  cu::GetExportTable(&table, &kOwnTableId);
  return *static_cast<const OwnTable*>(table);
}

int current_device() {
  CUdevice device = default_device;
  if (cu::CtxGetDevice.status(&device) == CUDA_SUCCESS) return device;
  // After a reset, only the driver knows which device another library had chosen for the thread.
  own_table().get_primary_device(&device);
  return device;
}

CUcontext primary_context(int device) {
  auto& retained = immortal<RetainedDevices>();
  const std::lock_guard lock(retained.mutex);
  CUcontext context = nullptr;
  // Retaining again revives a context that someone has reset.
  cu::DevicePrimaryCtxRetain(&context, device);
  if (!retained.ordinals.insert(device).second) cu::DevicePrimaryCtxRelease_v2(device);
  return context;
}

void reset_primary_context(int device) {
  auto& retained = immortal<RetainedDevices>();
  const std::lock_guard lock(retained.mutex);
  cu::DevicePrimaryCtxReset_v2(device);
  if (retained.ordinals.erase(device) != 0) cu::DevicePrimaryCtxRelease_v2(device);
}

void require_context() {
  unsigned long long id = 0;
  if (cu::CtxGetId.status(nullptr, &id) == CUDA_SUCCESS) return;
  cu::Init(0);
  CUcontext current = nullptr;
  cu::CtxGetCurrent(&current);
  CUcontext primary = primary_context(current_device());
  require(current == nullptr || current == primary, "the thread's current context has been destroyed",
          CUDA_ERROR_CONTEXT_IS_DESTROYED);
  cu::CtxSetCurrent(primary);
}

}  // namespace transom::stubs
