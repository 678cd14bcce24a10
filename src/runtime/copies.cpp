#include "runtime/copies.h"

#include <bit>

#include "runtime/texture/channels.h"
#include "support/arithmetic.h"

namespace transom::runtime {
namespace {

struct Direction {
  CUmemorytype from;
  CUmemorytype to;
};

Direction direction_of(cudaMemcpyKind kind) {
  switch (kind) {
    case cudaMemcpyHostToHost: return {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST};
    case cudaMemcpyHostToDevice: return {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE};
    case cudaMemcpyDeviceToHost: return {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST};
    case cudaMemcpyDeviceToDevice: return {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE};
    case cudaMemcpyDefault: return {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED};
    default: fail(cudaErrorInvalidMemcpyDirection, "there is no such kind of copy");
  }
}

void* within_symbol(const void* symbol, size_t size, size_t offset) {
  const DeviceVariable variable = variable_for(symbol);
  require(offset <= variable.size && size <= variable.size - offset,
          "the copy runs past the end of the variable");
  return reinterpret_cast<void*>(variable.address + offset);
}

CUDA_MEMCPY3D_PEER describe_peer_copy(const cudaMemcpy3DPeerParms& copy) {
  const CUDA_MEMCPY3D box = describe_copy({copy.srcArray, copy.srcPos, copy.srcPtr, copy.dstArray,
                                           copy.dstPos, copy.dstPtr, copy.extent, cudaMemcpyDeviceToDevice});
  // The peer form has its contexts where the other has reserved fields.
  auto peer = std::bit_cast<CUDA_MEMCPY3D_PEER>(box);
  peer.srcContext = primary_context(copy.srcDevice);
  peer.dstContext = primary_context(copy.dstDevice);
  return peer;
}

}  // namespace

CUDA_MEMCPY3D describe_copy(const cudaMemcpy3DParms& copy) {
  const Direction direction = direction_of(copy.kind);
  const auto [from, to] = std::pair(driver_array(copy.srcArray), driver_array(copy.dstArray));
  require((from == nullptr || copy.srcPtr.ptr == nullptr) && (to == nullptr || copy.dstPtr.ptr == nullptr),
          "a side of the copy has both an array and a pointer");
  const auto [from_element, to_element] = std::pair(element_bytes(from), element_bytes(to));
  require(from == nullptr || to == nullptr || from_element == to_element,
          "the arrays' elements differ in size");
  const size_t width = saturating_product(copy.extent.width, std::max(from_element, to_element));
  const bool has_rows = copy.extent.height > 1 || copy.extent.depth > 1;
  require(!has_rows || ((from != nullptr || width <= copy.srcPtr.pitch) &&
                        (to != nullptr || width <= copy.dstPtr.pitch)),
          "a pitch is less than the width", cudaErrorInvalidPitchValue);
  const bool is_from_host = direction.from == CU_MEMORYTYPE_HOST;
  const bool is_to_host = direction.to == CU_MEMORYTYPE_HOST;
  return {.srcXInBytes = saturating_product(copy.srcPos.x, from_element),
          .srcY = copy.srcPos.y,
          .srcZ = copy.srcPos.z,
          .srcMemoryType = from == nullptr ? direction.from : CU_MEMORYTYPE_ARRAY,
          .srcHost = is_from_host ? copy.srcPtr.ptr : nullptr,
          .srcDevice = is_from_host ? 0 : address_of(copy.srcPtr.ptr),
          .srcArray = from,
          .srcPitch = copy.srcPtr.pitch,
          .srcHeight = copy.srcPtr.ysize,
          .dstXInBytes = saturating_product(copy.dstPos.x, to_element),
          .dstY = copy.dstPos.y,
          .dstZ = copy.dstPos.z,
          .dstMemoryType = to == nullptr ? direction.to : CU_MEMORYTYPE_ARRAY,
          .dstHost = is_to_host ? copy.dstPtr.ptr : nullptr,
          .dstDevice = is_to_host ? 0 : address_of(copy.dstPtr.ptr),
          .dstArray = to,
          .dstPitch = copy.dstPtr.pitch,
          .dstHeight = copy.dstPtr.ysize,
          .WidthInBytes = width,
          .Height = copy.extent.height,
          .Depth = copy.extent.depth};
}

CUDA_MEMCPY3D describe_copy(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                            size_t height, cudaMemcpyKind kind) {
  return describe_copy({.srcPtr = {const_cast<void*>(from), from_pitch, width, height},
                        .dstPtr = {to, to_pitch, width, height},
                        .extent = {width, height, 1},
                        .kind = kind});
}

CUDA_MEMCPY3D describe_copy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return describe_copy(to, size, from, size, size, 1, kind);
}

