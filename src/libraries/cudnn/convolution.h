#pragma once
#include <utility>

#include "libraries/cudnn/operations.h"

namespace transom::cudnn {

// Each list has an entry for each axis of the image.
struct Window {
  Sizes before, after, steps, dilations;  // The first two are paddings.
  bool is_flipped = false;                // A true convolution, not a correlation.

  // Fails if the tensors or the lists do not go together.
  Sizes output_sizes(const Tensor& x, const Tensor& w) const;
};

struct Convolution {
  // Which tensor is computed. The other two are the inputs.
  enum class Result { kY, kX, kW };

  Result result;
  Window window;
  Tensor x, w, y;
  // result = alpha sum + the addends, and then perhaps ReLU. An addend may be the result itself.
  double alpha = 1;
  std::vector<Term> addends;
  bool has_relu = false;

  static constexpr size_t kMaxAddends = 2;

  const Tensor& output() const { return result == Result::kY ? y : result == Result::kX ? x : w; }
  Tensor& output() { return const_cast<Tensor&>(std::as_const(*this).output()); }
  int64_t groups() const { return x.sizes[1] / w.sizes[1]; }

  // Needs no data.
  void check() const;
  void run(CUstream stream) const;
};

}  // namespace transom::cudnn
