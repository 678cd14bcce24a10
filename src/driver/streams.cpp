#include "driver/exported.h"

namespace transom::driver {
namespace {

void enqueue_word(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address, uint64_t value,
                  unsigned flags) {
  CUstreamBatchMemOpParams operation{};
  operation.waitValue = {.operation = type, .address = address, .value64 = value, .flags = flags};
  driver::cuStreamBatchMemOp_v2(stream, 1, &operation, 0);
}

}  // namespace

void cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  require_flags(flags, CU_STREAM_NON_BLOCKING);
  out(stream).set(publish(core::checked_context()->streams.create(flags, priority)));
}

void cuStreamCreate(CUstream* stream, unsigned flags) {
  driver::cuStreamCreateWithPriority(stream, flags, core::kLeastPriority);
}

void cuStreamDestroy_v2(CUstream stream) { core::take<core::Stream>(stream); }

void cuStreamGetPriority(CUstream stream, int* priority) { out(priority).set(stream_for(stream)->priority); }

void cuStreamGetFlags(CUstream stream, unsigned* flags) { out(flags).set(stream_for(stream)->flags); }

void cuStreamGetId(CUstream stream, unsigned long long* id) { out(id).set(stream_for(stream)->id()); }

void cuStreamGetDevice(CUstream stream, CUdevice* device) {
  out(device).set(stream_for(stream)->context->device.ordinal);
}

void cuStreamGetCtx(CUstream stream, CUcontext* context) {
  out(context).set(handle_of(*stream_for(stream)->context));
}

void cuStreamGetAttribute(CUstream stream, CUstreamAttrID id, CUstreamAttrValue* value) {
  write_attribute(value, stream_for(stream)->attribute(id));
}

void cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue* value) {
  stream_for(stream)->set_attribute(id, read_attribute(value));
}

void cuStreamCopyAttributes(CUstream to, CUstream from) {
  const auto target = stream_for(to);
  const auto source = stream_for(from);
  require(target->context == source->context, "the streams belong to different contexts");
  for (const CUlaunchAttributeID id : core::kStreamAttributes)
    target->set_attribute(id, source->attribute(id));
}

void cuStreamQuery(CUstream stream) {
  if (!core::is_complete(*stream_for(stream))) fail(CUDA_ERROR_NOT_READY);
}

void cuStreamSynchronize(CUstream stream) { core::synchronize(*stream_for(stream)); }

void cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data, unsigned flags) {
  require(callback != nullptr, "the callback is null");
  require_flags(flags, 0);
  core::enqueue_callback(*stream_for(stream),
                         [=](int error) { callback(stream, static_cast<CUresult>(error), data); });
}

void cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  core::enqueue(*stream_for(stream), core::HostFunction{function, data});
}

void cuStreamBatchMemOp_v2(CUstream stream, unsigned count, CUstreamBatchMemOpParams* operations,
                           unsigned flags) {
  require_flags(flags, 0);
  require(count < 256, "a batch has fewer than 256 operations");
  const auto batch = array_of(operations, count);
  core::enqueue(*stream_for(stream), core::MemoryOperations{{batch.begin(), batch.end()}});
}

void cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  enqueue_word(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

void cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  enqueue_word(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}

void cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  enqueue_word(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

void cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  enqueue_word(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}

}  // namespace transom::driver
