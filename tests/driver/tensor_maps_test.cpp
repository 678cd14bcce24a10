// The limits are those in cuda.h. tests/programs/ptx/tensor_copies.cu uses the maps.
#include <functional>

#include "fixtures.h"

namespace {

struct TensorArguments {
  CUresult encode() const {
    const auto place = reinterpret_cast<CUtensorMap*>(reinterpret_cast<char*>(maps) + misalignment);
    const auto promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE;
    if (pixels != 0) {
      return cuTensorMapEncodeIm2col(place, type, rank, reinterpret_cast<void*>(address), sizes, strides,
                                     lower, upper, box[0], pixels, steps, interleave, swizzle, promotion,
                                     fill);
    }
    return cuTensorMapEncodeTiled(place, type, rank, reinterpret_cast<void*>(address), sizes, strides, box,
                                  steps, interleave, swizzle, promotion, fill);
  }

  mutable CUtensorMap maps[2];
  size_t misalignment = 0;
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_UINT16;
  unsigned rank = 4;
  uintptr_t address = 0x1010;
  cuuint64_t sizes[6] = {128, 1ULL << 32, 4, 4, 4, 4};
  cuuint64_t strides[5] = {256, 0, (1ULL << 40) - 32, 32, 32};
  unsigned box[6] = {32, 256, 1, 1, 1, 1};
  unsigned steps[6] = {1, 8, 1, 1, 1, 1};
  CUtensorMapInterleave interleave = CU_TENSOR_MAP_INTERLEAVE_NONE;
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_64B;
  CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  unsigned pixels = 0;  // For im2col.
  int lower[3] = {-128, 0, 0};
  int upper[3] = {127, -3, 0};
};

}  // namespace

TEST_CASE("tensor maps refuse each argument that is past CUDA's limits") {
  const InContext context;
  int major = 0;
  OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  const CUresult when_sound = major >= 9 ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
  FAILS(TensorArguments().encode(), when_sound);
  FAILS(TensorArguments{.pixels = 1024}.encode(), when_sound);

  using A = TensorArguments;
  const std::function<void(A&)> faults[] = {
      [](A& a) { a.misalignment = 32; },
      [](A& a) { a.rank = 0; },
      [](A& a) { a.rank = 6; },
      [](A& a) { a.address += 8; },
      [](A& a) { a.sizes[2] = 0; },
      [](A& a) { ++a.sizes[1]; },
      [](A& a) { a.strides[0] += 8; },
      [](A& a) { a.strides[2] += 32; },
      [](A& a) { a.box[0] = 12; },
      [](A& a) { a.box[0] = 40; },
      [](A& a) { ++a.box[1]; },
      [](A& a) { a.box[3] = 0; },
      [](A& a) { ++a.steps[1]; },
      [](A& a) { a.steps[2] = 0; },
      [](A& a) { a.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA; },
      [](A& a) { a.interleave = CU_TENSOR_MAP_INTERLEAVE_16B, a.rank = 2; },
      [](A& a) { a.interleave = CU_TENSOR_MAP_INTERLEAVE_32B, a.address = 0; },
      [](A& a) { a.interleave = CU_TENSOR_MAP_INTERLEAVE_32B, a.swizzle = CU_TENSOR_MAP_SWIZZLE_32B; },
      [](A& a) { a.type = CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B, a.sizes[0] = 127; },
      [](A& a) { a.type = CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B, a.address = 0, a.box[0] = 128; },
      [](A& a) { a.pixels = 1025; },
      [](A& a) { a.pixels = 1, a.rank = 2; },
      [](A& a) { a.pixels = 1, --a.lower[0]; },
      [](A& a) { a.pixels = 1, --a.upper[1]; },
  };
  for (size_t index = 0; index < std::size(faults); ++index) {
    TensorArguments arguments;
    faults[index](arguments);
    INFO("fault " << index);
    FAILS(arguments.encode(), CUDA_ERROR_INVALID_VALUE);
  }
}
