#include "core/work.h"

#include "core/current_context.h"
#include "support/settings.h"

namespace transom::core {
namespace {

void order(Stream& stream) { stream.context->streams.order(stream); }

template <class Work>
void enqueue_work(Stream& stream, const Work& work) {
  validate(work);
  order(stream);
  run(stream, work);
}

}  // namespace

std::shared_ptr<Stream> find_stream(CUstream handle, bool null_is_per_thread) {
  if (handle == nullptr) handle = null_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle == CU_STREAM_LEGACY) return healthy_context()->streams.legacy();
  if (handle == CU_STREAM_PER_THREAD) return healthy_context()->streams.per_thread();
  auto stream = find<Stream>(handle);
  stream->context->check();
  return stream;
}

void validate(const HostFunction& call) { require(call.function != nullptr, "the host function is null"); }

void run(Stream& stream, const HostFunction& call) {
  stream.call_on_host([call](int error) {
    if (error == 0) call.function(call.data);
  });
}

void enqueue(Stream& stream, const KernelLaunch& launch) {
  static const bool is_blocking = setting("CUDA_LAUNCH_BLOCKING") == "1";
  require(launch.function->context == stream.context,
          "the function and the stream belong to different contexts", CUDA_ERROR_INVALID_HANDLE);
  enqueue_work(stream, launch);
  if (is_blocking) stream.synchronize();
}

void enqueue(Stream& stream, const Copy& copy) { enqueue_work(stream, copy); }

void enqueue(Stream& stream, const Fill& fill) { enqueue_work(stream, fill); }

void enqueue(Stream& stream, const MemoryOperations& batch) { enqueue_work(stream, batch); }

void enqueue(Stream& stream, const HostFunction& call) { enqueue_work(stream, call); }

void enqueue_callback(Stream& stream, std::function<void(int error)> callback) {
  order(stream);
  stream.call_on_host(std::move(callback));
}

void record_event(Stream& stream, Event& event) {
  require(event.context == stream.context, "the event and the stream belong to different contexts",
          CUDA_ERROR_INVALID_HANDLE);
  order(stream);
  event.set_marker(stream.mark_with_signal());
}

void wait_for_event(Stream& stream, const Event& event) {
  order(stream);
  if (auto marker = event.marker()) stream.wait_for(std::move(marker));
}

void record_event(Context& context, Event& event) {
  const auto streams = context.streams.all();
  const auto join = context.streams.create(CU_STREAM_NON_BLOCKING, kLeastPriority);
  join->is_retired = true;
  for (const auto& stream : streams) join->wait_for(stream->mark());
  record_event(*join, event);
}

void wait_for_event(Context& context, const Event& event) {
  if (auto marker = event.marker()) context.streams.hold_all_until(marker);
}

bool is_complete(Stream& stream) {
  if (stream.context->streams.is_legacy(stream)) order(stream);
  const bool is_idle = stream.is_idle();
  stream.context->check();
  return is_idle;
}

void synchronize(Stream& stream) {
  if (stream.context->streams.is_legacy(stream)) order(stream);
  stream.synchronize();
}

void synchronize(Context& context) { context.synchronize(); }

}  // namespace transom::core
