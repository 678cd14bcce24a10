#include "driver/exported.h"

namespace transom::driver {

using core::Event;

void cuEventCreate(CUevent* event, unsigned flags) {
  out(event).set(publish(std::make_shared<Event>(core::checked_context(), flags)));
}

void cuEventDestroy_v2(CUevent event) { core::take<Event>(event); }

void cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  require_flags(flags, CU_EVENT_RECORD_EXTERNAL);
  core::record_event(*stream_for(stream), core::find<Event>(event), flags != 0);
}

void cuEventRecord(CUevent event, CUstream stream) { driver::cuEventRecordWithFlags(event, stream, 0); }

void cuEventQuery(CUevent event) {
  if (!core::is_complete(*core::find<Event>(event))) fail(CUDA_ERROR_NOT_READY);
}

void cuEventSynchronize(CUevent event) { core::synchronize(*core::find<Event>(event)); }

void cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  out(milliseconds).set(core::find<Event>(end)->milliseconds_since(*core::find<Event>(start)));
}

void cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  require_flags(flags, CU_EVENT_WAIT_EXTERNAL);
  core::wait_for_event(*stream_for(stream), core::find<Event>(event), flags != 0);
}

void cuCtxRecordEvent(CUcontext context, CUevent event) {
  core::record_event(*core::context_or_current(context), core::find<Event>(event));
}

void cuCtxWaitEvent(CUcontext context, CUevent event) {
  core::wait_for_event(*core::context_or_current(context), *core::find<Event>(event));
}

}  // namespace transom::driver
