// Tensor maps. The checks are those that CUDA's header lists.
#include <cstring>

#include "core/device/platform.h"
#include "driver/exported.h"
#include "transom/tensor_abi.h"

namespace transom::driver {
namespace {

using abi::ElementType;
using abi::TensorMap;
using abi::TensorMode;

static_assert(sizeof(CUtensorMap) == abi::kTensorMapBytes);

// In the order of CUtensorMapDataType.
constexpr ElementType kTensorTypes[] = {
    ElementType::kU8,          ElementType::kU16,  ElementType::kU32,        ElementType::kS32,
    ElementType::kU64,         ElementType::kS64,  ElementType::kF16,        ElementType::kF32,
    ElementType::kF64,         ElementType::kBf16, ElementType::kFlushedF32, ElementType::kTf32,
    ElementType::kFlushedTf32, ElementType::kB4,   ElementType::kPaddedB4,   ElementType::kPaddedB6};

constexpr unsigned kMaxBoxSide = 256;

// What every kind of map is told.
struct TensorDescription {
  CUtensorMapDataType type;
  unsigned rank;
  void* address;
  const cuuint64_t* sizes;
  const cuuint64_t* strides;
  const cuuint32_t* steps;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
  CUtensorMapFloatOOBfill fill;
};

bool is_at_most(auto enumerator, unsigned last) { return static_cast<unsigned>(enumerator) <= last; }

void require_map_place(const CUtensorMap* place) {
  require(place != nullptr && address_of(place) % 64 == 0,
          "the tensor map is null, or not aligned to 64 bytes");
}

// Of the tensor's address and strides.
unsigned tensor_alignment(const TensorMap& map) {
  return map.interleave == CU_TENSOR_MAP_INTERLEAVE_32B || abi::is_padded(map.type) ? 32 : 16;
}

void set_tensor_address(TensorMap& map, void* address) {
  map.address = address_of(address);
  require(map.address % tensor_alignment(map) == 0,
          "the tensor is not aligned to 16 bytes, or to 32 for 32-byte interleave or a padded type");
}

void set_tensor_format(TensorMap& map, const TensorDescription& tensor) {
  require(is_at_most(tensor.type, std::size(kTensorTypes) - 1), "there is no such data type");
  require(is_at_most(tensor.interleave, CU_TENSOR_MAP_INTERLEAVE_32B), "there is no such interleave");
  require(is_at_most(tensor.swizzle, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B), "there is no such swizzle");
  require(is_at_most(tensor.promotion, CU_TENSOR_MAP_L2_PROMOTION_L2_256B), "there is no such L2 promotion");
  require(is_at_most(tensor.fill, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA),
          "there is no such fill");
  map.type = kTensorTypes[tensor.type];
  map.interleave = tensor.interleave;
  map.swizzle = std::min(tensor.swizzle, CU_TENSOR_MAP_SWIZZLE_128B);
  map.swizzle_atom = static_cast<abi::SwizzleAtom>(tensor.swizzle - map.swizzle);
  map.fills_with_nan = tensor.fill;

  require(map.fills_with_nan == 0 || abi::is_float(map.type),
          "only a floating-point type can be filled with NaN");
  require(tensor.interleave != CU_TENSOR_MAP_INTERLEAVE_32B || tensor.swizzle == CU_TENSOR_MAP_SWIZZLE_32B,
          "32-byte interleave needs the 32-byte swizzle");
  if (!abi::is_padded(map.type)) return;
  require(map.interleave == 0, "a padded type cannot be interleaved");
  require(tensor.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || tensor.swizzle == CU_TENSOR_MAP_SWIZZLE_128B ||
              tensor.swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B ||
              (tensor.swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B && map.type == ElementType::kPaddedB6),
          "a padded type cannot have this swizzle");
}

TensorMap describe_tensor(const TensorDescription& tensor, TensorMode mode) {
  TensorMap map{.mode = mode};
  set_tensor_format(map, tensor);
  const unsigned least_rank = mode != TensorMode::kTiled || map.interleave != 0 ? 3 : 1;
  require(tensor.rank >= least_rank && tensor.rank <= abi::kMaxTensorRank,
          "the rank must be from 1 to 5, and at least 3 with interleave or im2col");
  map.rank_less_one = tensor.rank - 1;
  set_tensor_address(map, tensor.address);
  const auto sizes = array_of(tensor.sizes, tensor.rank);
  const auto strides = array_of(tensor.strides, tensor.rank - 1);
  const auto steps = array_of(tensor.steps, tensor.rank);
  for (unsigned axis = 0; axis < tensor.rank; ++axis) {
    require(sizes[axis] >= 1 && sizes[axis] <= 1ULL << 32, "a dimension's size must be from 1 to 2^32");
    const unsigned step = axis == 0 && map.interleave == 0 ? std::max(steps[0], 1U) : steps[axis];
    require(step >= 1 && step <= 8, "an element stride must be from 1 to 8");
    map.sizes_less_one[axis] = sizes[axis] - 1;
    map.steps_less_one[axis] = step - 1;
  }
  // Rows may overlap: CUTLASS gives a stride of zero to a dimension that it broadcasts.
  for (const uint64_t stride : strides) {
    require(stride % tensor_alignment(map) == 0 && stride < 1ULL << 40,
            "a stride must be below 2^40, and a multiple of 16, or of 32 for 32-byte interleave or a padded "
            "type");
  }
  std::ranges::copy(strides, map.strides);
  require(sizes[0] % (abi::is_padded(map.type)       ? 128
                      : map.type == ElementType::kB4 ? 2
                                                     : 1) ==
              0,
          "the first dimension must be even for 4-bit values, and a multiple of 128 for a padded type");
  return map;
}

void set_row_length(TensorMap& map, unsigned elements) {
  require(elements >= 1 && elements <= kMaxBoxSide, "a box's side must be from 1 to 256");
  map.box_less_one[0] = elements - 1;
  if (map.interleave != 0) return;
  require(!abi::is_padded(map.type) || elements == 128,
          "a padded type needs a box of 128 in the first dimension");
  const unsigned bits = elements * abi::element_bits(map.type);
  require(bits % 128 == 0, "the box's first dimension must be a multiple of 16 bytes");
  require(map.swizzle == 0 || bits <= 128U << map.swizzle,
          "the box's first dimension is wider than the swizzle");
}

void set_pixel_box(TensorMap& map, std::span<const int> lower, std::span<const int> upper, unsigned channels,
                   unsigned pixels) {
  const int limit = 1 << (16 / lower.size() - 1);
  for (size_t index = 0; index < lower.size(); ++index) {
    require(std::min(lower[index], upper[index]) >= -limit && std::max(lower[index], upper[index]) < limit,
            "a corner of the box must fit in 16, 8 or 5 bits, for a rank of 3, 4 or 5");
    const int64_t last = map.sizes_less_one[map.interleave != 0 ? index : index + 1];
    require(lower[index] <= last + upper[index], "the box is empty");
    map.lower_corner[index] = lower[index];
    map.upper_corner[index] = upper[index];
  }
  set_row_length(map, channels);
  require(pixels >= 1 && pixels <= 1024, "a column must have from 1 to 1024 pixels");
  map.box_less_one[1] = pixels - 1;
}

// The check comes last, so that a bad argument is named whatever the capability.
void write_tensor_map(CUtensorMap* place, const TensorMap& map) {
  require_map_place(place);
  require(core::compute_capability() >= 90,
          "tensor maps need compute capability 9.0; try --compute-capability 12.0", CUDA_ERROR_NOT_SUPPORTED);
  *place = {};
  std::memcpy(place, &map, sizeof map);
}

}  // namespace

void cuTensorMapEncodeTiled(CUtensorMap* place, CUtensorMapDataType type, cuuint32_t rank, void* address,
                            const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box,
                            const cuuint32_t* steps, CUtensorMapInterleave interleave,
                            CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                            CUtensorMapFloatOOBfill fill) {
  TensorMap map = describe_tensor(
      {type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill}, TensorMode::kTiled);
  set_row_length(map, deref(box));
  for (unsigned axis = 1; axis < rank; ++axis) {
    require(box[axis] >= 1 && box[axis] <= kMaxBoxSide, "a box's side must be from 1 to 256");
    map.box_less_one[axis] = box[axis] - 1;
  }
  write_tensor_map(place, map);
}

void cuTensorMapEncodeIm2col(CUtensorMap* place, CUtensorMapDataType type, cuuint32_t rank, void* address,
                             const cuuint64_t* sizes, const cuuint64_t* strides, const int* lower,
                             const int* upper, cuuint32_t channels, cuuint32_t pixels,
                             const cuuint32_t* steps, CUtensorMapInterleave interleave,
                             CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                             CUtensorMapFloatOOBfill fill) {
  TensorMap map =
      describe_tensor({type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill},
                      TensorMode::kIm2col);
  set_pixel_box(map, array_of(lower, rank - 2), array_of(upper, rank - 2), channels, pixels);
  write_tensor_map(place, map);
}

void cuTensorMapEncodeIm2colWide(CUtensorMap* place, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                 const cuuint64_t* sizes, const cuuint64_t* strides, int lower, int upper,
                                 cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps,
                                 CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode,
                                 CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                 CUtensorMapFloatOOBfill fill) {
  TensorMap map =
      describe_tensor({type, rank, address, sizes, strides, steps, interleave, swizzle, promotion, fill},
                      TensorMode::kIm2colWide);
  require(is_at_most(mode, CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128), "there is no such wide mode");
  require(map.interleave == 0, "wide im2col cannot be interleaved");
  require(swizzle >= CU_TENSOR_MAP_SWIZZLE_64B && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B,
          "wide im2col needs the 64-byte swizzle, or the 128-byte one with atoms of 16 or 32 bytes");
  set_pixel_box(map, {&lower, 1}, {&upper, 1}, channels,
                mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 ? 128 : pixels);
  write_tensor_map(place, map);
}

void cuTensorMapReplaceAddress(CUtensorMap* place, void* address) {
  require_map_place(place);
  TensorMap map;
  std::memcpy(&map, place, sizeof map);
  set_tensor_address(map, address);
  write_tensor_map(place, map);
}

}  // namespace transom::driver
