#pragma once
#include "libraries/cudnn/operations.h"

namespace transom::cudnn {

struct Dropout {
  float probability = 0;
  void* state = nullptr;  // The application's memory, which carries the generator from call to call.
  unsigned long long seed = 0;

  // The mask has a byte for each element.
  void draw(CUstream stream, void* mask, int64_t count) const;
  void apply(CUstream stream, const void* mask, const Tensor& from, const Tensor& to) const;
};

struct DropoutDescriptor : Object, Dropout {};

}  // namespace transom::cudnn
