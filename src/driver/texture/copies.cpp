// The copies that treat an array as one run of bytes. Those of boxes are with the other copies.
#include "core/texture/array.h"
#include "driver/exported.h"

namespace transom::driver {
namespace {

uint64_t bytes_in(CUarray array, size_t offset, size_t size) {
  return core::find<core::Array>(array)->bytes_at(offset, size);
}

core::Copy into_array(CUarray array, size_t offset, CUmemorytype from_type, uint64_t from, size_t size) {
  return core::linear_copy(CU_MEMORYTYPE_DEVICE, bytes_in(array, offset, size), from_type, from, size);
}

core::Copy out_of_array(CUmemorytype to_type, uint64_t to, CUarray array, size_t offset, size_t size) {
  return core::linear_copy(to_type, to, CU_MEMORYTYPE_DEVICE, bytes_in(array, offset, size), size);
}

}  // namespace

void cuMemcpyHtoA_v2(CUarray to, size_t offset, const void* from, size_t size) {
  do_now(into_array(to, offset, CU_MEMORYTYPE_HOST, address_of(from), size));
}

void cuMemcpyDtoA_v2(CUarray to, size_t offset, CUdeviceptr from, size_t size) {
  do_now(into_array(to, offset, CU_MEMORYTYPE_DEVICE, from, size));
}

void cuMemcpyAtoH_v2(void* to, CUarray from, size_t offset, size_t size) {
  do_now(out_of_array(CU_MEMORYTYPE_HOST, address_of(to), from, offset, size));
}

void cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t offset, size_t size) {
  do_now(out_of_array(CU_MEMORYTYPE_DEVICE, to, from, offset, size));
}

void cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size) {
  const uint32_t element = core::find<core::Array>(to)->texel().bytes();
  require(element == core::find<core::Array>(from)->texel().bytes(), "the arrays' elements differ in size");
  require(size % element == 0, "the copy ends inside an element");
  driver::cuMemcpyDtoA_v2(to, to_offset, bytes_in(from, from_offset, size), size);
}

void cuMemcpyHtoAAsync_v2(CUarray to, size_t offset, const void* from, size_t size, CUstream stream) {
  core::enqueue(*stream_for(stream), into_array(to, offset, CU_MEMORYTYPE_HOST, address_of(from), size));
}

void cuMemcpyAtoHAsync_v2(void* to, CUarray from, size_t offset, size_t size, CUstream stream) {
  core::enqueue(*stream_for(stream), out_of_array(CU_MEMORYTYPE_HOST, address_of(to), from, offset, size));
}

}  // namespace transom::driver
