#include "libraries/cublas/lt_descriptors.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "libraries/common/entry.h"
#include "support/text.h"

namespace transom::cublas {
namespace {

using Field = std::span<std::byte>;

template <class T>
Field field(T& member) {
  return std::as_writable_bytes(std::span(&member, 1));
}

[[noreturn]] void unsupported_attribute(int attribute) {
  maths::fail_with(CUBLAS_STATUS_NOT_SUPPORTED, text("attribute {} is not supported", attribute));
}

Field field_of(Layout& layout, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_TYPE: return field(layout.type);
    case CUBLASLT_MATRIX_LAYOUT_ORDER: return field(layout.order);
    case CUBLASLT_MATRIX_LAYOUT_ROWS: return field(layout.rows);
    case CUBLASLT_MATRIX_LAYOUT_COLS: return field(layout.columns);
    case CUBLASLT_MATRIX_LAYOUT_LD: return field(layout.leading);
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return field(layout.count);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return field(layout.batch_stride);
    case CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET: return field(layout.plane_offset);
    case CUBLASLT_MATRIX_LAYOUT_BATCH_MODE: return field(layout.batch_mode);
    default: unsupported_attribute(attribute);
  }
}

Field field_of(Matmul& matmul, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_COMPUTE_TYPE: return field(matmul.compute);
    case CUBLASLT_MATMUL_DESC_SCALE_TYPE: return field(matmul.scale_type);
    case CUBLASLT_MATMUL_DESC_POINTER_MODE: return field(matmul.pointer_mode);
    case CUBLASLT_MATMUL_DESC_TRANSA: return field(matmul.operation_a);
    case CUBLASLT_MATMUL_DESC_TRANSB: return field(matmul.operation_b);
    case CUBLASLT_MATMUL_DESC_TRANSC: return field(matmul.operation_c);
    case CUBLASLT_MATMUL_DESC_FILL_MODE: return field(matmul.fill);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return field(matmul.epilogue);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return field(matmul.bias);
    case CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE: return field(matmul.bias_stride);
    case CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE: return field(matmul.bias_type);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER: return field(matmul.auxiliary);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD: return field(matmul.auxiliary_leading);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE: return field(matmul.auxiliary_stride);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE: return field(matmul.auxiliary_type);
    case CUBLASLT_MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE: return field(matmul.alpha_stride);
    case CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET: return field(matmul.multiprocessor_target);
    case CUBLASLT_MATMUL_DESC_A_SCALE_POINTER: return field(matmul.scales[kScaleOfA]);
    case CUBLASLT_MATMUL_DESC_B_SCALE_POINTER: return field(matmul.scales[kScaleOfB]);
    case CUBLASLT_MATMUL_DESC_C_SCALE_POINTER: return field(matmul.scales[kScaleOfC]);
    case CUBLASLT_MATMUL_DESC_D_SCALE_POINTER: return field(matmul.scales[kScaleOfD]);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER: return field(matmul.scales[kScaleOfAuxiliary]);
    case CUBLASLT_MATMUL_DESC_AMAX_D_POINTER: return field(matmul.d_greatest);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER: return field(matmul.auxiliary_greatest);
    case CUBLASLT_MATMUL_DESC_A_SCALE_MODE: return field(matmul.a_scale_mode);
    case CUBLASLT_MATMUL_DESC_B_SCALE_MODE: return field(matmul.b_scale_mode);
    case CUBLASLT_MATMUL_DESC_FAST_ACCUM: return field(matmul.fast_accumulation);
    default: unsupported_attribute(attribute);
  }
}

Field field_of(Transform& transform, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE: return field(transform.scale_type);
    case CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE: return field(transform.pointer_mode);
    case CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA: return field(transform.operation_a);
    case CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB: return field(transform.operation_b);
    default: unsupported_attribute(attribute);
  }
}

Field field_of(Algorithm& algorithm, int attribute) {
  if (attribute == CUBLASLT_ALGO_CONFIG_ID) return field(algorithm.id);
  if (attribute == CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID) return field(algorithm.inner_shape);
  if (attribute == CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID) return field(algorithm.cluster_shape);
  if (attribute < 0 || attribute > CUBLASLT_ALGO_CONFIG_STAGES_ID) unsupported_attribute(attribute);
  return field(algorithm.settings[attribute - 1]);
}

