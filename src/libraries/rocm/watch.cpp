#include "libraries/rocm/watch.h"

#include <unistd.h>

#include <array>
#include <cstring>

#include "generated/driver_calls.h"
#include "libraries/rocm/loading.h"
#include "support/imports.h"

namespace transom::rocm {
namespace {

constexpr int kHipSuccess = 0, kHipInvalidValue = 1, kHipLaunchFailure = 719;
enum HipCopyKind : int { kHostToDevice = 1, kDeviceToHost = 2 };
constexpr size_t kWord = sizeof(float);

struct Dim3 {
  uint32_t x, y, z;
};

int noted(const char* function, int status) {
  RocmCall* call = current_rocm_call;
  if (status != kHipSuccess && call != nullptr && call->failure.empty())
    call->failure = text("{} failed with {}", function, status);
  return status;
}

template <class... Arguments>
int pass_on(const char* function, Arguments... arguments) {
  return noted(function, call_rocm_function(function, arguments...));
}

template <class... Arguments>
int launch(const char* function, Arguments... arguments) {
  RocmCall* call = current_rocm_call;
  if (call != nullptr && !call->failure.empty()) return kHipLaunchFailure;
  const int status = pass_on(function, arguments...);
  if (call != nullptr && status == kHipSuccess) ++call->launches;
  return status;
}

int launch_kernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments, size_t shared, void* stream) {
  return launch("hipLaunchKernel", kernel, grid, block, arguments, shared, stream);
}

int launch_from_module(void* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                       unsigned block_y, unsigned block_z, unsigned shared, void* stream, void** arguments,
                       void** extra) {
  return launch("hipModuleLaunchKernel", kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared,
                stream, arguments, extra);
}

int launch_work_items(void* kernel, unsigned items_x, unsigned items_y, unsigned items_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, size_t shared, void* stream, void** arguments,
                      void** extra, void* start, void* stop, unsigned flags) {
  return launch("hipExtModuleLaunchKernel", kernel, items_x, items_y, items_z, block_x, block_y, block_z,
                shared, stream, arguments, extra, start, stop, flags);
}

bool is_ours(const void* address) {
  CUmemorytype type{};
  return current_rocm_call != nullptr &&
         cu::PointerGetAttribute.status(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        reinterpret_cast<CUdeviceptr>(address)) == CUDA_SUCCESS;
}

// Rows of bytes. A step of 0 repeats the first word.
struct Rows {
  const void* data;
  size_t pitch;
  int64_t step = 1;
};

// A kernel does not ask whose memory it is given, and rocBLAS has one that moves words.
int copy_by_kernel(const Rows& to, const Rows& from, size_t width, size_t height) {
  if ((width | to.pitch | from.pitch) % kWord != 0)
    return noted("a copy of part of a word", kHipInvalidValue);
  return pass_on("rocblas_scopy_strided_batched_64", current_rocm_call->handle, width / kWord, from.data,
                 from.step, from.pitch / kWord, to.data, to.step, to.pitch / kWord, height);
}

// The GPU cannot reach the library's own variables on the host.
int copy_through_pinned(void* to, const void* from, size_t size, bool to_host) {
  void* pinned = nullptr;
  if (const int status = pass_on("hipHostMalloc", &pinned, size, 0)) return status;
  if (!to_host) std::memcpy(pinned, from, size);
  int status = copy_by_kernel({to_host ? pinned : to, 0}, {to_host ? from : pinned, 0}, size, 1);
  if (status == kHipSuccess) status = pass_on("hipStreamSynchronize", current_rocm_call->stream);
  if (status == kHipSuccess && to_host) std::memcpy(to, pinned, size);
  pass_on("hipHostFree", pinned);
  return status;
}

int copy_async(void* to, const void* from, size_t size, int kind, void* stream) {
  if (size != 0 && is_ours(kind == kDeviceToHost ? from : to) &&
      (kind == kDeviceToHost || kind == kHostToDevice))
    return copy_through_pinned(to, from, size, kind == kDeviceToHost);
  if (kind > kDeviceToHost && (is_ours(to) || is_ours(from)))
    return copy_by_kernel({to, 0}, {from, 0}, size, 1);
  return pass_on("hipMemcpyAsync", to, from, size, kind, stream);
}

int copy(void* to, const void* from, size_t size, int kind) {
  if (current_rocm_call == nullptr) return pass_on("hipMemcpy", to, from, size, kind);
  const int status = copy_async(to, from, size, kind, current_rocm_call->stream);
  return status != kHipSuccess ? status : pass_on("hipStreamSynchronize", current_rocm_call->stream);
}

int copy_rows_async(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                    size_t height, int kind, void* stream) {
  if (kind > kDeviceToHost && (is_ours(to) || is_ours(from)))
    return copy_by_kernel({to, to_pitch}, {from, from_pitch}, width, height);
  return pass_on("hipMemcpy2DAsync", to, to_pitch, from, from_pitch, width, height, kind, stream);
}

int fill_async(void* to, int value, size_t size, void* stream) {
  if (value == 0 && is_ours(to)) return copy_by_kernel({to, 0}, {current_rocm_call->zero, 0, 0}, size, 1);
  return pass_on("hipMemsetAsync", to, value, size, stream);
}

[[noreturn]] void give_up() {
  if (current_rocm_call == nullptr) {
    call_rocm_function("rocblas_abort");
    std::abort();
  }
  current_rocm_call->has_aborted = true;
  while (true) pause();
}

// This is how each of the library's files says goodbye at exit, and HIP first waits for all its streams.
void unregister_code(void* code) {
  if (unfinished_rocm_calls == 0) call_rocm_function("__hipUnregisterFatBinary", code);
}

}  // namespace

void* watching_function(std::string_view name) {
  const std::array rows{
      import_row("hipLaunchKernel", launch_kernel),
      import_row("hipModuleLaunchKernel", launch_from_module),
      import_row("hipExtModuleLaunchKernel", launch_work_items),
      import_row("hipMemcpy", copy),
      import_row("hipMemcpyAsync", copy_async),
      import_row("hipMemcpy2DAsync", copy_rows_async),
      import_row("hipMemsetAsync", fill_async),
      import_row("rocblas_abort", give_up),
      import_row("__hipUnregisterFatBinary", unregister_code),
  };
  return find_import(rows, name);
}

}  // namespace transom::rocm
