#include "libraries/rocm/bridge.h"

#include <array>
#include <atomic>
#include <utility>

#include "libraries/common/status.h"
#include "libraries/rocm/loading.h"
#include "libraries/rocm/watch.h"
#include "support/log.h"
#include "support/threads.h"

namespace transom::rocm {
namespace {

constexpr unsigned kHipNonBlocking = 1, kHipWaitUntilAtLeast = 0;
constexpr unsigned kHipPortable = 1, kHipMapped = 2, kHipCoherent = 1U << 30;

void count_up(void* counter) { ++std::atomic_ref(*static_cast<uint32_t*>(counter)); }

void begin_call(CUstream /*stream*/, CUresult status, void* counter) {
  if (status == CUDA_SUCCESS) return count_up(counter);
  rocm_is_lost = true;
}

void finish_call(void* counter) {
  --unfinished_rocm_calls;
  count_up(counter);
}

std::string isa_of(int hip_device) {
  // hipDeviceProp_tR0600, as far as we need it. The name may go on, as in gfx90a:xnack-.
  struct alignas(8) {
    std::array<char, 1160> before;
    std::array<char, 256> name;
    std::array<char, 56> after;
  } properties{};
  call_or_fail("hipGetDevicePropertiesR0600", &properties, hip_device);
  return split(properties.name.data(), ':').at(0);
}

struct Outcome : RocmCall {
  Status status = Status::kSuccess;
};

}  // namespace

// Each side counts, in memory that the other can wait on, the calls for which it has done its part. HIP is
// used only on a thread of the session's own: after a fault, a call of HIP's that waits never returns.
class Bridge::Session {
 public:
  Session() {
    CUdevice device = 0;
    cu::CtxGetDevice(&device);
    cu::DeviceGetPCIBusId(hip_->bus_id.data(), hip_->bus_id.size(), device);
    cu::EventCreate(&last_call_, CU_EVENT_DISABLE_TIMING);
    cu::MemHostAlloc(reinterpret_cast<void**>(&hip_->done), sizeof *hip_->done, CU_MEMHOSTALLOC_PORTABLE);
    *hip_->done = 0;
    thread_.run([hip = hip_] { hip->start(); }, [this] { check_context(); });
  }

  ~Session() try {
    // At exit, or after a fault, HIP may be gone or waiting for ever.
    if (rocm_is_lost || cu::EventSynchronize.status(last_call_) != CUDA_SUCCESS) return;
    thread_.run([hip = hip_] { hip->stop(); }, [this] { check_context(); });
    cu::EventDestroy_v2(last_call_);
    cu::MemFreeHost(hip_->done);
  } catch (const std::exception& error) {
    log::debug(error.what());
    return;
  }

  std::shared_ptr<const Outcome> call(CUstream stream, void* function, const BoundCall& bound) {
    // The counts must rise in order, even if the handle has moved to another stream.
    cu::StreamWaitEvent(stream, last_call_, 0);
    cu::StreamAddCallback(stream, begin_call, hip_->ready, 0);
    cu::EventRecord(last_call_, stream);
    ++unfinished_rocm_calls;
    const auto outcome = std::make_shared<Outcome>();
    try {
      thread_.run([hip = hip_, outcome, function, bound,
                   number = ++calls_] { hip->call(*outcome, function, bound, number); },
                  [&] {
                    check_context();
                    require(!outcome->has_aborted, "rocBLAS has aborted", CUDA_ERROR_UNKNOWN);
                  });
    } catch (const ApiError&) {
      rocm_is_lost = true;
      if (outcome->has_aborted) return outcome;
      throw;
    }
    cu::StreamWaitValue32_v2(stream, reinterpret_cast<CUdeviceptr>(hip_->done), calls_,
                             CU_STREAM_WAIT_VALUE_GEQ);
    cu::EventRecord(last_call_, stream);
    return outcome;
  }

 private:
  struct Hip {
    std::array<char, 32> bus_id{};
    void *stream = nullptr, *handle = nullptr;
    uint32_t* ready = nullptr;  // The word after it stays zero.
    uint32_t* done = nullptr;

