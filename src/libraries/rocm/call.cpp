#include "libraries/rocm/call.h"

#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "libraries/common/device_memory.h"
#include "libraries/rocm/process_wide.h"
#include "libraries/rocm/redirect.h"
#include "support/lifetime.h"
#include "support/log.h"
#include "support/threads.h"

namespace transom::rocm {
namespace {

// hipDeviceProp_tR0600, as far as we need it. The name may go on, as in gfx90a:xnack-.
struct alignas(8) Properties {
  std::array<char, 1160> before;
  std::array<char, 256> name;
  std::array<char, 56> after;
};

constexpr Function<int*> kGetDevice{"hipGetDevice"};
constexpr Function<int> kSetDevice{"hipSetDevice"};
constexpr Function<int*, const char*> kDeviceByBusId{"hipDeviceGetByPCIBusId"};
constexpr Function<Properties*, int> kGetProperties{"hipGetDevicePropertiesR0600"};

// Needing the host is an ordinary reason to use a built-in kernel.
constexpr int kNeedsHost = CUDA_ERROR_NOT_READY;

void check_context() {
  size_t free = 0, total = 0;
  cu::MemGetInfo_v2(&free, &total);
}

void watch(std::function<void()> body) {
  check_context();
  CallThread("transom-rocm").run(std::move(body), [] {
    try {
      check_context();
    } catch (const ApiError&) {
      is_lost = true;
      throw;
    }
  });
}

Gpu describe(CUdevice device) {
  std::array<char, 32> bus_id{};
  cu::DeviceGetPCIBusId(bus_id.data(), bus_id.size(), device);
  const auto gpu = std::make_shared<Gpu>();
  watch([gpu, bus_id] {
    Properties properties{};
    kDeviceByBusId(&gpu->ordinal, bus_id.data());
    kGetProperties(&properties, gpu->ordinal);
    gpu->isa = split(properties.name.data(), ':').at(0);
  });
  return *gpu;
}

// The application may use HIP on this thread too.
class OnGpu {
 public:
  explicit OnGpu(const Gpu& gpu) {
    kGetDevice(&previous_);
    is_changed_ = previous_ != gpu.ordinal;
    if (is_changed_) kSetDevice(gpu.ordinal);
  }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;
  ~OnGpu() {
    if (is_changed_) kSetDevice.status(previous_);
  }

 private:
  int previous_ = 0;
  bool is_changed_;
};

}  // namespace

const Gpu& current_gpu() {
  struct Known {
    std::mutex mutex;
    std::map<CUdevice, Gpu> gpus;
  }& known = immortal<Known>();
  stubs::require_context();
  CUdevice device = 0;
  cu::CtxGetDevice(&device);
  const std::lock_guard lock(known.mutex);
  const auto found = known.gpus.find(device);
  return found != known.gpus.end() ? found->second : known.gpus[device] = describe(device);
}

void run_watched(const Gpu& gpu, std::function<void()> body) {
  watch([ordinal = gpu.ordinal, body = std::move(body)] {
    kSetDevice(ordinal);
    body();
  });
}

Call::Call(const char* name, CUstream stream, Mode mode)
    : name_(name), stream_(stream), mode_(mode), gpu_(current_gpu()) {
  CUstreamCaptureStatus capture{};
  cu::StreamIsCapturing(stream, &capture);
  is_captured_ = capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

Call* Call::current() { return static_cast<Call*>(current_call); }

// An exception would not get through the library's frames, or would be swallowed there.
// NOLINTBEGIN(cert-err52-cpp, modernize-avoid-setjmp-longjmp)
std::optional<int> Call::enter(const std::function<int()>& body) {
  if (setjmp(exit_) != 0) return std::nullopt;
  return body();
}

void Call::abandon() {
  is_lost = true;
  failure_.emplace(CUDA_ERROR_UNKNOWN, "the library gave up");
  std::longjmp(exit_, 1);
}
// NOLINTEND(cert-err52-cpp, modernize-avoid-setjmp-longjmp)

std::optional<int> Call::run(const std::function<int()>& body) {
  if (is_lost) return std::nullopt;
  const OnGpu on_gpu(gpu_);
  std::optional<int> status;
  current_call = this;
  try {
    status = enter(body);
  } catch (const std::exception& error) {
    if (!failure_) failure_.emplace(CUDA_ERROR_UNKNOWN, error.what());
  }
  current_call = nullptr;
  if (status == 0 && mode_ != Mode::kQuery) serve([this] { submit(); });
  if (has_run_ && (failure_ || status != 0)) {
    fail(CUDA_ERROR_LAUNCH_FAILED,
         text("{} stopped half way: {}", name_, failure_ ? failure_->what() : text("status {}", *status)));
  }
  if (!failure_) return status;
  check_context();
  log::once(failure_->code() == kNeedsHost ? log::Level::kInfo : log::Level::kWarning,
            text("{}: {}; using the built-in kernels", name_, failure_->what()));
  return std::nullopt;
}

bool Call::serve(const std::function<void()>& request) noexcept {
  try {
    if (!failure_) request();
  } catch (const ApiError& error) {
    failure_.emplace(error.code(), *error.what() != 0 ? error.what() : text("error {}", error.code()));
  } catch (const std::exception& error) {
    failure_.emplace(CUDA_ERROR_UNKNOWN, error.what());
  }
  return !failure_;
}

void Call::submit() {
  for (const Step& step : std::exchange(steps_, {})) {
    if (const CUresult result = step(stream_)) fail(result);
    has_run_ = true;
  }
}

void Call::wait() {
  require(mode_ == Mode::kMayWait && !is_captured_, "it would wait for the GPU", kNeedsHost);
  submit();
  cu::StreamSynchronize(stream_);
}

bool prepare(const char* name, const std::function<int()>& body) {
  stubs::require_context();
  // The libraries' caches would hand out memory that a reset of the device has freed.
  if (has_lost_memory()) return false;
  const maths::RelaxedCapture relaxed;
  const maths::OwnStream stream;
  Call call(name, stream.get(), Call::Mode::kMayWait);
  try {
    const bool is_done = call.run(body) == 0;
    cu::StreamSynchronize(stream.get());
    return is_done;
  } catch (const ApiError& error) {
    check_context();
    log::once(log::Level::kWarning, text("{}; using the built-in kernels", error.what()));
    return false;
  }
}

}  // namespace transom::rocm
