#include "driver/exported.h"

namespace transom::driver {

using core::Event;

void cuEventCreate(CUevent* event, unsigned flags) {
  out(event).set(publish(std::make_shared<Event>(core::healthy_context(), flags)));
}

void cuEventDestroy_v2(CUevent event) { core::take<Event>(event); }

void cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  require_flags(flags, CU_EVENT_RECORD_EXTERNAL);
  require(flags == 0, "an external record needs a capturing stream", CUDA_ERROR_ILLEGAL_STATE);
  core::record_event(*stream_for(stream), *core::find<Event>(event));
}

void cuEventRecord(CUevent event, CUstream stream) { driver::cuEventRecordWithFlags(event, stream, 0); }

void cuEventQuery(CUevent event) {
  if (!core::find<Event>(event)->is_complete()) fail(CUDA_ERROR_NOT_READY);
}

void cuEventSynchronize(CUevent event) { core::find<Event>(event)->synchronize(); }

void cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  out(milliseconds).set(core::find<Event>(end)->milliseconds_since(*core::find<Event>(start)));
}

void cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  require_flags(flags, CU_EVENT_WAIT_EXTERNAL);
  require(flags == 0, "an external wait needs a capturing stream", CUDA_ERROR_ILLEGAL_STATE);
  core::wait_for_event(*stream_for(stream), *core::find<Event>(event));
}

void cuCtxRecordEvent(CUcontext context, CUevent event) {
  core::record_event(*core::context_or_current(context), *core::find<Event>(event));
}

void cuCtxWaitEvent(CUcontext context, CUevent event) {
  core::wait_for_event(*core::context_or_current(context), *core::find<Event>(event));
}

}  // namespace transom::driver