    void start() {
      int device = 0;
      call_or_fail("hipDeviceGetByPCIBusId", &device, bus_id.data());
      if (const std::string isa = isa_of(device); !rocblas_has_kernels_for(isa))
        fail(CUDA_ERROR_NO_BINARY_FOR_GPU, text("it has no kernels for {}", isa));
      call_or_fail("hipSetDevice", device);
      call_or_fail("hipStreamCreateWithFlags", &stream, kHipNonBlocking);
      call_or_fail("hipHostMalloc", &ready, 2 * sizeof *ready, kHipPortable | kHipMapped | kHipCoherent);
      ready[0] = ready[1] = 0;
      call_or_fail("rocblas_create_handle", &handle);
      call_or_fail("rocblas_set_stream", handle, stream);
      // Its float atomics do nothing to managed memory on gfx90a. cuBLAS forbids them by default too.
      call_or_fail("rocblas_set_atomics_mode", handle, AtomicsMode::kNotAllowed);
    }

    void stop() const {
      call_or_fail("rocblas_destroy_handle", handle);
      call_or_fail("hipStreamDestroy", stream);
      call_or_fail("hipHostFree", ready);
    }

    void call(Outcome& outcome, void* function, const BoundCall& bound, uint32_t number) const {
      call_or_fail("hipStreamWaitValue32", stream, ready, number, kHipWaitUntilAtLeast, ~0U);
      outcome.handle = handle;
      outcome.stream = stream;
      outcome.zero = ready + 1;
      current_rocm_call = &outcome;
      outcome.status = bound(function, handle);
      current_rocm_call = nullptr;
      call_or_fail("hipLaunchHostFunc", stream, finish_call, done);
    }
  };

  void check_context() const {
    const CUresult status = cu::EventQuery.status(last_call_);
    if (status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_READY) fail(status);
  }

  const std::shared_ptr<Hip> hip_ = std::make_shared<Hip>();
  CallThread thread_{"transom-rocblas"};
  CUevent last_call_ = nullptr;
  uint32_t calls_ = 0;
};

Bridge::Bridge() = default;
Bridge::~Bridge() = default;

bool Bridge::has_session() {
  if (unusable_ || rocm_is_lost) return false;
  try {
    if (!session_) session_ = std::make_unique<Session>();
  } catch (const std::exception& error) {
    log::once(log::Level::kWarning,
              text("rocBLAS cannot start ({}); using the built-in kernels", error.what()));
    unusable_ = true;
  }
  return session_ != nullptr;
}

bool Bridge::run(CUstream stream, const char* name, const BoundCall& bound) {
  void* function = find_rocm_function(name);
  if (function == nullptr) return false;
  stubs::require_context();
  CUstreamCaptureStatus capture{};
  cu::StreamIsCapturing(stream, &capture);
  if (capture != CU_STREAM_CAPTURE_STATUS_NONE) return false;
  const std::lock_guard lock(mutex_);
  if (!has_session()) return false;
  const auto outcome = session_->call(stream, function, bound);
  if (outcome->has_aborted || !outcome->failure.empty()) {
    const std::string cause =
        text("{}: {}", name, outcome->has_aborted ? "rocBLAS gave up" : outcome->failure);
    // Once a kernel has run, the operands may no longer be what they were.
    if (outcome->launches != 0) fail(CUDA_ERROR_LAUNCH_FAILED, cause);
    log::once(log::Level::kWarning, cause + "; using the built-in kernels");
    return false;
  }
  switch (outcome->status) {
    case Status::kSuccess: return true;
    case Status::kNotImplemented:
    case Status::kArchitectureMismatch: return false;
    case Status::kInvalidPointer:
    case Status::kInvalidSize:
    case Status::kInvalidValue: fail(kInvalidValue, text("{} refused an argument", name));
    case Status::kMemoryError: fail(CUDA_ERROR_OUT_OF_MEMORY, text("{} ran out of memory", name));
    default: fail(CUDA_ERROR_UNKNOWN, text("{} failed with {}", name, static_cast<int>(outcome->status)));
  }
}

}  // namespace transom::rocm
