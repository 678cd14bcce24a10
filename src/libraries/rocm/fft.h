// The bridge to rocFFT.
#pragma once
#include <memory>
#include <vector>

#include "libraries/common/launch.h"

namespace transom::rocm {

// As rocFFT numbers them.
enum class FftKind { kForward, kInverse, kRealForward, kRealInverse };

struct FftProblem {
  FftKind kind;
  bool is_double, is_in_place;
  size_t batch;
  // The fastest axis comes first. Strides count elements, and end with the batch's.
  std::vector<size_t> lengths, in_strides, out_strides;
};

class FftPlan {
 public:
  // Null if rocFFT is not installed, or cannot do it.
  static std::unique_ptr<FftPlan> make(const FftProblem& problem);

  // Returns false, having done nothing, if it fails. `work` is used if it is large enough.
  bool execute(CUstream stream, const void* in, void* out, void* work, size_t work_bytes) const;

 private:
  std::shared_ptr<void> plan_;
  size_t work_bytes_ = 0;
};

}  // namespace transom::rocm
