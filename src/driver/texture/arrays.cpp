#include "core/texture/texture.h"
#include "driver/exported.h"

namespace transom::driver {
namespace {

using core::Array;
using core::MipmappedArray;

std::shared_ptr<core::Context> context_for_arrays() {
  core::refuse_if_unsafe_for_capture();
  return core::checked_context()->home().shared_from_this();
}

CUarray part_of(const core::ArrayBase& whole, unsigned index, const char* complaint) {
  require(index < whole.parts().size(), complaint);
  return handle_of(*whole.parts()[index]);
}

void require_deferred(const core::ArrayBase& array) {
  require(array.memory->is_deferred, "the array was not made for deferred mapping");
  require(!array.is_part, "a level or plane shares the memory of the array that it belongs to");
}

CUDA_ARRAY_MEMORY_REQUIREMENTS requirements_of(const core::ArrayBase& array, CUdevice device) {
  core::device_at(device);
  require_deferred(array);
  return {array.memory->size, core::ArrayMemory::kAlignment};
}

struct ArrayMapping {
  explicit ArrayMapping(const CUarrayMapInfo& info) : offset(info.offset) {
    require_flags(info.flags, 0);
    if (info.resourceType == CU_RESOURCE_TYPE_ARRAY) {
      array = core::find<Array>(info.resource.array);
    } else {
      require(info.resourceType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, "only an array can be mapped");
      array = core::find<MipmappedArray>(info.resource.mipmap);
    }
    require_deferred(*array);
    const int ordinal = array->context->device.ordinal;
    require(info.deviceBitMask == 1U << ordinal, "the mask must name the array's device alone");
    if (info.memOperationType == CU_MEM_OPERATION_TYPE_UNMAP) return;
    require(info.memOperationType == CU_MEM_OPERATION_TYPE_MAP, "the operation must be to map or to unmap");
    require(info.memHandleType == CU_MEM_HANDLE_TYPE_GENERIC, "the memory must come from cuMemCreate");
    physical = core::find<core::PhysicalAllocation>(info.memHandle.memHandle, kInvalidValue);
    require((physical->properties.allocFlags.usage & CU_MEM_CREATE_USAGE_TILE_POOL) != 0,
            "the memory was not made as a tile pool");
    require(physical->properties.location.id == ordinal, "the memory is on another device than the array");
    require(offset % core::ArrayMemory::kAlignment == 0, "the offset is not aligned as the array requires");
    require(offset <= physical->size && array->memory->size <= physical->size - offset,
            "the array does not fit in the memory");
  }

  std::shared_ptr<core::ArrayBase> array;
  std::shared_ptr<core::PhysicalAllocation> physical;  // Null to unmap.
  uint64_t offset;
};

}  // namespace

void cuArray3DCreate_v2(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* descriptor) {
  out(array).set(publish(std::make_shared<Array>(context_for_arrays(), deref(descriptor))));
}

void cuArrayCreate_v2(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* descriptor) {
  const CUDA_ARRAY3D_DESCRIPTOR flat{deref(descriptor).Width, descriptor->Height, 0, descriptor->Format,
                                     descriptor->NumChannels};
  driver::cuArray3DCreate_v2(array, &flat);
}

void cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR* descriptor, CUarray array) {
  out(descriptor).set(core::find<Array>(array)->descriptor);
}

void cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR* descriptor, CUarray array) {
  const CUDA_ARRAY3D_DESCRIPTOR whole = core::find<Array>(array)->descriptor;
  require(whole.Depth == 0, "the array has a depth, so it needs cuArray3DGetDescriptor");
  out(descriptor).set({whole.Width, whole.Height, whole.Format, whole.NumChannels});
}

void cuArrayGetPlane(CUarray* plane, CUarray array, unsigned index) {
  out(plane).set(part_of(*core::find<Array>(array), index, "the array has no such plane"));
}

void cuArrayDestroy(CUarray array) {
  core::refuse_if_unsafe_for_capture();
  core::find<Array>(array)->destroy();
}

void cuMipmappedArrayCreate(CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR* descriptor,
                            unsigned levels) {
  out(array).set(publish(std::make_shared<MipmappedArray>(context_for_arrays(), deref(descriptor), levels)));
}

void cuMipmappedArrayGetLevel(CUarray* level, CUmipmappedArray array, unsigned index) {
  out(level).set(part_of(*core::find<MipmappedArray>(array), index, "the array has no such level"));
}

void cuMipmappedArrayDestroy(CUmipmappedArray array) {
  core::refuse_if_unsafe_for_capture();
  core::find<MipmappedArray>(array)->destroy();
}

void cuArrayGetMemoryRequirements(CUDA_ARRAY_MEMORY_REQUIREMENTS* requirements, CUarray array,
                                  CUdevice device) {
  out(requirements).set(requirements_of(*core::find<Array>(array, kInvalidValue), device));
}

void cuMipmappedArrayGetMemoryRequirements(CUDA_ARRAY_MEMORY_REQUIREMENTS* requirements,
                                           CUmipmappedArray array, CUdevice device) {
  out(requirements).set(requirements_of(*core::find<MipmappedArray>(array, kInvalidValue), device));
}

// ROCr maps memory from the host, so this waits for the work before it.
void cuMemMapArrayAsync(CUarrayMapInfo* infos, unsigned count, CUstream handle) {
  const auto stream = stream_for(handle);
  core::refuse_if_capturing(*stream, "mapping an array");
  std::vector<ArrayMapping> mappings;
  for (const CUarrayMapInfo& info : array_of(infos, count)) mappings.emplace_back(info);
  core::synchronize(*stream);
  for (const ArrayMapping& mapping : mappings)
    core::map_array(*mapping.array, mapping.physical, mapping.offset);
}

}  // namespace transom::driver
