#include "libraries/rocm/blas.h"

#include <map>
#include <mutex>

#include "libraries/rocm/process_wide.h"
#include "support/lifetime.h"
#include "support/log.h"

namespace transom::rocm {
namespace {

constexpr Function<void**> kCreate{"rocblas_create_handle"};
constexpr Function<void*, AtomicsMode> kSetAtomicsMode{"rocblas_set_atomics_mode"};
constexpr Function<void*, Scalars> kSetPointerMode{"rocblas_set_pointer_mode"};
constexpr Function<void*, void*, size_t> kSetWorkspace{"rocblas_set_workspace"};
constexpr Function<void*> kStartQuery{"rocblas_start_device_memory_size_query"};
constexpr Function<void*, size_t*> kStopQuery{"rocblas_stop_device_memory_size_query"};

void* make_handle(const Gpu& gpu) {
  if (!has_tensile_kernels(kCreate.name, gpu.isa))
    fail(CUDA_ERROR_NO_BINARY_FOR_GPU, text("it has no kernels for {}", gpu.isa));
  const auto handle = std::make_shared<void*>();
  run_watched(gpu, [handle] {
    kCreate(handle.get());
    kSetWorkspace(*handle, nullptr, 0);
    // Its float atomics do nothing to managed memory on gfx90a. cuBLAS forbids them by default too.
    kSetAtomicsMode(*handle, AtomicsMode::kNotAllowed);
  });
  return *handle;
}

// Each call brings its own workspace, so any idle handle of the device will do.
class BorrowedHandle {
 public:
  BorrowedHandle() {
    stubs::require_context();
    cu::CtxGetDevice(&device_);
    std::unique_lock lock(pool().mutex);
    auto& [idle, is_unusable] = pool().devices[device_];
    if (is_unusable) return;
    if (!idle.empty()) {
      handle_ = idle.back();
      idle.pop_back();
      return;
    }
    try {
      handle_ = make_handle(current_gpu());
    } catch (const ApiError& error) {
      if (*error.what() == 0) throw;  // The context has failed.
      log::once(log::Level::kWarning,
                text("rocBLAS cannot start ({}); using the built-in kernels", error.what()));
      is_unusable = true;
    }
  }
  BorrowedHandle(const BorrowedHandle&) = delete;
  BorrowedHandle& operator=(const BorrowedHandle&) = delete;
  ~BorrowedHandle() {
    const std::lock_guard lock(pool().mutex);
    if (handle_ != nullptr) pool().devices[device_].idle.push_back(handle_);
  }

  void* get() const { return handle_; }

 private:
  struct Pool {
    struct OfDevice {
      std::vector<void*> idle;
      bool is_unusable = false;
    };
    std::mutex mutex;
    std::map<CUdevice, OfDevice> devices;
  };
  static Pool& pool() { return immortal<Pool>(); }

  CUdevice device_ = 0;
  void* handle_ = nullptr;
};

// Returns false if a built-in kernel should take over.
bool has_succeeded(const char* name, std::optional<int> status) {
  switch (status ? static_cast<Status>(*status) : Status::kNotImplemented) {
    case Status::kSuccess:
    case Status::kSizeIncreased:
    case Status::kSizeUnchanged: return true;
    case Status::kNotImplemented:
    case Status::kArchitectureMismatch: return false;
    case Status::kInvalidPointer:
    case Status::kInvalidSize:
    case Status::kInvalidValue: fail(kInvalidValue, text("{} refused an argument", name));
    default:
      log::once(log::Level::kWarning, text("{} failed with {}; using the built-in kernels", name, *status));
      return false;
  }
}

}  // namespace

bool run_blas(CUstream stream, Scalars scalars, const char* name,
              const std::function<int(void*)>& with_handle) {
  if (is_lost || !kCreate.is_installed() || find_function(name) == nullptr) return false;
  const BorrowedHandle handle;
  if (handle.get() == nullptr) return false;
  const auto body = [&] { return with_handle(handle.get()); };
  kSetPointerMode(handle.get(), scalars);

  size_t bytes = 0;
  Call query(name, stream, Call::Mode::kQuery);
  kStartQuery(handle.get());
  const auto answer = query.run(body);
  kStopQuery(handle.get(), &bytes);
  if (!has_succeeded(name, answer)) return false;

  const maths::Scratch workspace(stream, bytes);
  Call call(name, stream, scalars == Scalars::kOnHost ? Call::Mode::kMayWait : Call::Mode::kAsynchronous);
  return has_succeeded(name, call.run([&] {
    kSetWorkspace(handle.get(), workspace.as<void>(), bytes);
    return body();
  }));
}

}  // namespace transom::rocm
