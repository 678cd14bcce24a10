// The bridge to rocBLAS and rocSOLVER. They run on a HIP stream, which waits for the CUDA stream's earlier
// work, and which its later work waits for. HIP shares our ROCr, so addresses mean the same to both.
#pragma once
#include <functional>
#include <memory>
#include <mutex>

#include "libraries/common/launch.h"
#include "libraries/rocm/abi.h"

namespace transom::rocm {

class Bridge {
 public:
  Bridge();
  ~Bridge();

  // Calls the function with a rocBLAS handle and these arguments; its scalars are on the host. Returns false,
  // having done nothing, if it is not installed, if it lacks this case or this GPU, or if the stream is being
  // captured.
  template <class... Parameters>
  bool call(CUstream stream, Function<Parameters...> function,
            std::type_identity_t<Parameters>... arguments) {
    return run(stream, function.name, [=](void* address, void* handle) {
      return reinterpret_cast<Status (*)(void*, Parameters...)>(address)(handle, arguments...);
    });
  }

 private:
  class Session;
  using BoundCall = std::function<Status(void* address, void* handle)>;

  bool run(CUstream stream, const char* name, const BoundCall& bound);
  bool has_session();

  std::unique_ptr<Session> session_;
  bool unusable_ = false;
  std::mutex mutex_;
};

}  // namespace transom::rocm
