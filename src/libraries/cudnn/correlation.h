// A convolution and both of its gradients are each one correlation:
//
//   result[group, line, output] = the sum over k of image[group, line, k] × filter[group, output, k]
//
// Forward, a line is a pixel of the result, and k is a channel and a tap of the filter. Each of them moves
// three coordinates in the image, outside of which it is zero.
#pragma once
#include "libraries/cudnn/walk.h"

namespace transom::cudnn {

enum CorrelationOperand {
  kImage,
  kFilter,
  kResult,
  kAddends,
  kCoordinates = kAddends + 2,
  kOperands = kCoordinates + 3
};
using Spot = Place<kOperands>;

// result = alpha sum + the addends times their factors, and then perhaps ReLU.
template <class S>
struct Correlation {
  Data image, filter, result, addends[2];
  S alpha, factors[2];
  bool has_relu;
  Spot origin;
  uint32_t limits[3];  // Of the coordinates.
};

// For groups of few channels, and for the types that the other kernel lacks.
template <class S>
struct CorrelateDirectly : Correlation<S> {
  Lines<kOperands> all;
  TRANSOM_DEVICE void run() const;
};

// An implicit GEMM. A block gathers kTileLines lines of the image and kTileOutputs of the filter.
inline constexpr int kTileLines = 128, kTileOutputs = 64, kSlabBytes = 64;

struct Gathering {
  bool has_whole_runs;   // 16 bytes along k are contiguous and aligned, and inside or outside together.
  bool is_across_lines;  // Neighbouring threads take neighbouring lines.
};

template <class T, bool kOnMatrixUnits>
struct CorrelateInTiles : Correlation<float> {
  Walk<kOperands> groups, lines, outputs, depth;
  Gathering of_image, of_filter;
  bool stores_along_lines;
  // The blocks along y share out k, and each has a result of its own.
  uint32_t depth_per_part, part_stride;
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cudnn
