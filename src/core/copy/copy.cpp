#include "core/copy/copy.h"

#include <cstring>

#include "core/device/device_list.h"
#include "core/launch/transfer_kernel.h"
#include "core/memory/migration.h"
#include "core/memory/virtual_memory.h"
#include "core/texture/array.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace transom::core {
namespace {

// One side of a copy, as the application described it.
struct Operand {
  const char* role;
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  uint64_t x, y, z;
  uint64_t pitch, rows_per_slice;
};

// One side of a copy, as it lies in memory.
struct Side {
  Region region;
  AllocationPointer allocation;  // Null for pageable memory.

  // Null for the host.
  const Device* device(const Extent& extent) const {
    if (!allocation) return nullptr;
    return allocation->is_on_host() ? resident_device(*allocation, region.address, extent.width)
                                    : allocation->device;
  }
  bool is_on_host() const { return !allocation || allocation->is_on_host(); }
  Region for_gpu() const { return rebased(allocation->gpu_address); }
  Region for_host() const { return allocation ? rebased(allocation->address) : region; }

 private:
  Region rebased(uint64_t base) const {
    return {base + allocation->offset_of(region.address), region.pitch, region.slice_pitch};
  }
};

Side locate(const Operand& operand, const Extent& extent) {
  if (operand.type == CU_MEMORYTYPE_ARRAY) {
    const Region region = find<Array>(operand.array)->region_at(operand.x, operand.y, operand.z, extent);
    auto allocation = find_allocation(region.address);
    require(allocation != nullptr, "the array is being destroyed", CUDA_ERROR_INVALID_HANDLE);
    return {region, std::move(allocation)};
  }
  require(operand.type >= CU_MEMORYTYPE_HOST && operand.type <= CU_MEMORYTYPE_UNIFIED,
          "a memory type is unknown");
  const uint64_t base =
      operand.type == CU_MEMORYTYPE_HOST ? reinterpret_cast<uint64_t>(operand.host) : operand.device;
  if (base == 0) fail(kInvalidValue, text("the {} is null", operand.role));
  const uint64_t row_end = saturating_sum(operand.x, extent.width);
  const uint64_t rows = saturating_sum(operand.y, extent.height);
  const uint64_t slices = saturating_sum(operand.z, extent.depth);
  if ((rows > 1 || slices > 1) && operand.pitch < row_end) {
    fail(kInvalidValue, text("the {}'s pitch is less than the width", operand.role));
  }
  if (slices > 1 && operand.rows_per_slice < rows) {
    fail(kInvalidValue, text("the {}'s slices have fewer rows than the copy", operand.role));
  }
  Region region{base, operand.pitch, saturating_product(operand.pitch, operand.rows_per_slice)};
  const uint64_t end = saturating_sum(saturating_sum(base, row_end),
                                      saturating_sum(saturating_product(rows - 1, region.pitch),
                                                     saturating_product(slices - 1, region.slice_pitch)));
  if (end == UINT64_MAX) fail(kInvalidValue, text("the {} is larger than the address space", operand.role));
  region.address = region.at(operand.x, operand.y, operand.z);

  auto allocation = find_allocation(region.address);
  if (allocation && allocation->origin == Allocation::Origin::kMapping) {
    // A copy may run on into the next mappings.
    const auto is_usable = [&](const auto& device) {
      return is_mapped_for(*device, region.address, end - region.address);
    };
    if (std::ranges::none_of(devices(), is_usable))
      fail(kInvalidValue, text("the {} is not all mapped and accessible", operand.role));
    // The host's pieces need not lie together for a GPU.
    if (allocation->is_on_host() && end - allocation->address > allocation->size) return {region};
  } else if (allocation && end - region.address > allocation->size - allocation->offset_of(region.address)) {
    // Only a part of the application's own memory may be registered.
    if (allocation->kind == Allocation::Kind::kRegistered && operand.type != CU_MEMORYTYPE_DEVICE)
      return {region};
    fail(kInvalidValue,
         text("the {} runs past the end of its allocation of {} bytes", operand.role, allocation->size));
  }
  if (!allocation && operand.type == CU_MEMORYTYPE_DEVICE) {
    fail(kInvalidValue, text("the {}, {:#x}, is not device memory", operand.role, region.address));
  }
  return {region, std::move(allocation)};
}

Extent extent_of(const Copy& copy) { return {copy.box.WidthInBytes, copy.box.Height, copy.box.Depth}; }

Extent extent_of(const Fill& fill) {
  return {saturating_product(fill.box.width, fill.box.elementSize), fill.box.height};
}

std::pair<Side, Side> sides_of(const Copy& copy) {
  const CUDA_MEMCPY3D& box = copy.box;
  return {locate({"destination", box.dstMemoryType, box.dstHost, box.dstDevice, box.dstArray, box.dstXInBytes,
                  box.dstY, box.dstZ, box.dstPitch, box.dstHeight},
                 extent_of(copy)),
          locate({"source", box.srcMemoryType, box.srcHost, box.srcDevice, box.srcArray, box.srcXInBytes,
                  box.srcY, box.srcZ, box.srcPitch, box.srcHeight},
                 extent_of(copy))};
}

Side side_of(const Fill& fill) {
  const CUDA_MEMSET_NODE_PARAMS& box = fill.box;
  require(box.elementSize == 1 || box.elementSize == 2 || box.elementSize == 4,
          "elements have 1, 2 or 4 bytes");
  require((box.dst | (box.height > 1 ? box.pitch : 0)) % box.elementSize == 0,
          "the destination is not aligned to its elements");
  return locate({.role = "destination", .type = CU_MEMORYTYPE_DEVICE, .device = box.dst, .pitch = box.pitch},
                extent_of(fill));
}

using CopyBytes = void (*)(void* to, const void* from, size_t size);

void move_bytes(void* to, const void* from, size_t size) { std::memmove(to, from, size); }

void copy_rows(const Region& to, const Region& from, const Extent& extent, CopyBytes copy = move_bytes) {
  for (uint64_t z = 0; z < extent.depth; ++z) {
    for (uint64_t y = 0; y < extent.height; ++y) {
      copy(reinterpret_cast<void*>(to.at(0, y, z)), reinterpret_cast<void*>(from.at(0, y, z)), extent.width);
    }
  }
}

// Does the host's part of a copy at this point of the stream.
void copy_in_stream_order(Stream& stream, const Region& to, const Region& from, const Extent& extent,
                          Resource resource, CopyBytes copy = move_bytes) {
  stream.call_on_host(
      [=, sticky_error = stream.context->sticky_error, resource = std::move(resource)](int error) {
        try {
          if (error == 0) copy_rows(to, from, extent, copy);
        } catch (const ApiError& failure) {
          sticky_error->set(failure.code(), failure.what());
        }
      });
}

// A part of a copy that fits one staging buffer, where it lies without gaps.
struct Piece {
  Region pageable;
  Region gpu;
  Extent extent;
  std::shared_ptr<const hsa::Memory> buffer;
  MarkerPointer is_moved;

