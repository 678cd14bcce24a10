#include "core/graph/graph_memory.h"
#include "driver/exported.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::driver {
namespace {

using core::Allocation;
using Kind = Allocation::Kind;

const std::shared_ptr<core::Context>& context_for_allocating() {
  core::refuse_if_unsafe_for_capture();
  return core::checked_context();
}

void free_at(uint64_t address, const char* noun, bool (*is_right_kind)(const Allocation&)) {
  core::refuse_if_unsafe_for_capture();
  // The address names its context, so none need be current: Numba pops them all before it frees.
  if (core::current_handle() != nullptr) core::checked_context();
  const auto allocation = core::find_allocation(address);
  if (!allocation || allocation->address != address || !is_right_kind(*allocation)) {
    fail(kInvalidValue, text("{:#x} is not the start of {}, or has been freed", address, noun));
  }
  core::free_allocation(*allocation);
}

core::AllocationPointer page_locked_at(const void* pointer) {
  auto allocation = core::find_allocation(address_of(pointer));
  if (!allocation || !allocation->is_on_host()) fail(kInvalidValue);
  return allocation;
}

}  // namespace

void cuMemGetInfo_v2(size_t* free, size_t* total) {
  const core::Device& device = core::checked_context()->device;
  const hsa::Gpu& gpu = device.gpu;
  set_if_wanted(free, std::min(core::device_heap(device).free_bytes(), gpu.memory_bytes));
  set_if_wanted(total, gpu.memory_bytes);
}

void cuMemAlloc_v2(CUdeviceptr* address, size_t size) {
  out(address).set(core::allocate(context_for_allocating(), Kind::kDevice, size)->address);
}

void cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                        unsigned element_bytes) {
  require(element_bytes == 4 || element_bytes == 8 || element_bytes == 16, "elements have 4, 8 or 16 bytes");
  out(pitch).set(
      align_up(width, core::current_context()->device.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)));
  driver::cuMemAlloc_v2(address, saturating_product(*pitch, height));
}

void cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned flags) {
  require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, "the flags must be global or host");
  out(address).set(core::allocate(context_for_allocating(), Kind::kManaged, size)->address);
}

void cuMemFree_v2(CUdeviceptr address) {
  if (address == 0) return;
  if (core::is_graph_memory(address)) {
    core::refuse_if_unsafe_for_capture();
    return core::GraphMemory::at(address)->free(nullptr);
  }
  free_at(address, "device memory",
          [](const Allocation& memory) { return memory.can_be_freed_as_device_memory(); });
}

void cuMemGetAddressRange_v2(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  core::current_context();
  const auto allocation = core::find_allocation(address);
  if (!allocation) fail(CUDA_ERROR_NOT_FOUND);
  set_if_wanted(base, address - allocation->offset_of(address));
  set_if_wanted(size, allocation->size);
}

void cuMemHostAlloc(void** pointer, size_t size, unsigned flags) {
  require_flags(flags, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED);
  out(pointer).set(nullptr);
  if (size == 0) return;
  *pointer =
      reinterpret_cast<void*>(core::allocate(context_for_allocating(), Kind::kPinned, size, flags)->address);
}

void cuMemAllocHost_v2(void** pointer, size_t size) { driver::cuMemHostAlloc(pointer, size, 0); }

void cuMemFreeHost(void* pointer) {
  if (pointer == nullptr) return;
  free_at(address_of(pointer), "pinned memory",
          [](const Allocation& memory) { return memory.kind == Kind::kPinned; });
}

void cuMemHostRegister_v2(void* pointer, size_t size, unsigned flags) {
  constexpr unsigned kUnsupported = CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY;
  require_flags(flags, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | kUnsupported);
  require((flags & kUnsupported) == 0, "ROCr pins only ordinary, writable memory", CUDA_ERROR_NOT_SUPPORTED);
  core::register_host_memory(context_for_allocating(), pointer, size, flags);
}

void cuMemHostUnregister(void* pointer) {
  require(pointer != nullptr, "the pointer is null");
  const auto known = core::find_allocation(address_of(pointer));
  require(known != nullptr, "the memory is not registered", CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  free_at(address_of(pointer), "registered memory", [](const Allocation& memory) {
    return memory.kind == Kind::kRegistered && memory.origin != Allocation::Origin::kMapping;
  });
}

void cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* pointer, unsigned flags) {
  require_flags(flags, 0);
  const auto allocation = page_locked_at(pointer);
  out(address).set(allocation->gpu_address + allocation->offset_of(address_of(pointer)));
}

// With unified addressing, all of it is mapped.
void cuMemHostGetFlags(unsigned* flags, void* pointer) {
  out(flags).set(page_locked_at(pointer)->flags | CU_MEMHOSTALLOC_DEVICEMAP);
}

}  // namespace transom::driver
