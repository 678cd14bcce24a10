#include "driver/exported.h"

namespace transom::driver {
namespace {

template <class Element>
core::Fill fill_of(CUdeviceptr to, Element value, size_t width, size_t height = 1, size_t pitch = 0) {
  return {{.dst = to,
           .pitch = pitch,
           .value = value,
           .elementSize = sizeof value,
           .width = width,
           .height = height}};
}

}  // namespace

void cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count) { do_now(fill_of(to, value, count)); }

void cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height) {
  do_now(fill_of(to, value, width, height, pitch));
}

void cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  core::enqueue(*stream_for(stream), fill_of(to, value, count));
}

void cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height,
                       CUstream stream) {
  core::enqueue(*stream_for(stream), fill_of(to, value, width, height, pitch));
}

void cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count) { do_now(fill_of(to, value, count)); }

void cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t width, size_t height) {
  do_now(fill_of(to, value, width, height, pitch));
}

void cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  core::enqueue(*stream_for(stream), fill_of(to, value, count));
}

void cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width, size_t height,
                        CUstream stream) {
  core::enqueue(*stream_for(stream), fill_of(to, value, width, height, pitch));
}

void cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count) { do_now(fill_of(to, value, count)); }

void cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height) {
  do_now(fill_of(to, value, width, height, pitch));
}

void cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  core::enqueue(*stream_for(stream), fill_of(to, value, count));
}

void cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height,
                        CUstream stream) {
  core::enqueue(*stream_for(stream), fill_of(to, value, width, height, pitch));
}

}  // namespace transom::driver