  Region staged() const { return {buffer->address(), extent.width, extent.width * extent.height}; }
};

template <class Visit>
void for_each_piece(const Region& pageable, const Region& gpu, const Extent& extent, const Visit& visit) {
  const uint64_t width = std::min<uint64_t>(extent.width, StagingPool::kLargestBuffer);
  const uint64_t height = std::min(extent.height, StagingPool::kLargestBuffer / width);
  const uint64_t depth = std::min(extent.depth, StagingPool::kLargestBuffer / width / height);
  for (uint64_t z = 0; z < extent.depth; z += depth) {
    for (uint64_t y = 0; y < extent.height; y += height) {
      for (uint64_t x = 0; x < extent.width; x += width) {
        visit(Piece{{pageable.at(x, y, z), pageable.pitch, pageable.slice_pitch},
                    {gpu.at(x, y, z), gpu.pitch, gpu.slice_pitch},
                    {std::min(width, extent.width - x), std::min(height, extent.height - y),
                     std::min(depth, extent.depth - z)}});
      }
    }
  }
}

// By a copy engine if the bytes cross a bus, and the GPU that has the engine can reach both sides.
void copy_on_gpu(Stream& stream, const Region& to, const Region& from, const Extent& extent,
                 const Side& to_side, const Side& from_side, const Resource& resource) {
  const Device* to_device = to_side.device(extent);
  const Device* from_device = from_side.device(extent);
  const Device* worker = from_device != nullptr ? from_device : to_device;
  const auto is_reachable = [&](const Side& side) {
    return !side.allocation || share_with(*side.allocation, *worker);
  };
  if (to_device == from_device || !is_reachable(to_side) || !is_reachable(from_side))
    return dispatch_copy(stream, to, from, extent, resource);
  const auto gpu_of = [](const Device* device) { return device != nullptr ? &device->gpu : nullptr; };
  offload_copy(stream, {to, from, gpu_of(to_device), gpu_of(from_device), extent}, resource);
}

// The host fills or empties one buffer while the GPU moves others.
void copy_through_staging(Stream& stream, const Side& to, const Side& from, const Copy& copy) {
  constexpr size_t kMaxPiecesInFlight = 4;
  const bool is_upload = !from.allocation;
  const bool is_deferred = copy.pageable == Copy::Pageable::kInStreamOrder;
  Context& context = *stream.context;
  std::deque<Piece> in_flight;
  const auto finish_oldest = [&] {
    const Piece& piece = in_flight.front();
    context.wait_for(*piece.is_moved);
    if (!is_upload) copy_rows(piece.pageable, piece.staged(), piece.extent);
    in_flight.pop_front();
  };
  std::shared_ptr<const hsa::Memory> buffer;
  for_each_piece((is_upload ? from : to).region, (is_upload ? to : from).for_gpu(), extent_of(copy),
                 [&](Piece piece) {
                   if (in_flight.size() == kMaxPiecesInFlight) finish_oldest();
                   // Deferred pieces take turns in the stream, so the first and largest buffer serves them
                   // all.
                   if (!is_deferred || !buffer) buffer = context.staging->take(piece.extent.bytes());
                   piece.buffer = buffer;
                   if (is_upload) {
                     if (is_deferred) {
                       copy_in_stream_order(stream, piece.staged(), piece.pageable, piece.extent, buffer);
                     } else {
                       copy_rows(piece.staged(), piece.pageable, piece.extent);
                     }
                     copy_on_gpu(stream, piece.gpu, piece.staged(), piece.extent, to, from, buffer);
                   } else {
                     copy_on_gpu(stream, piece.staged(), piece.gpu, piece.extent, to, from, buffer);
                     if (is_deferred)
                       copy_in_stream_order(stream, piece.pageable, piece.staged(), piece.extent, buffer);
                   }
                   if (is_deferred) return;
                   piece.is_moved = stream.mark();
                   in_flight.push_back(std::move(piece));
                 });
  while (!is_upload && !in_flight.empty()) finish_oldest();
}

}  // namespace

