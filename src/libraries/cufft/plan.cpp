#include "libraries/cufft/plan.h"

#include <cufft.h>

namespace transom::cufft {
namespace {

template <class T>
void launch_step(CUstream stream, const Step& step, char* const buffers[], const char* tables) {
  const auto buffer = [&](Buffer which) { return reinterpret_cast<T*>(buffers[static_cast<int>(which)]); };
  maths::launch(stream, step.shape, Transform<T>{buffer(step.from), buffer(step.to), tables, step.pass});
}

}  // namespace

size_t work_size_for(const Problem& problem) {
  Tables tables(problem.is_double);
  return std::max(make_schedule(problem, false, tables).work_size,
                  make_schedule(problem, true, tables).work_size);
}

void Plan::make(const Problem& problem) {
  problem_.reset();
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

void Plan::execute(const void* in, void* out, bool inverse) const {
  const auto launch = problem().is_double ? launch_step<double> : launch_step<float>;
  require(in != nullptr && out != nullptr, "the input or the output is null");
  const Schedule& schedule = in == out ? in_place_ : out_of_place_;
  if (schedule.work_size != 0 && work_area_ == nullptr)
    maths::fail_with(CUFFT_NO_WORKSPACE, "the plan needs a work area, and cufftSetWorkArea gave it none");
  const maths::Scratch copy(stream, schedule.copied_bytes);
  if (schedule.copied_bytes != 0) {
    maths::copy_bytes(stream, copy.as<void>(), in, schedule.copied_bytes);
    in = copy.as<void>();
  }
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
