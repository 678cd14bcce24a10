// cuFFT's entry points.
#include <cufftXt.h>

#include <algorithm>

#include "libraries/common/entry.h"
#include "libraries/common/version.h"
#include "libraries/cufft/plan.h"

const transom::maths::Statuses transom::maths::kStatuses = {
    .invalid_value = CUFFT_INVALID_VALUE,
    .not_supported = CUFFT_NOT_SUPPORTED,
    .bad_handle = CUFFT_INVALID_PLAN,
    .not_initialized = CUFFT_SETUP_FAILED,
    .allocation_failed = CUFFT_ALLOC_FAILED,
    .execution_failed = CUFFT_EXEC_FAILED,
};

namespace transom::cufft {
namespace {

using maths::fail_with;

struct Type {
  cufftType type;
  Domain domain;
  bool is_double;
  cudaDataType in, out;
};

constexpr Type kTypes[] = {
    {CUFFT_C2C, Domain::kComplex, false, CUDA_C_32F, CUDA_C_32F},
    {CUFFT_R2C, Domain::kRealToComplex, false, CUDA_R_32F, CUDA_C_32F},
    {CUFFT_C2R, Domain::kComplexToReal, false, CUDA_C_32F, CUDA_R_32F},
    {CUFFT_Z2Z, Domain::kComplex, true, CUDA_C_64F, CUDA_C_64F},
    {CUFFT_D2Z, Domain::kRealToComplex, true, CUDA_R_64F, CUDA_C_64F},
    {CUFFT_Z2D, Domain::kComplexToReal, true, CUDA_C_64F, CUDA_R_64F},
};

const Type& find_type(cufftType type) {
  const Type* found = std::ranges::find(kTypes, type, &Type::type);
  if (found == std::end(kTypes)) fail_with(CUFFT_INVALID_TYPE, "the type of transform is unknown");
  return *found;
}

cufftType type_between(cudaDataType in, cudaDataType out, cudaDataType execution) {
  if (execution == CUDA_C_16F || execution == CUDA_C_16BF) {
    const cudaDataType real = execution == CUDA_C_16F ? CUDA_R_16F : CUDA_R_16BF;
    const auto widened = [&](cudaDataType type) {
      return type == real ? CUDA_R_32F : type == execution ? CUDA_C_32F : execution;
    };
    return type_between(widened(in), widened(out), CUDA_C_32F);
  }
  for (const Type& type : kTypes)
    if (type.in == in && type.out == out && execution == (type.is_double ? CUDA_C_64F : CUDA_C_32F))
      return type.type;
  fail_with(CUFFT_INVALID_TYPE, "the types of the input, the output and the execution do not agree");
}

template <class Int>
std::optional<Embedding> embedding(int rank, const Int* extents, int64_t stride, int64_t distance) {
  if (extents == nullptr) return std::nullopt;
  require(stride > 0 && distance >= 0, "a stride is not positive, or a distance is negative");
  require(std::all_of(extents + 1, extents + rank, [](Int extent) { return extent > 0; }),
          "an embedding's extent is not positive");
  return Embedding{{extents, extents + rank}, stride, distance};
}

template <class Int>
Problem many(int rank, const Int* lengths, const Int* in_extents, Int in_stride, Int in_distance,
             const Int* out_extents, Int out_stride, Int out_distance, cufftType type, Int batch) {
  const Type& found = find_type(type);
  require(lengths != nullptr, "the lengths are null");
  if (rank < 1 || rank > 3) fail_with(CUFFT_INVALID_SIZE, "the rank is not 1, 2 or 3");
  if (batch < 1 || *std::min_element(lengths, lengths + rank) < 1)
    fail_with(CUFFT_INVALID_SIZE, "a length or the batch is not positive");
  return {found.domain,
          found.is_double,
          {lengths, lengths + rank},
          batch,
          embedding(rank, in_extents, in_stride, in_distance),
          embedding(rank, out_extents, out_stride, out_distance)};
}

Problem dense(std::initializer_list<int> lengths, cufftType type, int batch) {
  return many<int>(lengths.size(), lengths.begin(), nullptr, 0, 0, nullptr, 0, 0, type, batch);
}

Problem line(int length, cufftType type, int batch) { return dense({length}, type, batch); }
Problem plane(int x, int y, cufftType type) { return dense({x, y}, type, 1); }
Problem volume(int x, int y, int z, cufftType type) { return dense({x, y, z}, type, 1); }

// cuFFT has four functions for each way to describe a problem.
template <auto kDescribe>
struct Planning;

template <class... Arguments, Problem (*kDescribe)(Arguments...)>
struct Planning<kDescribe> {
  static void create(cufftHandle* handle, Arguments... arguments) {
    auto plan = std::make_unique<Plan>();
    plan->make(kDescribe(arguments...));
    maths::publish(handle, std::move(plan));
  }