Field field_of(Preference& preference, int attribute) {
  // Of the math mode, Gauss's trick, the pointer mode, the epilogue, and the number of multiprocessors.
  constexpr int kCuda11Filters[] = {2, 4, 10, 11, 13};
  if (std::ranges::count(kCuda11Filters, attribute) != 0) return field(preference.cuda11_filter);
  switch (attribute) {
    case CUBLASLT_MATMUL_PREF_SEARCH_MODE: return field(preference.search_mode);
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return field(preference.workspace_bytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return field(preference.reduction_schemes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return field(preference.alignment_a);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return field(preference.alignment_b);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return field(preference.alignment_c);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return field(preference.alignment_d);
    case CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT: return field(preference.max_waves);
    case CUBLASLT_MATMUL_PREF_IMPL_MASK: return field(preference.implementations);
    default: unsupported_attribute(attribute);
  }
}

template <class T>
void set_attribute(typename T::Opaque* opaque, int attribute, const void* value, size_t size) {
  const Field target = field_of(descriptor<T>(opaque), attribute);
  require(value != nullptr && size == target.size(), "the value is null, or its size is not the attribute's");
  std::memcpy(target.data(), value, size);
}

// A size of 0 asks for the size.
void copy_out(Field source, void* value, size_t size, size_t* written) {
  if (size == 0) return out(written).set(source.size());
  require(value != nullptr && size == source.size(),
          "the buffer is null, or its size is not the attribute's");
  std::memcpy(value, source.data(), size);
  set_if_wanted(written, size);
}

template <class T>
void get_attribute(const typename T::Opaque* opaque, int attribute, void* value, size_t size,
                   size_t* written) {
  copy_out(field_of(descriptor<T>(opaque), attribute), value, size, written);
}

// The algorithm has no tiles, stages or options to choose from.
void get_capability(const Algorithm::Opaque* opaque, int attribute, void* value, size_t size,
                    size_t* written) {
  descriptor<Algorithm>(opaque);
  uint64_t answer = 0;
  size_t bytes = sizeof(uint32_t);
  switch (attribute) {
    case CUBLASLT_ALGO_CAP_TILE_IDS:
    case CUBLASLT_ALGO_CAP_STAGES_IDS: return set_if_wanted(written, 0);
    case CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS: bytes = sizeof answer; break;
    case CUBLASLT_ALGO_CAP_POINTER_MODE_MASK:
      answer = 2 * CUBLASLT_POINTER_MODE_MASK_ALPHA_DEVICE_VECTOR_BETA_HOST - 1;
      break;
    case CUBLASLT_ALGO_CAP_EPILOGUE_MASK: answer = 2 * CUBLASLT_EPILOGUE_BGRADB - 1; break;
    case CUBLASLT_ALGO_CAP_STRIDED_BATCH_SUPPORT:
    case CUBLASLT_ALGO_CAP_POINTER_ARRAY_BATCH_SUPPORT:
    case CUBLASLT_ALGO_CAP_OUT_OF_PLACE_RESULT_SUPPORT:
    case CUBLASLT_ALGO_CAP_CUSTOM_MEMORY_ORDER: answer = 1; break;
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_B_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_C_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_D_BYTES: answer = 16; break;
    default:
      require(attribute >= 0 && attribute <= CUBLASLT_ALGO_CAP_FLOATING_POINT_EMULATION_SUPPORT,
              "the capability is unknown");
  }
  copy_out(field(answer).first(bytes), value, size, written);
}

template <class T>
void place(typename T::Opaque* opaque, size_t size, const T& value) {
  require(opaque != nullptr, "the descriptor is null");
  if (size < sizeof(T)) maths::fail_with(CUBLAS_STATUS_ALLOC_FAILED, "the descriptor's memory is too small");
  new (opaque) T(value);
}

void init_layout(Layout::Opaque* opaque, size_t size, cudaDataType type, uint64_t rows, uint64_t columns,
                 int64_t leading) {
  place(opaque, size, Layout{.type = type, .rows = rows, .columns = columns, .leading = leading});
}

void init_matmul(Matmul::Opaque* opaque, size_t size, cublasComputeType_t compute, cudaDataType scale_type) {
  place(opaque, size, Matmul{.compute = compute, .scale_type = scale_type});
}

void init_transform(Transform::Opaque* opaque, size_t size, cudaDataType scale_type) {
  place(opaque, size, Transform{.scale_type = scale_type});
}

void init_preference(Preference::Opaque* opaque, size_t size) { place(opaque, size, Preference{}); }

// A descriptor's Create is its Init in new memory.
template <auto kInit>
struct OnHeap;

template <class Opaque, class... Arguments, void (*kInit)(Opaque*, size_t, Arguments...)>
struct OnHeap<kInit> {
  static void create(Opaque** result, Arguments... arguments) {
    out(result).set(new Opaque{});
    kInit(*result, sizeof(Opaque), arguments...);
  }
  static void destroy(Opaque* opaque) { delete opaque; }
};

}  // namespace
}  // namespace transom::cublas

