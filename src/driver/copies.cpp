#include "core/texture/array.h"
#include "driver/exported.h"
#include "support/arithmetic.h"

namespace transom::driver {
namespace {

using core::Copy;
using core::linear_copy;

constexpr CUmemorytype kHost = CU_MEMORYTYPE_HOST;
constexpr CUmemorytype kDevice = CU_MEMORYTYPE_DEVICE;
constexpr CUmemorytype kAny = CU_MEMORYTYPE_UNIFIED;

// The fields that the 2D, 3D and peer descriptions share.
template <class Description>
CUDA_MEMCPY3D plane_of(const Description& given) {
  return {.srcXInBytes = given.srcXInBytes,
          .srcY = given.srcY,
          .srcMemoryType = given.srcMemoryType,
          .srcHost = given.srcHost,
          .srcDevice = given.srcDevice,
          .srcArray = given.srcArray,
          .srcPitch = given.srcPitch,
          .dstXInBytes = given.dstXInBytes,
          .dstY = given.dstY,
          .dstMemoryType = given.dstMemoryType,
          .dstHost = given.dstHost,
          .dstDevice = given.dstDevice,
          .dstArray = given.dstArray,
          .dstPitch = given.dstPitch,
          .WidthInBytes = given.WidthInBytes,
          .Height = given.Height,
          .Depth = 1};
}

// Addresses are unified, so the contexts tell us nothing more.
void require_contexts(CUcontext to, CUcontext from) {
  core::context_or_current(to);
  core::context_or_current(from);
}

Copy peer_copy(const CUDA_MEMCPY3D_PEER& given) {
  require_contexts(given.dstContext, given.srcContext);
  CUDA_MEMCPY3D box = plane_of(given);
  box.srcZ = given.srcZ;
  box.srcHeight = given.srcHeight;
  box.dstZ = given.dstZ;
  box.dstHeight = given.dstHeight;
  box.Depth = given.Depth;
  return {box};
}

void require_access_order(CUmemcpySrcAccessOrder order) {
  require(order >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY,
          "the source's access order is unknown");
}

// Nothing is enqueued unless the whole batch is valid.
void enqueue_batch(CUstream handle, size_t count, size_t* failed_index,
                   const std::function<std::pair<Copy, CUmemcpySrcAccessOrder>(size_t)>& member) {
  const auto stream = stream_for(handle);
  require(!stream->context->streams.is_legacy(*stream), "a batch cannot use the legacy stream");
  require(count != 0, "the batch is empty");
  for (size_t index = 0; index < count; ++index) {
    set_if_wanted(failed_index, index);
    const auto [copy, order] = member(index);
    require_access_order(order);
    core::validate(copy);
  }
  set_if_wanted(failed_index, SIZE_MAX);
  bool must_read_now = false;
  for (size_t index = 0; index < count; ++index) {
    auto [copy, order] = member(index);
    if (order == CU_MEMCPY_SRC_ACCESS_ORDER_STREAM) copy.pageable = Copy::Pageable::kInStreamOrder;
    must_read_now |= order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    core::enqueue(*stream, copy);
  }
  if (must_read_now) core::synchronize(*stream);
}

size_t element_bytes(const CUmemcpy3DOperand& operand) {
  if (operand.type == CU_MEMCPY_OPERAND_TYPE_POINTER) return 0;
  require(operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY, "an operand is neither a pointer nor an array");
  return core::find<core::Array>(operand.op.array.array)->texel().bytes();
}

// Lengths count an array's elements if there is one, and otherwise bytes.
Copy batch_copy(const CUDA_MEMCPY3D_BATCH_OP& operation) {
  const auto [smaller, larger] = std::minmax({element_bytes(operation.src), element_bytes(operation.dst)});
  require(smaller == 0 || smaller == larger, "the arrays' elements differ in size");
  const auto bytes = [element = std::max<size_t>(larger, 1)](size_t count) {
    return saturating_product(count, element);
  };
  const CUextent3D& extent = operation.extent;
  const auto side = [&](const CUmemcpy3DOperand& operand)
      -> std::tuple<CUmemorytype, CUarray, CUdeviceptr, size_t, size_t, size_t, size_t, size_t> {
    if (operand.type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
      const auto& [array, at] = operand.op.array;
      return {CU_MEMORYTYPE_ARRAY, array, 0, bytes(at.x), at.y, at.z, 0, 0};
    }
    const auto& [address, row, rows, hint] = operand.op.ptr;
    return {kAny,
            nullptr,
            address,
            0,
            0,
            0,
            bytes(row == 0 ? extent.width : row),
            rows == 0 ? extent.height : rows};
  };
  CUDA_MEMCPY3D box{.WidthInBytes = bytes(extent.width), .Height = extent.height, .Depth = extent.depth};
  std::tie(box.srcMemoryType, box.srcArray, box.srcDevice, box.srcXInBytes, box.srcY, box.srcZ, box.srcPitch,
           box.srcHeight) = side(operation.src);
  std::tie(box.dstMemoryType, box.dstArray, box.dstDevice, box.dstXInBytes, box.dstY, box.dstZ, box.dstPitch,
           box.dstHeight) = side(operation.dst);
  return {box};
}

}  // namespace

void cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  do_now(linear_copy(kAny, to, kAny, from, size));
}

void cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t size) {
  do_now(linear_copy(kDevice, to, kHost, address_of(from), size));
}

void cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t size) {
  do_now(linear_copy(kHost, address_of(to), kDevice, from, size));
}

void cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size) {
  do_now(linear_copy(kDevice, to, kDevice, from, size));
}

void cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                  size_t size) {
  // This copy is ordered with the work of both contexts.
  core::synchronize(*core::context_or_current(to_context));
  core::synchronize(*core::context_or_current(from_context));
  driver::cuMemcpyDtoD_v2(to, from, size);
}

void cuMemcpy2D_v2(const CUDA_MEMCPY2D* box) { do_now(Copy{plane_of(deref(box))}); }

void cuMemcpy3D_v2(const CUDA_MEMCPY3D* box) { do_now(Copy{deref(box)}); }

void cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* box) {
  core::synchronize(*core::context_or_current(deref(box).dstContext));
  core::synchronize(*core::context_or_current(box->srcContext));
  do_now(peer_copy(*box));
}

void cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  core::enqueue(*stream_for(stream), linear_copy(kAny, to, kAny, from, size));
}

void cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  core::enqueue(*stream_for(stream), linear_copy(kDevice, to, kHost, address_of(from), size));
}

void cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  core::enqueue(*stream_for(stream), linear_copy(kHost, address_of(to), kDevice, from, size));
}

void cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  core::enqueue(*stream_for(stream), linear_copy(kDevice, to, kDevice, from, size));
}

void cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                       size_t size, CUstream stream) {
  require_contexts(to_context, from_context);
  driver::cuMemcpyDtoDAsync_v2(to, from, size, stream);
}

void cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* box, CUstream stream) {
  core::enqueue(*stream_for(stream), Copy{plane_of(deref(box))});
}

void cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* box, CUstream stream) {
  core::enqueue(*stream_for(stream), Copy{deref(box)});
}

void cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* box, CUstream stream) {
  core::enqueue(*stream_for(stream), peer_copy(deref(box)));
}

void cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                        CUmemcpyAttributes* attributes, size_t* first_of_attribute, size_t attribute_count,
                        size_t* failed_index, CUstream stream) {
  require(to != nullptr && from != nullptr && sizes != nullptr && attributes != nullptr, "an array is null");
  const auto firsts = batch_groups(first_of_attribute, attribute_count, count);
  enqueue_batch(stream, count, failed_index, [&](size_t index) {
    const size_t group = std::ranges::upper_bound(firsts, index) - firsts.begin() - 1;
    return std::pair(linear_copy(kAny, to[index], kAny, from[index], sizes[index]),
                     attributes[group].srcAccessOrder);
  });
}

void cuMemcpyBatchAsync_v2(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                           CUmemcpyAttributes* attributes, size_t* first_of_attribute, size_t attribute_count,
                           CUstream stream) {
  driver::cuMemcpyBatchAsync(to, from, sizes, count, attributes, first_of_attribute, attribute_count, nullptr,
                             stream);
}

void cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* operations, size_t* failed_index,
                          unsigned long long flags, CUstream stream) {
  require_flags(flags, 0);
  const auto batch = array_of(operations, count);
  enqueue_batch(stream, count, failed_index, [&](size_t index) {
    return std::pair(batch_copy(batch[index]), batch[index].srcAccessOrder);
  });
}

void cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP* operations, unsigned long long flags,
                             CUstream stream) {
  driver::cuMemcpy3DBatchAsync(count, operations, nullptr, flags, stream);
}

}  // namespace transom::driver
