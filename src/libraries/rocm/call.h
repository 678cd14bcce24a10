// One call into a library of ROCm's. What it asks HIP to do is noted, and then put into the CUDA stream
// through our own driver. So it runs in the stream's order, and can be captured; and if the library fails
// half way, nothing has run, and a built-in kernel can take over.
#pragma once
#include <csetjmp>
#include <functional>
#include <optional>
#include <vector>

#include "libraries/common/launch.h"
#include "libraries/rocm/loading.h"

namespace transom::rocm {

// A device as HIP knows it.
struct Gpu {
  int ordinal = 0;
  std::string isa;
};

// The current context's. One of the libraries must be loaded.
const Gpu& current_gpu();

// After a fault, a call of HIP's that waits for the GPU never returns. So these run on another thread, and
// this throws if the context fails meanwhile. `body` must not refer to the caller's variables.
void run_watched(const Gpu& gpu, std::function<void()> body);

class Call {
 public:
  enum class Mode {
    kAsynchronous,  // It fails if the library needs a result on the host.
    kMayWait,       // The same in a capture.
    kQuery,         // Nothing runs.
  };
  using Step = std::function<CUresult(CUstream)>;

  Call(const char* name, CUstream stream, Mode mode);

  // Returns the status of `body`, whose work runs only if that is 0; or nothing if the bridge could not serve
  // it. Throws if a part of the work has run, and the rest cannot.
  std::optional<int> run(const std::function<int()>& body);

  // The rest is for the functions that stand in for HIP's. Null outside run().
  static Call* current();

  const Gpu& gpu() const { return gpu_; }
  bool is_captured() const { return is_captured_; }
  void add(Step step) { steps_.push_back(std::move(step)); }
  // Runs what has been added, and waits for the stream.
  void wait();
  // Returns whether `request` was met. After one that was not, none is.
  bool serve(const std::function<void()>& request) noexcept;
  [[noreturn]] void abandon();

 private:
  std::optional<int> enter(const std::function<int()>& body);
  void submit();

  const char* const name_;
  CUstream stream_;
  const Mode mode_;
  const Gpu& gpu_;
  bool is_captured_ = false, has_run_ = false;
  std::vector<Step> steps_;
  std::optional<ApiError> failure_;
  std::jmp_buf exit_{};
};

// Makes what a library keeps between calls, such as a plan, outside the application's streams. Returns
// whether `body` succeeded.
bool prepare(const char* name, const std::function<int()>& body);

}  // namespace transom::rocm
