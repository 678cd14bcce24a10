#include "core/memory/interprocess.h"

#include "core/memory/virtual_memory.h"
#include "driver/exported.h"

namespace transom::driver {
namespace {

using core::Allocation;
using core::MemoryPool;

void require_descriptor_type(CUmemAllocationHandleType type, unsigned long long flags = 0) {
  require_flags(flags, 0);
  require(type <= CU_MEM_HANDLE_TYPE_FABRIC, "there is no such type of handle");
  require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, "memory is shared only by file descriptor",
          CUDA_ERROR_NOT_SUPPORTED);
}

int descriptor_in(void* handle) { return static_cast<int>(address_of(handle)); }

}  // namespace

void cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  const auto allocation = core::find_allocation(address);
  require(allocation && allocation->kind == Allocation::Kind::kDevice &&
              allocation->origin == Allocation::Origin::kAllocated,
          "only memory from cuMemAlloc can be shared this way");
  out(handle).set(std::bit_cast<CUipcMemHandle>(core::export_memory(*allocation)));
}

void cuIpcOpenMemHandle_v2(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  require_flags(flags, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
  out(address).set(core::open_memory(core::checked_context(), std::bit_cast<core::ExportedMemory>(handle)));
}

void cuIpcCloseMemHandle(CUdeviceptr address) { core::close_memory(address); }

void cuIpcGetEventHandle(CUipcEventHandle* handle, CUevent event) {
  const auto shared = core::find<core::Event>(event)->shared;
  require(shared != nullptr, "the event was not created as interprocess", CUDA_ERROR_INVALID_HANDLE);
  out(handle).set(shared->handle());
}

void cuIpcOpenEventHandle(CUevent* event, CUipcEventHandle handle) {
  out(event).set(publish(std::make_shared<core::Event>(core::checked_context(), handle)));
}

void cuMemPoolExportToShareableHandle(void* descriptor, CUmemoryPool pool, CUmemAllocationHandleType type,
                                      unsigned long long flags) {
  require_descriptor_type(type, flags);
  out(static_cast<int*>(descriptor)).set(core::export_pool(*core::find<MemoryPool>(pool, kInvalidValue)));
}

void cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* descriptor, CUmemAllocationHandleType type,
                                        unsigned long long flags) {
  require_descriptor_type(type, flags);
  out(pool).set(publish(core::import_pool(descriptor_in(descriptor))));
}

void cuMemPoolExportPointer(CUmemPoolPtrExportData* exported, CUdeviceptr address) {
  const auto allocation = core::find_allocation(address);
  const auto pool = allocation ? core::try_find<MemoryPool>(allocation->pool) : nullptr;
  require(pool && !pool->is_imported && pool->properties.handleTypes != CU_MEM_HANDLE_TYPE_NONE,
          "the memory is not from a pool that was created for sharing");
  out(exported).set(std::bit_cast<CUmemPoolPtrExportData>(core::export_memory(*allocation)));
}

void cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool, CUmemPoolPtrExportData* exported) {
  out(address).set(core::import_pool_memory(*core::find<MemoryPool>(pool, kInvalidValue),
                                            std::bit_cast<core::ExportedMemory>(deref(exported))));
}

void cuMemExportToShareableHandle(void* descriptor, CUmemGenericAllocationHandle handle,
                                  CUmemAllocationHandleType type, unsigned long long flags) {
  require_descriptor_type(type, flags);
  const auto physical = core::find<core::PhysicalAllocation>(handle, kInvalidValue);
  require((physical->properties.requestedHandleTypes & type) != 0, "the memory was not created for sharing");
  out(static_cast<int*>(descriptor)).set(physical->on_device->export_descriptor());
}

void cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* descriptor,
                                    CUmemAllocationHandleType type) {
  require_descriptor_type(type);
  out(handle).set(publish(std::make_shared<core::PhysicalAllocation>(descriptor_in(descriptor))));
}

}  // namespace transom::driver
