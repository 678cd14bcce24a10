#pragma once
#include "libraries/common/device_memory.h"
#include "libraries/common/handles.h"
#include "libraries/cufft/schedule.h"

namespace transom::cufft {

// The size of the work area that a plan for `problem` would need.
size_t work_size_for(const Problem& problem);

class Plan : public maths::Object {
 public:
  void make(const Problem& problem);
  void execute(const void* in, void* out, bool inverse) const;
  void set_work_area(void* area);

  // These fail until the plan is made.
  const Problem& problem() const;
  size_t work_size() const;

  CUstream stream = nullptr;
  bool allocates_work_area = true;
  // Hints for NVIDIA's planner, which are only kept.
  std::map<int, long long> properties;

 private:
  std::optional<Problem> problem_;
  Schedule out_of_place_, in_place_;
  maths::DeviceMemory tables_, own_work_area_;
  char* work_area_ = nullptr;
};

}  // namespace transom::cufft
