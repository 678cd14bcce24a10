// An operation graph of convolutions, pointwise operations and reductions, joined in any way. Sums and a ReLU
// after a convolution go into its kernel; each other operation is a kernel of its own.
#pragma once
#include <variant>

#include "libraries/cudnn/backend.h"
#include "libraries/cudnn/convolution.h"

namespace transom::cudnn {

class Graph {
 public:
  using Addresses = std::map<int64_t, const void*>;  // By a tensor's number.

  // Fails with CUDNN_STATUS_NOT_SUPPORTED for a graph that we lack.
  explicit Graph(const Attributes& operations);

  void run(CUstream stream, Addresses addresses) const;

  struct Operand {
    int64_t number;
    Tensor tensor;
    bool is_virtual, is_on_host;
    double factor = 1;
  };

  // A convolution's inputs are its two factors, and then its addends.
  struct Operation {
    std::variant<Convolution, Function<double>, Reduction> what;
    std::vector<Operand> inputs;
    Operand output;
  };

 private:
  void sort();
  bool fuse_after(size_t index);

  std::vector<Operation> operations_;
};

}  // namespace transom::cudnn
