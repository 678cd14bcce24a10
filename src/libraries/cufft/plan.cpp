#include "libraries/cufft/plan.h"

#include <cufft.h>

namespace transom::cufft {
namespace {

template <class T>
void launch_step(CUstream stream, const Step& step, char* const buffers[], const char* tables) {
  const auto buffer = [&](Buffer which) { return reinterpret_cast<T*>(buffers[static_cast<int>(which)]); };
  maths::launch(stream, step.shape, Transform<T>{buffer(step.from), buffer(step.to), tables, step.pass});
}

template <class T>
void launch_convert(CUstream stream, const Conversion& conversion) {
  maths::launch(stream, maths::cover(conversion.extent.size()), Convert<T>{conversion});
}

}  // namespace

size_t work_size_for(const Problem& problem) {
  Tables tables(problem.is_double);
  return std::max(make_schedule(problem, false, tables).work_size,
                  make_schedule(problem, true, tables).work_size);
}

void Plan::make(const Problem& problem) {
  problem_.reset();
  rocm_plans_.clear();
  for (const bool output : {false, true}) {
    const auto& callback = output ? store : load;
    if (callback &&
        (problem.stored_as || callback->type % 4 != 2 * problem.is_real(output) + problem.is_double))
      maths::fail_with(CUFFT_INVALID_TYPE, "a callback is for another type than the plan's");
  }
  Tables tables(problem.is_double);
  out_of_place_ = make_schedule(problem, false, tables);
  in_place_ = make_schedule(problem, true, tables);
  tables_ = maths::DeviceMemory(tables.bytes().size(), tables.bytes().data());
  if (allocates_work_area) {
    own_work_area_ = maths::DeviceMemory(std::max(out_of_place_.work_size, in_place_.work_size));
    work_area_ = own_work_area_.as<char>();
  }
  problem_ = problem;
}

void Plan::execute(const void* in, void* out, bool inverse) {
  const Problem& wanted = problem();
  require(in != nullptr && out != nullptr, "the input or the output is null");
  if (!wanted.stored_as && !load && !store) return transform(in, out, inverse);

  const bool in_place = in == out;
  const Extent from = extent_of(wanted, false, in_place), to = extent_of(wanted, true, in_place);
  const int in_reals = wanted.is_real(false) ? 1 : 2, out_reals = wanted.is_real(true) ? 1 : 2;
  const size_t in_bytes = from.span() * in_reals * wanted.real_size(),
               out_bytes = to.span() * out_reals * wanted.real_size();
  const bool stages_in = in_place || wanted.stored_as || load,
             stages_out = in_place || wanted.stored_as || store;
  const maths::Scratch first(stream, in_place ? std::max(in_bytes, out_bytes) : stages_in ? in_bytes : 0);
  const maths::Scratch second(stream, stages_out && !in_place ? out_bytes : 0);
  void* const result = in_place ? first.as<void>() : stages_out ? second.as<void>() : out;
  const auto own = wanted.is_double ? maths::Element::kF64 : maths::Element::kF32,
             stored = wanted.stored_as.value_or(own);
  const auto convert = wanted.is_double ? launch_convert<double> : launch_convert<float>;

  if (load) {
    load->run(stream, in, first.as<void>(), from);
  } else if (stages_in) {
    convert(stream, {in, first.as<void>(), stored, own, from, in_reals});
  }
  transform(stages_in ? first.as<void>() : in, result, inverse);
  if (store) {
    store->run(stream, out, result, to);
  } else if (stages_out) {
    convert(stream, {result, out, own, stored, to, out_reals});
  }
}

// rocFFT's transforms to real numbers may overwrite their input, and do not ignore the imaginary parts that
// should be zero, so those stay with us.
bool Plan::transform_in_rocm(const void* in, void* out, bool inverse, bool has_padded_rows) {
  const Problem& wanted = problem();
  if (wanted.domain == Domain::kComplexToReal) return false;
  const auto [entry, is_new] = rocm_plans_.try_emplace({inverse, has_padded_rows, in == out});
  if (is_new) {
    const auto strides = [&](bool output) {
      const Extent extent = extent_of(wanted, output, has_padded_rows);
      return std::vector<size_t>(extent.strides, extent.strides + wanted.lengths.size() + 1);
    };
    using enum rocm::FftKind;
    entry->second = rocm::FftPlan::make({wanted.is_real(false) ? kRealForward
                                         : inverse             ? kInverse
                                                               : kForward,
                                         wanted.is_double,
                                         in == out,
                                         static_cast<size_t>(wanted.batch),
                                         {wanted.lengths.rbegin(), wanted.lengths.rend()},
                                         strides(false),
                                         strides(true)});
  }
  return entry->second && entry->second->execute(stream, in, out, work_area_, work_size());
}

void Plan::transform(const void* in, void* out, bool inverse) {
  const auto launch = problem().is_double ? launch_step<double> : launch_step<float>;
  const bool in_place = in == out;
  const Schedule& schedule = in_place ? in_place_ : out_of_place_;
  if (schedule.work_size != 0 && work_area_ == nullptr)
    maths::fail_with(CUFFT_NO_WORKSPACE, "the plan needs a work area, and cufftSetWorkArea gave it none");
  const maths::Scratch copy(stream, schedule.copied_bytes);
  if (schedule.copied_bytes != 0) {
    maths::copy_bytes(stream, copy.as<void>(), in, schedule.copied_bytes);
    in = copy.as<void>();
  }
  if (transform_in_rocm(in, out, inverse, in_place)) return;
  char* const buffers[] = {static_cast<char*>(const_cast<void*>(in)), static_cast<char*>(out), work_area_,
                           work_area_ + schedule.more_work_offset};
  for (Step step : schedule.steps) {
    step.pass.in.conjugate &= inverse;
    step.pass.out.conjugate &= inverse;
    launch(stream, step, buffers, tables_.as<char>());
  }
}

void Plan::set_work_area(void* area) {
  own_work_area_ = {};
  work_area_ = static_cast<char*>(area);
}

const Problem& Plan::problem() const {
  if (!problem_)
    maths::fail_with(CUFFT_INVALID_PLAN, "the handle has no plan yet: call a cufftMakePlan function");
  return *problem_;
}

size_t Plan::work_size() const {
  problem();
  return std::max(out_of_place_.work_size, in_place_.work_size);
}

}  // namespace transom::cufft
