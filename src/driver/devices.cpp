#include <cstdio>

#include "driver/exported.h"

namespace transom::driver {
namespace {

using core::device_at;

// Whether atomics work across a link depends on the platform, so we promise none.
void report_no_native_atomics(unsigned* capabilities, const CUatomicOperation* operations, unsigned count) {
  require(count != 0, "no operations are given");
  for (const CUatomicOperation operation : array_of(operations, count)) {
    require(operation >= 0 && operation < CU_ATOMIC_OPERATION_MAX, "there is no such atomic operation");
  }
  std::ranges::fill(array_of(capabilities, count), 0);
}

bool can_access_other(CUdevice device, CUdevice peer) {
  const bool can_access = device_at(device).can_access_peer(device_at(peer));
  require(device != peer, "the two devices are the same", CUDA_ERROR_INVALID_DEVICE);
  return can_access;
}

void copy_name(const std::string& name, char* buffer, int size) {
  require(buffer != nullptr && size > 0, "there is no buffer for the text");
  copy_text(name, buffer, size);
}

}  // namespace

void cuDeviceGetCount(int* count) { out(count).set(core::devices().size()); }

void cuDeviceGet(CUdevice* device, int ordinal) { out(device).set(device_at(ordinal).ordinal); }

void cuDeviceGetName(char* name, int size, CUdevice device) {
  copy_name(core::name_of(device_at(device).gpu), name, size);
}

void cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  out(uuid).set(core::uuid_of(device_at(device).gpu));
}

void cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  out(bytes).set(device_at(device).gpu.memory_bytes);
}

void cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  out(value).set(device_at(device).attribute(attribute));
}

void cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  driver::cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  driver::cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

void cuDeviceGetProperties(CUdevprop* properties, CUdevice ordinal) {
  const core::Device& device = device_at(ordinal);
  out(properties)
      .set({.maxThreadsPerBlock = core::kMaxBlockThreads,
            .sharedMemPerBlock = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
            .totalConstantMemory = device.attribute(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
            .SIMDWidth = core::kWarpSize,
            .memPitch = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_PITCH),
            .regsPerBlock = device.attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
            .clockRate = device.attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
            .textureAlign = device.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)});
  std::ranges::copy(core::kMaxBlock, properties->maxThreadsDim);
  std::ranges::copy(core::kMaxGrid, properties->maxGridSize);
}

void cuDeviceGetPCIBusId(char* id, int size, CUdevice device) {
  copy_name(device_at(device).pci_bus_id(), id, size);
}

void cuDeviceGetByPCIBusId(CUdevice* device, const char* id) {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned slot = 0;
  if (std::sscanf(&deref(id), "%x:%x:%x", &domain, &bus, &slot) != 3) {
    domain = 0;
    require(std::sscanf(id, "%x:%x", &bus, &slot) == 2, "the text is not a PCI bus id");
  }
  const auto found = std::ranges::find_if(core::devices(), [&](const auto& candidate) {
    return candidate->gpu.pci_domain == domain && candidate->gpu.pci_location >> 3 == (bus << 5 | slot);
  });
  require(found != core::devices().end(), "no device has that PCI bus id", CUDA_ERROR_INVALID_DEVICE);
  out(device).set((*found)->ordinal);
}

void cuDeviceGetExecAffinitySupport(int* is_supported, CUexecAffinityType type, CUdevice device) {
  device_at(device);
  require(type == CU_EXEC_AFFINITY_TYPE_SM_COUNT, "there is no such affinity type");
  out(is_supported).set(0);
}

void cuDeviceGetHostAtomicCapabilities(unsigned* capabilities, const CUatomicOperation* operations,
                                       unsigned count, CUdevice device) {
  device_at(device);
  report_no_native_atomics(capabilities, operations, count);
}

void cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
  out(can_access).set(device_at(device).can_access_peer(device_at(peer)) ? 1 : 0);
}

void cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute attribute, CUdevice source,
                             CUdevice destination) {
  const bool can_access = can_access_other(source, destination);
  require(attribute >= CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK &&
              attribute <= CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED,
          "there is no such attribute");
  const bool asks_for_access = attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED ||
                               attribute == CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED;
  out(value).set(asks_for_access && can_access ? 1 : 0);
}

void cuDeviceGetP2PAtomicCapabilities(unsigned* capabilities, const CUatomicOperation* operations,
                                      unsigned count, CUdevice source, CUdevice destination) {
  can_access_other(source, destination);
  report_no_native_atomics(capabilities, operations, count);
}

}  // namespace transom::driver
