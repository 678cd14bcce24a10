// The runtime's devices are the driver's primary contexts.
#include <algorithm>
#include <cstring>

#include "runtime/exported.h"

namespace transom::runtime {
namespace {

int device_count() {
  int count = 0;
  cu::DeviceGetCount(&count);
  return count;
}

void set_device_flags(int device, unsigned flags) {
  require_flags(flags, cudaDeviceMask);
  cu::DevicePrimaryCtxSetFlags_v2(device, flags & ~cudaDeviceMapHost);
}

}  // namespace

void cudaGetDeviceCount(int* count) {
  out(count).set(0);
  cu::Init(0);
  *count = device_count();
}

void cudaGetDevice(int* device) { out(device).set(current_device()); }

void cudaSetDevice(int device) {
  cu::CtxSetCurrent(primary_context(device));
  stubs::default_device = device;
}

void cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  require_flags(flags, cudaInitDeviceFlagsAreValid);
  if (flags != 0) set_device_flags(device, device_flags);
  primary_context(device);
}

// Every device can always be used, so only the first matters.
void cudaSetValidDevices(int* devices, int count) {
  require(count >= 0 && count <= device_count() && (count == 0 || devices != nullptr),
          "the list of devices is invalid");
  CUdevice checked = 0;
  for (const int device : std::span(devices, count)) cu::DeviceGet(&checked, device);
  stubs::default_device = count == 0 ? 0 : devices[0];
}

void cudaSetDeviceFlags(unsigned flags) { set_device_flags(current_device(), flags); }

void cudaGetDeviceFlags(unsigned* flags) {
  int is_active = 0;
  if (cu::CtxGetFlags.status(&deref(flags)) != CUDA_SUCCESS)
    cu::DevicePrimaryCtxGetState(current_device(), flags, &is_active);
  *flags |= cudaDeviceMapHost;
}

void cudaDeviceReset() { stubs::reset_primary_context(current_device()); }

// All devices report the same compute capability, so their names and sizes decide.
void cudaChooseDevice(int* device, const cudaDeviceProp* wanted) {
  const std::string_view name(deref(wanted).name, strnlen(wanted->name, sizeof wanted->name));
  int best_matches = -1;
  for (int candidate = 0; candidate < device_count(); ++candidate) {
    cudaDeviceProp has;
    runtime::cudaGetDeviceProperties(&has, candidate);
    const int matches = int{name == has.name} + int{has.totalGlobalMem >= wanted->totalGlobalMem};
    if (matches > best_matches) out(device).set(candidate);
    best_matches = std::max(best_matches, matches);
  }
}

void cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  cu::CtxEnablePeerAccess(primary_context(peer), flags);
}

void cudaDeviceDisablePeerAccess(int peer) { cu::CtxDisablePeerAccess(primary_context(peer)); }

}  // namespace transom::runtime