using namespace transom::cublas;

TRANSOM_MATHS_EXPORT(cublasLtMatrixLayoutInit_internal, init_layout);
TRANSOM_MATHS_EXPORT(cublasLtMatrixLayoutCreate, OnHeap<init_layout>::create);
TRANSOM_MATHS_EXPORT(cublasLtMatrixLayoutDestroy, OnHeap<init_layout>::destroy);
TRANSOM_MATHS_EXPORT(cublasLtMatrixLayoutSetAttribute, set_attribute<Layout>);
TRANSOM_MATHS_EXPORT(cublasLtMatrixLayoutGetAttribute, get_attribute<Layout>);
TRANSOM_MATHS_EXPORT(cublasLtMatmulDescInit_internal, init_matmul);
TRANSOM_MATHS_EXPORT(cublasLtMatmulDescCreate, OnHeap<init_matmul>::create);
TRANSOM_MATHS_EXPORT(cublasLtMatmulDescDestroy, OnHeap<init_matmul>::destroy);
TRANSOM_MATHS_EXPORT(cublasLtMatmulDescSetAttribute, set_attribute<Matmul>);
TRANSOM_MATHS_EXPORT(cublasLtMatmulDescGetAttribute, get_attribute<Matmul>);
TRANSOM_MATHS_EXPORT(cublasLtMatmulPreferenceInit_internal, init_preference);
TRANSOM_MATHS_EXPORT(cublasLtMatmulPreferenceCreate, OnHeap<init_preference>::create);
TRANSOM_MATHS_EXPORT(cublasLtMatmulPreferenceDestroy, OnHeap<init_preference>::destroy);
TRANSOM_MATHS_EXPORT(cublasLtMatmulPreferenceSetAttribute, set_attribute<Preference>);
TRANSOM_MATHS_EXPORT(cublasLtMatmulPreferenceGetAttribute, get_attribute<Preference>);
TRANSOM_MATHS_EXPORT(cublasLtMatrixTransformDescInit_internal, init_transform);
TRANSOM_MATHS_EXPORT(cublasLtMatrixTransformDescCreate, OnHeap<init_transform>::create);
TRANSOM_MATHS_EXPORT(cublasLtMatrixTransformDescDestroy, OnHeap<init_transform>::destroy);
TRANSOM_MATHS_EXPORT(cublasLtMatrixTransformDescSetAttribute, set_attribute<Transform>);
TRANSOM_MATHS_EXPORT(cublasLtMatrixTransformDescGetAttribute, get_attribute<Transform>);
TRANSOM_MATHS_EXPORT(cublasLtMatmulAlgoConfigSetAttribute, set_attribute<Algorithm>);
TRANSOM_MATHS_EXPORT(cublasLtMatmulAlgoConfigGetAttribute, get_attribute<Algorithm>);
TRANSOM_MATHS_EXPORT(cublasLtMatmulAlgoCapGetAttribute, get_capability);
