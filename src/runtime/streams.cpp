#include "runtime/exported.h"

namespace transom::runtime {

void cudaStreamCreate(cudaStream_t* stream) { cu::StreamCreate(stream, CU_STREAM_DEFAULT); }

void cudaEventCreate(cudaEvent_t* event) { cu::EventCreate(event, CU_EVENT_DEFAULT); }

}  // namespace transom::runtime
