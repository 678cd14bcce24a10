#pragma once
#include "libraries/dense/matrix.h"

namespace transom::cublas {

using namespace dense;

enum class Activation { kNone, kRelu, kGelu };

// d = activation(row_factors * product + beta c + bias). A matrix without data is left out.
template <class T>
struct Epilogue {
  Matrix<Sum<T>> product, row_factors;
  Factor<Sum<T>> beta;
  Matrix<T> c, bias, d, before_activation;
  Activation activation;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cublas
