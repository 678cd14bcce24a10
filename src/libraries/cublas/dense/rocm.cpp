#include "libraries/cublas/dense/rocm.h"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <utility>

#include "libraries/common/status.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::dense {
namespace {

// rocblas_status.
constexpr int kRocmNotImplemented = 2, kRocmInvalidPointer = 3, kRocmInvalidSize = 4, kRocmMemoryError = 5,
              kRocmInvalidValue = 11, kRocmArchitectureMismatch = 15;
constexpr unsigned kHipNonBlocking = 1, kHipCoherentPortableMapped = 0x40000003, kHipWaitUntilAtLeast = 0;

// The driver has loaded ROCr by now, so HIP binds to that copy.
void* open_rocm(const char* stem, std::initializer_list<const char*> versions) {
  const auto chosen = setting("TRANSOM_ROCBLAS");
  if (chosen == "off") return nullptr;
  const std::string installed = setting("ROCM_PATH").value_or("/opt/rocm") + "/lib/";
  for (const std::string& folder :
       chosen ? std::vector{*chosen + "/"} : std::vector<std::string>{installed, ""}) {
    for (const char* version : versions) {
      const std::string file = text("{}lib{}.so.{}", folder, stem, version);
      if (void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
        log::info(text("using {}", file));
        return library;
      }
      log::debug(dlerror());
    }
  }
  if (chosen) log::warning(text("TRANSOM_ROCBLAS has no usable lib{}; using the built-in kernels", stem));
  return nullptr;
}

// rocBLAS 4 and 5 are those of ROCm 6 and 7. HIP is found among its dependencies.
void* find_rocm_function(const char* name) {
  static void* const rocblas = open_rocm("rocblas", {"5", "4"});
  if (rocblas == nullptr) return nullptr;
  if (!std::string_view(name).starts_with("rocsolver")) return dlsym(rocblas, name);
  static void* const rocsolver = open_rocm("rocsolver", {"0"});
  return rocsolver == nullptr ? nullptr : dlsym(rocsolver, name);
}

template <class... Arguments>
void call_or_fail(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(find_rocm_function(name));
  const int status = function == nullptr ? -1 : function(arguments...);
  if (status != 0) fail(CUDA_ERROR_UNKNOWN, text("{} failed with {}", name, status));
}

// A function ignores the words beyond its own parameters.
template <size_t... kIndices>
int call_with_words(void* function, void* handle, std::initializer_list<RocmArgument> arguments,
                    std::index_sequence<kIndices...> /*unused*/) {
  std::array<int64_t, sizeof...(kIndices)> words{};
  for (size_t index = 0; const RocmArgument& argument : arguments) words.at(index++) = argument.word;
  using Function = int (*)(void*, decltype(kIndices)...);
  return reinterpret_cast<Function>(function)(handle, words[kIndices]...);
}

void count_up(void* counter) { ++std::atomic_ref(*static_cast<uint32_t*>(counter)); }

}  // namespace

// Each side counts, in memory that the other can wait on, the calls for which it has done its part.
class RocmBridge::Session {
 public:
  Session() {
    CUdevice device = 0;
    cu::CtxGetDevice(&device);
    std::array<char, 32> bus_id{};
    cu::DeviceGetPCIBusId(bus_id.data(), bus_id.size(), device);
    call_or_fail("hipDeviceGetByPCIBusId", &device_, bus_id.data());
    call_or_fail("hipSetDevice", device_);
    call_or_fail("hipStreamCreateWithFlags", &stream_, kHipNonBlocking);
    call_or_fail("hipHostMalloc", &ready_, sizeof *ready_, kHipCoherentPortableMapped);
    cu::MemHostAlloc(reinterpret_cast<void**>(&done_), sizeof *done_, CU_MEMHOSTALLOC_PORTABLE);
    *ready_ = *done_ = 0;
    cu::EventCreate(&last_call_, CU_EVENT_DISABLE_TIMING);
    call_or_fail("rocblas_create_handle", &handle_);
    call_or_fail("rocblas_set_stream", handle_, stream_);
  }

  ~Session() {
    // At exit, or after a fault, HIP may be gone or waiting for ever.
    if (cu::EventSynchronize.status(last_call_) != CUDA_SUCCESS) return;
    cu::EventDestroy_v2.status(last_call_);
    cu::MemFreeHost.status(done_);
    for (const auto& [name, object] : {std::pair<const char*, void*>{"rocblas_destroy_handle", handle_},
                                       {"hipStreamDestroy", stream_},
                                       {"hipHostFree", ready_}})
      reinterpret_cast<int (*)(void*)>(find_rocm_function(name))(object);
  }

  int call(CUstream stream, void* function, std::initializer_list<RocmArgument> arguments) {
    call_or_fail("hipSetDevice", device_);
    // The counts must rise in order, even if the handle has moved to another stream.
    cu::StreamWaitEvent(stream, last_call_, 0);
    cu::LaunchHostFunc(stream, count_up, ready_);
    call_or_fail("hipStreamWaitValue32", stream_, ready_, ++calls_, kHipWaitUntilAtLeast, ~0U);
    const int status = call_with_words(function, handle_, arguments, std::make_index_sequence<28>());
    call_or_fail("hipLaunchHostFunc", stream_, count_up, done_);
    cu::StreamWaitValue32_v2(stream, reinterpret_cast<CUdeviceptr>(done_), calls_, CU_STREAM_WAIT_VALUE_GEQ);
    cu::EventRecord(last_call_, stream);
    return status;
  }

 private:
  int device_ = 0;
  void *stream_ = nullptr, *handle_ = nullptr;
  uint32_t *ready_ = nullptr, *done_ = nullptr, calls_ = 0;
  CUevent last_call_ = nullptr;
};

RocmBridge::RocmBridge() = default;
RocmBridge::~RocmBridge() = default;

bool RocmBridge::call(CUstream stream, const char* name, std::initializer_list<RocmArgument> arguments) {
  void* function = find_rocm_function(name);
  if (function == nullptr) return false;
  maths::ensure_context();
  CUstreamCaptureStatus capture{};
  cu::StreamIsCapturing(stream, &capture);
  if (capture != CU_STREAM_CAPTURE_STATUS_NONE) return false;
  const std::lock_guard lock(mutex_);
  if (unusable_) return false;
  try {
    if (!session_) session_ = std::make_unique<Session>();
  } catch (const ApiError& error) {
    log::once(log::Level::kWarning,
              text("rocBLAS cannot start ({}); using the built-in kernels", error.what()));
    unusable_ = true;
    return false;
  }
  switch (const int status = session_->call(stream, function, arguments)) {
    case 0: return true;
    case kRocmNotImplemented:
    case kRocmArchitectureMismatch: return false;
    case kRocmInvalidPointer:
    case kRocmInvalidSize:
    case kRocmInvalidValue: fail(kInvalidValue, text("{} refused an argument", name));
    case kRocmMemoryError: fail(CUDA_ERROR_OUT_OF_MEMORY, text("{} ran out of memory", name));
    default: fail(CUDA_ERROR_UNKNOWN, text("{} failed with {}", name, status));
  }
}

}  // namespace transom::dense
