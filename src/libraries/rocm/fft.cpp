#include "libraries/rocm/fft.h"

#include <mutex>

#include "libraries/rocm/call.h"
#include "libraries/rocm/process_wide.h"

namespace transom::rocm {
namespace {

enum class Placement { kInPlace, kOutOfPlace };
enum class Precision { kSingle, kDouble };
enum class Array { kComplex = 0, kReal = 2, kHermitian = 3 };
using Sizes = const size_t*;

constexpr Function<> kSetUp{"rocfft_setup"};
constexpr Function<void**> kCreateLayout{"rocfft_plan_description_create"};
constexpr Function<void*> kDestroyLayout{"rocfft_plan_description_destroy"};
// The offsets; then for each side, the number of strides, those, and the batch's.
constexpr Function<void*, Array, Array, Sizes, Sizes, size_t, Sizes, size_t, size_t, Sizes, size_t>
    kSetLayout{"rocfft_plan_description_set_data_layout"};
constexpr Function<void**, Placement, FftKind, Precision, size_t, Sizes, size_t, void*> kCreatePlan{
    "rocfft_plan_create"};
constexpr Function<void*> kDestroyPlan{"rocfft_plan_destroy"};
constexpr Function<void*, size_t*> kGetWorkSize{"rocfft_plan_get_work_buffer_size"};
constexpr Function<void**> kCreateOptions{"rocfft_execution_info_create"};
constexpr Function<void*> kDestroyOptions{"rocfft_execution_info_destroy"};
constexpr Function<void*, void*, size_t> kSetWork{"rocfft_execution_info_set_work_buffer"};
constexpr Function<void*, const void**, void**, void*> kExecute{"rocfft_execute"};

// At exit, rocFFT's own state may be gone.
void destroy_plan(void* plan) {
  CUcontext context = nullptr;
  if (!is_lost && cu::CtxGetCurrent.status(&context) == CUDA_SUCCESS) kDestroyPlan.status(plan);
}

}  // namespace

std::unique_ptr<FftPlan> FftPlan::make(const FftProblem& problem) {
  if (!kSetUp.is_installed()) return nullptr;
  static const bool is_set_up = kSetUp.status() == 0;
  if (!is_set_up) return nullptr;
  const auto& [kind, is_double, is_in_place, batch, lengths, in, out] = problem;
  const auto array = [&](FftKind real) {
    return kind < FftKind::kRealForward ? Array::kComplex : kind == real ? Array::kReal : Array::kHermitian;
  };
  const Owned layout = make_owned(kCreateLayout, kDestroyLayout);
  kSetLayout(layout.get(), array(FftKind::kRealForward), array(FftKind::kRealInverse), nullptr, nullptr,
             lengths.size(), in.data(), in.back(), lengths.size(), out.data(), out.back());
  auto made = std::make_unique<FftPlan>();
  const bool is_made = prepare(kCreatePlan.name, [&] {
    void* plan = nullptr;
    const int status = kCreatePlan.status(&plan, is_in_place ? Placement::kInPlace : Placement::kOutOfPlace,
                                          kind, is_double ? Precision::kDouble : Precision::kSingle,
                                          lengths.size(), lengths.data(), batch, layout.get());
    if (plan != nullptr) made->plan_.reset(plan, destroy_plan);
    return status != 0 ? status : kGetWorkSize.status(plan, &made->work_bytes_);
  });
  return is_made ? std::move(made) : nullptr;
}

bool FftPlan::execute(CUstream stream, const void* in, void* out, void* work, size_t work_bytes) const {
  const bool fits = work != nullptr && work_bytes_ <= work_bytes;
  const maths::Scratch more(stream, fits ? 0 : work_bytes_);
  const Owned options = make_owned(kCreateOptions, kDestroyOptions);
  if (work_bytes_ != 0) kSetWork(options.get(), fits ? work : more.as<void>(), work_bytes_);
  return Call(kExecute.name, stream, Call::Mode::kAsynchronous).run([&] {
    return kExecute.status(plan_.get(), &in, &out, options.get());
  }) == 0;
}

}  // namespace transom::rocm
