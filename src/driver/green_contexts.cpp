#include "core/stream/green_context.h"
#include "driver/exported.h"

namespace transom::driver {
namespace {

// A green context has one handle, under two types.
std::shared_ptr<core::Context> green_context_for(CUgreenCtx handle) {
  auto context = core::find_context(reinterpret_cast<CUcontext>(handle));
  require(context->kind == core::Context::Kind::kGreen, "the context is not a green one",
          CUDA_ERROR_INVALID_CONTEXT);
  return context;
}

void require_multiprocessors(CUdevResourceType type) {
  require(type == CU_DEV_RESOURCE_TYPE_SM, "multiprocessors are the only resource",
          CUDA_ERROR_INVALID_RESOURCE_TYPE);
}

}  // namespace

void cuDeviceGetDevResource(CUdevice device, CUdevResource* resource, CUdevResourceType type) {
  require_multiprocessors(type);
  out(resource).set(core::whole_device(core::device_at(device)));
}

void cuCtxGetDevResource(CUcontext context, CUdevResource* resource, CUdevResourceType type) {
  require_multiprocessors(type);
  out(resource).set(core::resource_for(*core::find_context(context)));
}

void cuGreenCtxGetDevResource(CUgreenCtx context, CUdevResource* resource, CUdevResourceType type) {
  driver::cuCtxGetDevResource(handle_of(*green_context_for(context)), resource, type);
}

void cuDevSmResourceSplitByCount(CUdevResource* groups, unsigned* count, const CUdevResource* whole,
                                 CUdevResource* remaining, unsigned flags, unsigned least) {
  require_flags(flags, CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING |
                           CU_DEV_SM_RESOURCE_SPLIT_MAX_POTENTIAL_CLUSTER_SIZE);
  const auto parts =
      core::split_resource(deref(whole), std::max(least, 1U), groups == nullptr ? UINT32_MAX : deref(count));
  out(count).set(parts.size() - 1);
  if (groups != nullptr) std::copy_n(parts.begin(), *count, groups);
  set_if_wanted(remaining, parts.back());
}

void cuDevResourceGenerateDesc(CUdevResourceDesc* descriptor, CUdevResource* resources, unsigned count) {
  out(descriptor).set(publish(core::combine_resources(array_of(resources, count))));
}

void cuGreenCtxCreate(CUgreenCtx* context, CUdevResourceDesc descriptor, CUdevice device, unsigned flags) {
  require(flags == CU_GREEN_CTX_DEFAULT_STREAM, "the flags must be CU_GREEN_CTX_DEFAULT_STREAM");
  const auto set = core::find<core::MultiprocessorSet>(descriptor, kInvalidValue);
  require(set->device == &core::device_at(device), "the resources are of another device");
  out(context).set(reinterpret_cast<CUgreenCtx>(publish(core::create_green_context(*set))));
}

void cuGreenCtxDestroy(CUgreenCtx handle) {
  core::destroy_green_context(*core::take<core::Context>(handle_of(*green_context_for(handle))));
}

void cuCtxFromGreenCtx(CUcontext* context, CUgreenCtx green) {
  out(context).set(handle_of(*green_context_for(green)));
}

void cuGreenCtxGetId(CUgreenCtx context, unsigned long long* id) {
  out(id).set(
      green_context_for(context != nullptr ? context : reinterpret_cast<CUgreenCtx>(core::current_handle()))
          ->serial);
}

void cuGreenCtxRecordEvent(CUgreenCtx context, CUevent event) {
  driver::cuCtxRecordEvent(handle_of(*green_context_for(context)), event);
}

void cuGreenCtxWaitEvent(CUgreenCtx context, CUevent event) {
  driver::cuCtxWaitEvent(handle_of(*green_context_for(context)), event);
}

void cuGreenCtxStreamCreate(CUstream* stream, CUgreenCtx context, unsigned flags, int priority) {
  require(flags == CU_STREAM_NON_BLOCKING, "the flags must be CU_STREAM_NON_BLOCKING");
  out(stream).set(publish(green_context_for(context)->streams.create(flags, priority)));
}

void cuStreamGetGreenCtx(CUstream stream, CUgreenCtx* green) {
  const auto context = stream_for(stream)->context;
  out(green).set(context->kind == core::Context::Kind::kGreen
                     ? reinterpret_cast<CUgreenCtx>(handle_of(*context))
                     : nullptr);
}

void cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green) {
  out(context).set(handle_of(stream_for(stream)->context->home()));
  if (green != nullptr) driver::cuStreamGetGreenCtx(stream, green);
}

}  // namespace transom::driver
