#include "runtime/exported.h"

namespace transom::runtime {
namespace {

// Visits the box as rows of one pitch: all at once where the slices have no gap between them.
template <class Fill>
void for_each_plane(const cudaPitchedPtr& box, const cudaExtent& extent, const Fill& fill) {
  require(extent.depth <= 1 || extent.height <= box.ysize, "the slices have fewer rows than the extent");
  if (extent.height == box.ysize) return fill(box.ptr, extent.height * extent.depth);
  for (size_t z = 0; z < extent.depth; ++z)
    fill(static_cast<char*>(box.ptr) + z * box.pitch * box.ysize, extent.height);
}

}  // namespace

void cudaMemset(void* to, int value, size_t size) { cu::MemsetD8_v2(address_of(to), value, size); }

void cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  cu::MemsetD8Async(address_of(to), value, size, stream);
}

void cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  cu::MemsetD2D8_v2(address_of(to), pitch, value, width, height);
}

void cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  cu::MemsetD2D8Async(address_of(to), pitch, value, width, height, stream);
}

void cudaMemset3D(cudaPitchedPtr box, int value, cudaExtent extent) {
  for_each_plane(box, extent, [&](void* to, size_t rows) {
    runtime::cudaMemset2D(to, box.pitch, value, extent.width, rows);
  });
}

void cudaMemset3DAsync(cudaPitchedPtr box, int value, cudaExtent extent, cudaStream_t stream) {
  for_each_plane(box, extent, [&](void* to, size_t rows) {
    runtime::cudaMemset2DAsync(to, box.pitch, value, extent.width, rows, stream);
  });
}

}  // namespace transom::runtime