  static void make(Plan& plan, Arguments... arguments, size_t* work_size) {
    plan.make(kDescribe(arguments...));
    set_if_wanted(work_size, plan.work_size());
  }

  static void estimate(Arguments... arguments, size_t* work_size) {
    out(work_size).set(work_size_for(kDescribe(arguments...)));
  }

  static void size(Plan&, Arguments... arguments, size_t* work_size) { estimate(arguments..., work_size); }
};

using Long = long long;

void make_with_types(Plan& plan, int rank, const Long* lengths, const Long* in_extents, Long in_stride,
                     Long in_distance, cudaDataType in, const Long* out_extents, Long out_stride,
                     Long out_distance, cudaDataType out, Long batch, size_t* work_size,
                     cudaDataType execution) {
  Problem problem = many(rank, lengths, in_extents, in_stride, in_distance, out_extents, out_stride,
                         out_distance, type_between(in, out, execution), batch);
  if (execution == CUDA_C_16F) problem.stored_as = maths::Element::kF16;
  if (execution == CUDA_C_16BF) problem.stored_as = maths::Element::kBf16;
  plan.make(problem);
  set_if_wanted(work_size, plan.work_size());
}

void size_with_types(Plan& plan, int rank, const Long* lengths, const Long* in_extents, Long in_stride,
                     Long in_distance, cudaDataType in, const Long* out_extents, Long out_stride,
                     Long out_distance, cudaDataType out, Long batch, size_t* work_size,
                     cudaDataType execution) {
  Planning<many<Long>>::size(plan, rank, lengths, in_extents, in_stride, in_distance, out_extents, out_stride,
                             out_distance, type_between(in, out, execution), batch, work_size);
}

std::optional<Callback>& callback_of(Plan& plan, cufftXtCallbackType type) {
  if (type < 0 || type >= CUFFT_CB_UNDEFINED) fail_with(CUFFT_INVALID_TYPE, "the callback's type is unknown");
  return type >= CUFFT_CB_ST_COMPLEX ? plan.store : plan.load;
}

void set_callback(Plan& plan, const char* name, const void* code, size_t size, cufftXtCallbackType type,
                  void** information) {
  require(code != nullptr && size != 0, "the callback's code is null or empty");
  if (plan.is_made()) fail_with(CUFFT_INVALID_PLAN, "a callback must be set before the plan is made");
  callback_of(plan, type)
      .emplace(name, std::string(static_cast<const char*>(code), size), type,
               information == nullptr ? nullptr : *information);
}

void clear_callback(Plan& plan, cufftXtCallbackType type) { callback_of(plan, type).reset(); }

void set_callback_shared_size(Plan& plan, cufftXtCallbackType type, size_t size) {
  auto& callback = callback_of(plan, type);
  if (!callback) fail_with(CUFFT_INVALID_PLAN, "the plan has no such callback");
  require(size <= 16 << 10, "a callback can have 16 KiB of shared memory");
  callback->shared_bytes = size;
}

void execute(Plan& plan, const void* in, void* out, int direction) {
  const Domain domain = plan.problem().domain;
  if (domain != Domain::kComplex) return plan.execute(in, out, domain == Domain::kComplexToReal);
  require(direction == CUFFT_FORWARD || direction == CUFFT_INVERSE, "the direction is neither -1 nor 1");
  plan.execute(in, out, direction == CUFFT_INVERSE);
}

template <cufftType kType>
void execute_typed(Plan& plan, const void* in, void* out, int direction) {
  const Type& type = find_type(kType);
  require(plan.problem().domain == type.domain && plan.problem().is_double == type.is_double &&
              !plan.problem().stored_as,
          "the plan is for another type of transform");
  execute(plan, in, out, direction);
}

template <cufftType kType>
void execute_real(Plan& plan, const void* in, void* out) {
  execute_typed<kType>(plan, in, out, 0);
}

void destroy_plan(cufftHandle handle) {
  if (handle != CUFFT_PLAN_NULL) maths::destroy(maths::find<Plan>(handle));
}

void get_size(Plan& plan, size_t* size) { out(size).set(plan.work_size()); }
void set_work_area(Plan& plan, void* area) { plan.set_work_area(area); }
void set_auto_allocation(Plan& plan, int allocates) { plan.allocates_work_area = allocates != 0; }
void set_stream(Plan& plan, CUstream stream) { plan.stream = stream; }

long long& property(Plan& plan, cufftProperty name) {
  maths::require_supported(
      name == NVFFT_PLAN_PROPERTY_INT64_PATIENT_JIT || name == NVFFT_PLAN_PROPERTY_INT64_MAX_NUM_HOST_THREADS,
      "the plan property is unknown");
  return plan.properties[name];
}

void set_plan_property(Plan& plan, cufftProperty name, long long value) { property(plan, name) = value; }
void get_plan_property(Plan& plan, cufftProperty name, long long* value) {
  deref(value) = property(plan, name);
}
void reset_plan_property(Plan& plan, cufftProperty name) { property(plan, name) = 0; }

// CUDA 11.8 has cuFFT 10.9, and 12.9 has 11.4.
int version() { return maths::version_for_soname({{10, 10900}, {11, 11400}}, CUFFT_VERSION); }

void get_property(libraryPropertyType type, int* value) {
  if (type < MAJOR_VERSION || type > PATCH_LEVEL) fail_with(CUFFT_INVALID_TYPE, "the property is unknown");
  maths::get_property<version>(type, value);
}

}  // namespace

TRANSOM_MATHS_EXPORT(cufftPlan1d, Planning<line>::create);
TRANSOM_MATHS_EXPORT(cufftMakePlan1d, Planning<line>::make);
TRANSOM_MATHS_EXPORT(cufftEstimate1d, Planning<line>::estimate);
TRANSOM_MATHS_EXPORT(cufftGetSize1d, Planning<line>::size);
TRANSOM_MATHS_EXPORT(cufftPlan2d, Planning<plane>::create);
TRANSOM_MATHS_EXPORT(cufftMakePlan2d, Planning<plane>::make);
TRANSOM_MATHS_EXPORT(cufftEstimate2d, Planning<plane>::estimate);
TRANSOM_MATHS_EXPORT(cufftGetSize2d, Planning<plane>::size);
TRANSOM_MATHS_EXPORT(cufftPlan3d, Planning<volume>::create);
TRANSOM_MATHS_EXPORT(cufftMakePlan3d, Planning<volume>::make);
TRANSOM_MATHS_EXPORT(cufftEstimate3d, Planning<volume>::estimate);
TRANSOM_MATHS_EXPORT(cufftGetSize3d, Planning<volume>::size);
TRANSOM_MATHS_EXPORT(cufftPlanMany, Planning<many<int>>::create);
TRANSOM_MATHS_EXPORT(cufftMakePlanMany, Planning<many<int>>::make);
TRANSOM_MATHS_EXPORT(cufftEstimateMany, Planning<many<int>>::estimate);
TRANSOM_MATHS_EXPORT(cufftGetSizeMany, Planning<many<int>>::size);
TRANSOM_MATHS_EXPORT(cufftMakePlanMany64, Planning<many<Long>>::make);
TRANSOM_MATHS_EXPORT(cufftGetSizeMany64, Planning<many<Long>>::size);
TRANSOM_MATHS_EXPORT(cufftXtMakePlanMany, make_with_types);
TRANSOM_MATHS_EXPORT(cufftXtGetSizeMany, size_with_types);
TRANSOM_MATHS_EXPORT(cufftXtSetJITCallback, set_callback);
TRANSOM_MATHS_EXPORT(cufftXtClearCallback, clear_callback);
TRANSOM_MATHS_EXPORT(cufftXtSetCallbackSharedSize, set_callback_shared_size);

TRANSOM_MATHS_EXPORT(cufftExecC2C, execute_typed<CUFFT_C2C>);
TRANSOM_MATHS_EXPORT(cufftExecZ2Z, execute_typed<CUFFT_Z2Z>);
TRANSOM_MATHS_EXPORT(cufftExecR2C, execute_real<CUFFT_R2C>);
TRANSOM_MATHS_EXPORT(cufftExecC2R, execute_real<CUFFT_C2R>);
TRANSOM_MATHS_EXPORT(cufftExecD2Z, execute_real<CUFFT_D2Z>);
TRANSOM_MATHS_EXPORT(cufftExecZ2D, execute_real<CUFFT_Z2D>);
TRANSOM_MATHS_EXPORT(cufftXtExec, execute);

TRANSOM_MATHS_EXPORT(cufftCreate, maths::create<Plan, cufftHandle>);
TRANSOM_MATHS_EXPORT(cufftDestroy, destroy_plan);
TRANSOM_MATHS_EXPORT(cufftGetSize, get_size);
TRANSOM_MATHS_EXPORT(cufftSetWorkArea, set_work_area);
TRANSOM_MATHS_EXPORT(cufftSetAutoAllocation, set_auto_allocation);
TRANSOM_MATHS_EXPORT(cufftSetStream, set_stream);
TRANSOM_MATHS_EXPORT(cufftSetPlanPropertyInt64, set_plan_property);
TRANSOM_MATHS_EXPORT(cufftGetPlanPropertyInt64, get_plan_property);
TRANSOM_MATHS_EXPORT(cufftResetPlanProperty, reset_plan_property);
TRANSOM_MATHS_EXPORT(cufftGetVersion, maths::get_version<version>);
TRANSOM_MATHS_EXPORT(cufftGetProperty, get_property);

}  // namespace transom::cufft
