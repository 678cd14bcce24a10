// CUDA's formats of texels.
#pragma once
#include <cstdint>
#include <optional>

#include "stubs/cuda_driver.h"

namespace transom::core {

struct TexelFormat {
  enum class Number { kUnsigned, kSigned, kFloat };

  // These throw for a format that is unknown, or whose texels do not lie one after another.
  static TexelFormat of(CUarray_format format, unsigned channels);
  static TexelFormat of(CUresourceViewFormat format);

  uint32_t bytes() const { return bits == 10 ? 4 : bits / 8 * channels; }

  Number number;
  uint32_t bits;  // Of a channel. With 10, the fourth has 2.
  uint32_t channels;
  bool is_normalized = false;  // Always read as a fraction.
};

// A video format, whose planes are arrays of their own. The first holds luma.
struct PlanarFormat {
  CUarray_format format;
  CUarray_format plane_format;
  unsigned planes;  // With two, the second has both chroma channels.
  unsigned chroma_x_step;
  unsigned chroma_y_step;
};

std::optional<PlanarFormat> planar_format(CUarray_format format);

}  // namespace transom::core
