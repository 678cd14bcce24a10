#include "core/stream/primary_context.h"
#include "driver/exported.h"

namespace transom::driver {

using core::Context;
using core::current_context;

void cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  out(context).set(handle_of(*core::primary_context_of(core::device_at(device)).retain()));
}

void cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  core::primary_context_of(core::device_at(device)).release();
}

void cuDevicePrimaryCtxReset_v2(CUdevice device) {
  core::primary_context_of(core::device_at(device)).reset();
}

void cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  core::primary_context_of(core::device_at(device)).get()->set_flags(flags);
}

void cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  const auto context = core::primary_context_of(core::device_at(device)).get();
  out(flags).set(context->flags);
  out(is_active).set(context->is_active() ? 1 : 0);
}

void cuCtxCreate_v2(CUcontext* handle, unsigned flags, CUdevice device) {
  const auto result = out(handle);
  const auto context = std::make_shared<Context>(core::device_at(device), Context::Kind::kCreated);
  context->set_flags(flags);
  context->activate();
  result.set(publish(context));
  core::push_context(context);
}

void cuCtxCreate_v3(CUcontext* handle, CUexecAffinityParam* affinities, int count, unsigned flags,
                    CUdevice device) {
  require(affinities == nullptr || count == 0, "a context cannot be confined to some multiprocessors",
          CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
  driver::cuCtxCreate_v2(handle, flags, device);
}

void cuCtxCreate_v4(CUcontext* handle, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  const CUctxCreateParams given = parameters == nullptr ? CUctxCreateParams{} : *parameters;
  require(given.cigParams == nullptr, "a context cannot share a graphics queue", CUDA_ERROR_NOT_SUPPORTED);
  driver::cuCtxCreate_v3(handle, given.execAffinityParams, given.numExecAffinityParams, flags, device);
}

void cuCtxDestroy_v2(CUcontext handle) {
  require(handle != nullptr, "the context is null");
  require(core::find_context(handle)->kind == Context::Kind::kCreated,
          "a primary context is released or reset, not destroyed", CUDA_ERROR_INVALID_CONTEXT);
  core::take<Context>(handle, CUDA_ERROR_INVALID_CONTEXT)->destroy();
  if (core::current_handle() == handle) core::pop_context();
}

void cuCtxAttach(CUcontext* handle, unsigned flags) {
  require_flags(flags, 0);
  out(handle).set(handle_of(*current_context()));
  ++current_context()->references;
}

void cuCtxDetach(CUcontext handle) {
  require(handle == handle_of(*current_context()), "the context is not current", CUDA_ERROR_INVALID_CONTEXT);
  if (--current_context()->references == 0) driver::cuCtxDestroy_v2(handle);
}

void cuCtxPushCurrent_v2(CUcontext handle) {
  require(handle != nullptr, "the context is null");
  core::push_context(core::find_context(handle));
}

void cuCtxPopCurrent_v2(CUcontext* handle) {
  CUcontext popped = core::pop_context();
  set_if_wanted(handle, popped);
  require(popped != nullptr, "the thread has no current context", CUDA_ERROR_INVALID_CONTEXT);
}

void cuCtxSetCurrent(CUcontext handle) {
  auto context = handle == nullptr ? nullptr : core::find_context(handle);
  core::pop_context();
  if (context) core::push_context(std::move(context));
}

void cuCtxGetCurrent(CUcontext* handle) { out(handle).set(core::current_handle()); }

// CUDA 13 gave two functions a _v2 with a context as an extra argument. Older bindings, such as Numba's,
// prefer any _v2 that they find and call it with the old arguments, so the context is whatever its register
// held.
static CUcontext unless_stray(CUcontext handle) { return core::try_find<Context>(handle) ? handle : nullptr; }

void cuCtxGetDevice_v2(CUdevice* device, CUcontext handle) {
  handle = unless_stray(handle);
  // A primary context has its device even while it is inactive.
  const auto known = core::try_find<Context>(handle == nullptr ? core::current_handle() : handle);
  out(device).set((known ? known : core::context_or_current(handle))->device.ordinal);
}

void cuCtxGetDevice(CUdevice* device) { driver::cuCtxGetDevice_v2(device, nullptr); }

void cuCtxGetFlags(unsigned* flags) { out(flags).set(current_context()->flags); }

void cuCtxSetFlags(unsigned flags) { current_context()->set_flags(flags); }

void cuCtxGetId(CUcontext handle, unsigned long long* id) {
  // The runtime asks before each launch, so the current context is not copied.
  out(id).set(handle == nullptr ? core::current_context()->serial : core::context_or_current(handle)->serial);
}

void cuCtxGetApiVersion(CUcontext handle, unsigned* version) {
  constexpr unsigned kLastContextAbiChange = 3020;
  core::context_or_current(handle);
  out(version).set(kLastContextAbiChange);
}

void cuCtxSynchronize_v2(CUcontext handle) {
  core::synchronize(*core::context_or_current(unless_stray(handle)));
}

void cuCtxSynchronize() { driver::cuCtxSynchronize_v2(nullptr); }

void cuCtxGetLimit(size_t* value, CUlimit limit) { out(value).set(current_context()->limit(limit)); }

void cuCtxSetLimit(CUlimit limit, size_t value) { core::checked_context()->set_limit(limit, value); }

void cuCtxGetCacheConfig(CUfunc_cache* config) { out(config).set(current_context()->cache_config); }

void cuCtxSetCacheConfig(CUfunc_cache config) {
  require_cache_config(config);
  current_context()->cache_config = config;
}

void cuCtxGetSharedMemConfig(CUsharedconfig* config) {
  current_context();
  out(config).set(CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}

// CUDA specifies that this does nothing where the banks have a fixed size.
void cuCtxSetSharedMemConfig(CUsharedconfig config) {
  current_context();
  require_bank_size(config);
}

void cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  current_context();
  set_if_wanted(least, core::kLeastPriority);
  set_if_wanted(greatest, core::kGreatestPriority);
}

// No line ever persists: the device reports a persisting cache of 0 bytes.
void cuCtxResetPersistingL2Cache() { core::checked_context(); }

void cuCtxGetExecAffinity(CUexecAffinityParam* affinity, CUexecAffinityType type) {
  require(type == CU_EXEC_AFFINITY_TYPE_SM_COUNT, "there is no such affinity type",
          CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
  out(affinity).set({type, {{current_context()->device.multiprocessors.count}}});
}

void cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  require_flags(flags, 0);
  core::enable_peer_access(*core::checked_context(), *core::find_context(peer));
}

void cuCtxDisablePeerAccess(CUcontext peer) {
  core::disable_peer_access(*current_context(), *core::find_context(peer));
}

}  // namespace transom::driver