CUDA_MEMCPY3D describe_copy_to_symbol(const void* symbol, const void* from, size_t size, size_t offset,
                                      cudaMemcpyKind kind) {
  require(direction_of(kind).to != CU_MEMORYTYPE_HOST, "the copy must go to the device",
          cudaErrorInvalidMemcpyDirection);
  return describe_copy(within_symbol(symbol, size, offset), from, size, kind);
}

CUDA_MEMCPY3D describe_copy_from_symbol(void* to, const void* symbol, size_t size, size_t offset,
                                        cudaMemcpyKind kind) {
  require(direction_of(kind).from != CU_MEMORYTYPE_HOST, "the copy must come from the device",
          cudaErrorInvalidMemcpyDirection);
  return describe_copy(to, within_symbol(symbol, size, offset), size, kind);
}

cudaMemcpy3DParms parameters_of(const CUDA_MEMCPY3D& box) {
  const bool is_from_host = box.srcMemoryType == CU_MEMORYTYPE_HOST;
  const bool is_to_host = box.dstMemoryType == CU_MEMORYTYPE_HOST;
  const bool is_inferred =
      box.srcMemoryType == CU_MEMORYTYPE_UNIFIED || box.dstMemoryType == CU_MEMORYTYPE_UNIFIED;
  void* from = is_from_host ? const_cast<void*>(box.srcHost) : reinterpret_cast<void*>(box.srcDevice);
  void* to = is_to_host ? box.dstHost : reinterpret_cast<void*>(box.dstDevice);
  CUarray from_array = box.srcMemoryType == CU_MEMORYTYPE_ARRAY ? box.srcArray : nullptr;
  CUarray to_array = box.dstMemoryType == CU_MEMORYTYPE_ARRAY ? box.dstArray : nullptr;
  const auto [from_element, to_element] = std::pair(element_bytes(from_array), element_bytes(to_array));
  return {.srcArray = runtime_array(from_array),
          .srcPos = {box.srcXInBytes / from_element, box.srcY, box.srcZ},
          .srcPtr = from_array != nullptr
                        ? cudaPitchedPtr{}
                        : cudaPitchedPtr{from, box.srcPitch, box.WidthInBytes, box.srcHeight},
          .dstArray = runtime_array(to_array),
          .dstPos = {box.dstXInBytes / to_element, box.dstY, box.dstZ},
          .dstPtr = to_array != nullptr ? cudaPitchedPtr{}
                                        : cudaPitchedPtr{to, box.dstPitch, box.WidthInBytes, box.dstHeight},
          .extent = {box.WidthInBytes / std::max(from_element, to_element), box.Height, box.Depth},
          .kind = is_inferred ? cudaMemcpyDefault
                              : static_cast<cudaMemcpyKind>((is_from_host ? 0 : 2) + (is_to_host ? 0 : 1))};
}

void copy_now(const CUDA_MEMCPY3D& box) { cu::Memcpy3D_v2(&box); }

void copy_later(const CUDA_MEMCPY3D& box, cudaStream_t stream) { cu::Memcpy3DAsync_v2(&box, stream); }

void cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  copy_now(describe_copy(to, from, size, kind));
}

void cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_later(describe_copy(to, from, size, kind), stream);
}

void cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                  cudaMemcpyKind kind) {
  copy_now(describe_copy(to, to_pitch, from, from_pitch, width, height, kind));
}

void cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_later(describe_copy(to, to_pitch, from, from_pitch, width, height, kind), stream);
}

void cudaMemcpy3D(const cudaMemcpy3DParms* copy) { copy_now(describe_copy(deref(copy))); }

void cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  copy_later(describe_copy(deref(copy)), stream);
}

void cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                        cudaMemcpyKind kind) {
  copy_now(describe_copy_to_symbol(symbol, from, size, offset, kind));
}

void cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset,
                             cudaMemcpyKind kind, cudaStream_t stream) {
  copy_later(describe_copy_to_symbol(symbol, from, size, offset, kind), stream);
}

void cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind) {
  copy_now(describe_copy_from_symbol(to, symbol, size, offset, kind));
}

void cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind,
                               cudaStream_t stream) {
  copy_later(describe_copy_from_symbol(to, symbol, size, offset, kind), stream);
}

void cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t size) {
  cu::MemcpyPeer(address_of(to), primary_context(to_device), address_of(from), primary_context(from_device),
                 size);
}

void cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t size,
                         cudaStream_t stream) {
  cu::MemcpyPeerAsync(address_of(to), primary_context(to_device), address_of(from),
                      primary_context(from_device), size, stream);
}

void cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* copy) {
  const CUDA_MEMCPY3D_PEER box = describe_peer_copy(deref(copy));
  cu::Memcpy3DPeer(&box);
}

void cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy, cudaStream_t stream) {
  const CUDA_MEMCPY3D_PEER box = describe_peer_copy(deref(copy));
  cu::Memcpy3DPeerAsync(&box, stream);
}

}  // namespace transom::runtime
