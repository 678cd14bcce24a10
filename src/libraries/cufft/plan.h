#pragma once
#include "libraries/common/device_memory.h"
#include "libraries/common/handles.h"
#include "libraries/cufft/callbacks.h"
#include "libraries/cufft/schedule.h"
#include "libraries/rocm/fft.h"

namespace transom::cufft {

// The size of the work area that a plan for `problem` would need.
size_t work_size_for(const Problem& problem);

class Plan : public maths::Object {
 public:
  void make(const Problem& problem);
  void execute(const void* in, void* out, bool inverse);
  void set_work_area(void* area);
  bool is_made() const { return problem_.has_value(); }

  // These fail until the plan is made.
  const Problem& problem() const;
  size_t work_size() const;

  CUstream stream = nullptr;
  bool allocates_work_area = true;
  // Hints for NVIDIA's planner, which are only kept.
  std::map<int, long long> properties;
  std::optional<Callback> load, store;

 private:
  void transform(const void* in, void* out, bool inverse);
  bool transform_in_rocm(const void* in, void* out, bool inverse, bool has_padded_rows);

  std::optional<Problem> problem_;
  Schedule out_of_place_, in_place_;
  maths::DeviceMemory tables_, own_work_area_;
  char* work_area_ = nullptr;
  // By direction, by whether the rows are as in place, and by whether it is. Null where rocFFT has none.
  std::map<std::array<bool, 3>, std::unique_ptr<rocm::FftPlan>> rocm_plans_;
};

}  // namespace transom::cufft