Copy linear_copy(CUmemorytype to_type, uint64_t to, CUmemorytype from_type, uint64_t from, size_t bytes) {
  CUDA_MEMCPY3D box{
      .srcMemoryType = from_type, .dstMemoryType = to_type, .WidthInBytes = bytes, .Height = 1, .Depth = 1};
  if (from_type == CU_MEMORYTYPE_HOST) {
    box.srcHost = reinterpret_cast<const void*>(from);
  } else {
    box.srcDevice = from;
  }
  if (to_type == CU_MEMORYTYPE_HOST) {
    box.dstHost = reinterpret_cast<void*>(to);
  } else {
    box.dstDevice = to;
  }
  return {box};
}

void validate(const Copy& copy) {
  if (!extent_of(copy).is_empty()) sides_of(copy);
}

void validate(const Fill& fill) {
  if (!extent_of(fill).is_empty()) side_of(fill);
}

void run(Stream& stream, const Copy& copy) {
  const Extent extent = extent_of(copy);
  if (extent.is_empty()) return;
  const auto [to, from] = sides_of(copy);
  const Device& device = stream.context->device;
  const auto is_reachable = [&](const Side& side) {
    return !side.allocation || share_with(*side.allocation, device);
  };
  const bool is_staged = !to.allocation || !from.allocation;
  const bool is_host_work = is_staged && to.device(extent) == nullptr && from.device(extent) == nullptr;
  if (is_host_work || !is_reachable(to) || !is_reachable(from)) {
    // Between GPUs that no link joins, ROCr copies through the host.
    copy_in_stream_order(stream, to.for_host(), from.for_host(), extent, nullptr,
                         is_host_work ? move_bytes : hsa::copy_now);
    if (is_staged && copy.pageable == Copy::Pageable::kDuringCall) stream.synchronize();
  } else if (is_staged) {
    copy_through_staging(stream, to, from, copy);
  } else {
    copy_on_gpu(stream, to.for_gpu(), from.for_gpu(), extent, to, from, nullptr);
  }
}

void run(Stream& stream, const Fill& fill) {
  const Extent extent = extent_of(fill);
  if (extent.is_empty()) return;
  const Side to = side_of(fill);
  require(share_with(*to.allocation, stream.context->device),
          "the memory is on a GPU that this one cannot reach");
  const uint64_t element_mask = ~uint64_t{0} >> (64 - 8 * fill.box.elementSize);
  dispatch_fill(stream, to.for_gpu(), (fill.box.value & element_mask) * (~uint64_t{0} / element_mask), extent,
                nullptr);
}

bool involves_host(const Copy& copy) {
  if (extent_of(copy).is_empty()) return false;
  const auto [to, from] = sides_of(copy);
  return to.is_on_host() || from.is_on_host() || to.allocation->has_synchronous_copies ||
         from.allocation->has_synchronous_copies || to.allocation->device != from.allocation->device;
}

bool involves_host(const Fill& fill) {
  if (extent_of(fill).is_empty()) return false;
  const Side to = side_of(fill);
  return to.is_on_host() || to.allocation->has_synchronous_copies;
}

}  // namespace transom::core
