// The bridge to rocBLAS and rocSOLVER. They run on a HIP stream, which waits for the CUDA stream's earlier
// work, and which its later work waits for. HIP shares our ROCr, so addresses mean the same to both.
#pragma once
#include <cublas_v2.h>

#include <initializer_list>
#include <memory>
#include <mutex>

#include "libraries/common/launch.h"

namespace transom::dense {

// Every argument of theirs is an integer or a pointer, and so is passed as one word.
struct RocmArgument {
  template <class T>
    requires std::is_integral_v<T>
  RocmArgument(T number) : word(static_cast<int64_t>(number)) {}
  RocmArgument(const void* pointer) : word(reinterpret_cast<intptr_t>(pointer)) {}
  // An unknown value stays unknown.
  RocmArgument(cublasOperation_t operation) : word(111 + operation) {}
  RocmArgument(cublasFillMode_t fill) : word(fill == CUBLAS_FILL_MODE_FULL ? 0 : 122 - fill) {}
  RocmArgument(cublasDiagType_t diagonal) : word(131 + diagonal) {}
  RocmArgument(cublasSideMode_t side) : word(141 + side) {}

  int64_t word;
};

class RocmBridge {
 public:
  RocmBridge();
  ~RocmBridge();

  // Calls the function with a rocBLAS handle and these arguments; its scalars are on the host. Returns false,
  // having done nothing, if it is not installed, if it lacks this case or this GPU, or if the stream is being
  // captured.
  bool call(CUstream stream, const char* function, std::initializer_list<RocmArgument> arguments);

 private:
  class Session;

  bool has_session();

  std::unique_ptr<Session> session_;
  bool unusable_ = false;
  std::mutex mutex_;
};

}  // namespace transom::dense
