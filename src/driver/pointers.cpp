#include "core/memory/virtual_memory.h"
#include "driver/exported.h"

namespace transom::driver {
namespace {

using core::Allocation;

template <class T>
void put(void* data, const T& value) {
  out(static_cast<T*>(data)).set(value);
}

// Memory that CUDA does not know has every attribute's null value.
void read_attribute(void* data, CUpointer_attribute attribute, CUdeviceptr pointer, const Allocation* known) {
  const auto field = [&]<class T>(T unknown, const auto& read) {
    put<T>(data, known ? T(read(*known)) : unknown);
  };
  const auto is = [&](Allocation::Kind kind) { return known != nullptr && known->kind == kind; };
  const uint64_t offset = known == nullptr ? 0 : known->offset_of(pointer);
  const bool is_host_type = is(Allocation::Kind::kPinned) || is(Allocation::Kind::kRegistered);
  const bool is_mapping = known != nullptr && known->origin == Allocation::Origin::kMapping;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return field(CUcontext{}, [](auto& a) { return a.context ? handle_of(*a.context) : nullptr; });
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return field(0U, [&](auto&) { return is_host_type ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE; });
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return field(CUdeviceptr{}, [&](auto& a) { return a.gpu_address + offset; });
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return field(uint64_t{}, [&](auto& a) { return a.is_on_host() ? a.address + offset : 0; });
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
      return field(0U, [](auto& a) { return a.has_synchronous_copies.load(); });
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return field(uint64_t{}, [](auto& a) { return a.id; });
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return put<unsigned>(data, is(Allocation::Kind::kManaged));
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return field(int{CU_DEVICE_INVALID}, [](auto& a) { return a.device->ordinal; });
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return field(CUdeviceptr{}, [&](auto&) {
        return is_mapping ? core::reservation_around(pointer).first : pointer - offset;
      });
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return field(size_t{},
                   [&](auto& a) { return is_mapping ? core::reservation_around(pointer).second : a.size; });
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
      return field(CUdeviceptr{}, [&](auto&) { return pointer - offset; });
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return field(size_t{}, [](auto& a) { return a.size; });
    case CU_POINTER_ATTRIBUTE_MAPPED: return put<unsigned>(data, known != nullptr);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return field(0U, [](auto&) { return CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE; });
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
      return put<uint64_t>(data, is_mapping ? core::mapped_at(pointer)->properties.requestedHandleTypes : 0);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return field(CUmemoryPool{}, [](auto& a) { return a.pool; });
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return put<unsigned>(data,
                           is(Allocation::Kind::kDevice) && known->origin == Allocation::Origin::kAllocated);
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return put<unsigned>(data, 0);
    default: fail(kInvalidValue, "there is no such pointer attribute here");
  }
}

}  // namespace

void cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr pointer) {
  const auto allocation = core::find_allocation(pointer);
  // Applications ask in order to tell kinds of memory apart, so these get no message.
  if (!allocation || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !allocation->is_on_host()))
    fail(kInvalidValue);
  read_attribute(data, attribute, pointer, allocation.get());
}

void cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data,
                            CUdeviceptr pointer) {
  require(count != 0 && attributes != nullptr && data != nullptr, "no attributes are asked for");
  const auto allocation = core::find_allocation(pointer);
  for (unsigned index = 0; index < count; ++index)
    read_attribute(data[index], attributes[index], pointer, allocation.get());
}

void cuPointerSetAttribute(const void* value, CUpointer_attribute attribute, CUdeviceptr pointer) {
  require(attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, "the attribute cannot be set");
  const auto allocation = core::find_allocation(pointer);
  require(allocation != nullptr, "the pointer is not memory that CUDA knows");
  allocation->has_synchronous_copies = deref(static_cast<const unsigned char*>(value)) != 0;
}

}  // namespace transom::driver
