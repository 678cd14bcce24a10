// The copies that place themselves in an array by byte and row. cudaMemcpy3D is with the other copies.
#include "runtime/copies.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "runtime/texture/channels.h"

namespace transom::runtime {
namespace {

// One side of a copy: an array, or else a pointer.
struct CopyEnd {
  CUarray array = nullptr;
  size_t x = 0;
  size_t y = 0;
  const void* pointer = nullptr;
  size_t pitch = 0;
};

CopyEnd in_array(cudaArray_const_t array, size_t x, size_t y) {
  require(array != nullptr, "the array is null", cudaErrorInvalidResourceHandle);
  return {driver_array(array), x, y};
}

CopyEnd at_pointer(const void* pointer, size_t pitch = 0) { return {.pointer = pointer, .pitch = pitch}; }

CUDA_MEMCPY3D describe_rows(const CopyEnd& to, const CopyEnd& from, size_t width, size_t height,
                            cudaMemcpyKind kind) {
  const auto pitch_of = [&](const CopyEnd& end) { return end.array == nullptr ? end.pitch : width; };
  CUDA_MEMCPY3D box = describe_copy(const_cast<void*>(to.pointer), pitch_of(to), from.pointer, pitch_of(from),
                                    width, height, kind);
  require((to.array == nullptr || box.dstMemoryType != CU_MEMORYTYPE_HOST) &&
              (from.array == nullptr || box.srcMemoryType != CU_MEMORYTYPE_HOST),
          "an array is on the device", cudaErrorInvalidMemcpyDirection);
  if (to.array != nullptr) {
    std::tie(box.dstMemoryType, box.dstArray, box.dstXInBytes, box.dstY) =
        std::tuple(CU_MEMORYTYPE_ARRAY, to.array, to.x, to.y);
  }
  if (from.array != nullptr) {
    std::tie(box.srcMemoryType, box.srcArray, box.srcXInBytes, box.srcY) =
        std::tuple(CU_MEMORYTYPE_ARRAY, from.array, from.x, from.y);
  }
  return box;
}

// The older copies take a run of bytes that goes on in an array's next row.
class RunOfBytes {
 public:
  RunOfBytes(const CopyEnd& start, size_t size) : end_(start) {
    if (start.array == nullptr) return;
    const CUDA_ARRAY3D_DESCRIPTOR array = descriptor_of(start.array);
    const size_t rows = std::max<size_t>(array.Height, 1);
    row_bytes_ = array.Width * element_bytes(start.array);
    require(start.x < row_bytes_ && start.y < rows && size <= (rows - start.y) * row_bytes_ - start.x,
            "the copy runs past the end of an array");
  }

  size_t left_in_row() const { return row_bytes_ - end_.x; }
  bool continues_in_rows_of(size_t width) const { return end_.array == nullptr || width == row_bytes_; }

  CopyEnd take(size_t width, size_t height) {
    end_.pitch = width;
    const CopyEnd taken = end_;
    if (end_.array == nullptr) {
      end_.pointer = reinterpret_cast<const void*>(address_of(end_.pointer) + width * height);
    } else {
      end_.y += (end_.x + width * height) / row_bytes_;
      end_.x = (end_.x + width * height) % row_bytes_;
    }
    return taken;
  }

 private:
  CopyEnd end_;
  size_t row_bytes_ = SIZE_MAX;
};

std::vector<CUDA_MEMCPY3D> describe_run(const CopyEnd& to, const CopyEnd& from, size_t size,
                                        cudaMemcpyKind kind) {
  std::vector<CUDA_MEMCPY3D> boxes;
  if (size == 0) return boxes;
  for (RunOfBytes written(to, size), read(from, size); size != 0;) {
    const size_t width = std::min({size, written.left_in_row(), read.left_in_row()});
    const size_t height =
        written.continues_in_rows_of(width) && read.continues_in_rows_of(width) ? size / width : 1;
    boxes.push_back(
        describe_rows(written.take(width, height), read.take(width, height), width, height, kind));
    size -= width * height;
  }
  return boxes;
}

}  // namespace

void cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
  copy_now(describe_rows(in_array(to, x, y), at_pointer(from, pitch), width, height, kind));
}

void cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                              size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_later(describe_rows(in_array(to, x, y), at_pointer(from, pitch), width, height, kind), stream);
}

void cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                           size_t height, cudaMemcpyKind kind) {
  copy_now(describe_rows(at_pointer(to, pitch), in_array(from, x, y), width, height, kind));
}

void cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
                                size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_later(describe_rows(at_pointer(to, pitch), in_array(from, x, y), width, height, kind), stream);
}

void cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                              size_t from_y, size_t width, size_t height, cudaMemcpyKind kind) {
  copy_now(describe_rows(in_array(to, to_x, to_y), in_array(from, from_x, from_y), width, height, kind));
}

void cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t size,
                       cudaMemcpyKind kind) {
  for (const auto& box : describe_run(in_array(to, x, y), at_pointer(from), size, kind)) copy_now(box);
}

void cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t size,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  for (const auto& box : describe_run(in_array(to, x, y), at_pointer(from), size, kind))
    copy_later(box, stream);
}

void cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                         cudaMemcpyKind kind) {
  for (const auto& box : describe_run(at_pointer(to), in_array(from, x, y), size, kind)) copy_now(box);
}

void cudaMemcpyFromArrayAsync(void* to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  for (const auto& box : describe_run(at_pointer(to), in_array(from, x, y), size, kind))
    copy_later(box, stream);
}

void cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                            size_t from_y, size_t size, cudaMemcpyKind kind) {
  for (const auto& box : describe_run(in_array(to, to_x, to_y), in_array(from, from_x, from_y), size, kind))
    copy_now(box);
}

}  // namespace transom::runtime
