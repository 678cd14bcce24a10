#include "core/graph/work.h"

#include "core/graph/capture.h"
#include "core/graph/graph_memory.h"
#include "core/memory/migration.h"
#include "core/stream/current_context.h"
#include "support/settings.h"

namespace transom::core {
namespace {

void order(Stream& stream) { stream.context->streams.order(stream); }

// Returns false if the work was captured instead.
template <class Work, class MakeTask>
bool enqueue_work(Stream& stream, const Work& work, const MakeTask& make_task) {
  validate(work);
  if (is_any_stream_capturing() && capture_task(stream, make_task)) return false;
  order(stream);
  if constexpr (std::is_same_v<Work, KernelLaunch>) prepare_for_kernels(stream);
  run(stream, work);
  return true;
}

void require_captured(bool is_captured) {
  require(is_captured, "the external flag is only for a stream that is being captured",
          CUDA_ERROR_ILLEGAL_STATE);
}

}  // namespace

std::shared_ptr<Stream> find_stream(CUstream handle, bool null_is_per_thread) {
  if (handle == nullptr) handle = null_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle == CU_STREAM_LEGACY) return checked_context()->streams.legacy();
  if (handle == CU_STREAM_PER_THREAD) return checked_context()->streams.per_thread();
  auto stream = find<Stream>(handle);
  stream->context->check();
  return stream;
}

void prepare_for_kernels(Stream& stream) {
  stream.context->services.print_messages();
  fetch_preferred_pages(stream);
}

void validate(const HostFunction& call) { require(call.function != nullptr, "the host function is null"); }

void run(Stream& stream, const HostFunction& call) {
  stream.call_on_host([call](int error) {
    if (error == 0) call.function(call.data);
  });
}

void enqueue(Stream& stream, const KernelLaunch& launch) {
  static const bool is_blocking = environment("CUDA_LAUNCH_BLOCKING") == "1";
  require(launch.function->context.get() == &stream.context->home(),
          "the function and the stream belong to different contexts", CUDA_ERROR_INVALID_HANDLE);
  if (enqueue_work(stream, launch, [&] { return KernelTask(launch); }) && is_blocking) stream.synchronize();
}

void enqueue(Stream& stream, const Copy& copy) {
  enqueue_work(stream, copy,
               [&] { return CopyTask{{copy.box, Copy::Pageable::kInStreamOrder}, stream.context}; });
}

void enqueue(Stream& stream, const Fill& fill) {
  enqueue_work(stream, fill, [&] { return FillTask{fill, stream.context}; });
}

void enqueue(Stream& stream, const MemoryOperations& batch) {
  enqueue_work(stream, batch, [&] { return MemoryOperationsTask{batch, stream.context}; });
}

void enqueue(Stream& stream, const HostFunction& call) {
  enqueue_work(stream, call, [&] { return call; });
}

void enqueue_callback(Stream& stream, std::function<void(int error)> callback) {
  refuse_if_capturing(stream, "adding a callback");
  order(stream);
  stream.call_on_host(std::move(callback));
}

uint64_t enqueue_allocation(Stream& stream, MemoryPool& pool, size_t size) {
  if (size == 0) return 0;
  std::shared_ptr<GraphMemory> captured;
  const auto make_task = [&] {
    CUmemPoolProps properties = pool.properties;
    properties.handleTypes = CU_MEM_HANDLE_TYPE_NONE;
    return AllocateTask{captured =
                            std::make_shared<GraphMemory>(properties, std::span<CUmemAccessDesc>(), size)};
  };
  if (capture_task(stream, make_task)) return captured->address();
  order(stream);
  return pool.allocate(stream, size)->address;
}

void enqueue_free(Stream& stream, uint64_t address) {
  if (address == 0 || capture_task(stream, [&] { return FreeTask{GraphMemory::at(address)}; })) return;
  order(stream);
  is_graph_memory(address) ? GraphMemory::at(address)->free(&stream) : free_in_stream(stream, address);
}

// A graph keeps no prefetch: it changes no result.
void enqueue_prefetch(Stream& stream, const AllocationPointer& allocation, uint64_t address, size_t size,
                      const Device* to) {
  if (is_any_stream_capturing() && capture_info(stream).status != CU_STREAM_CAPTURE_STATUS_NONE) return;
  order(stream);
  prefetch(stream, allocation, address, size, to);
}

void record_event(Stream& stream, const std::shared_ptr<Event>& event, bool is_external) {
  require(event->context.get() == &stream.context->home(),
          "the event and the stream belong to different contexts", CUDA_ERROR_INVALID_HANDLE);
  if (is_external) return require_captured(capture_task(stream, [&] { return RecordTask{event}; }));
  if (capture_record(stream, *event)) return;
  order(stream);
  event->record(stream);
}

void wait_for_event(Stream& stream, const std::shared_ptr<Event>& event, bool is_external) {
  if (is_external) return require_captured(capture_task(stream, [&] { return WaitTask{event}; }));
  if (capture_wait(stream, *event)) return;
  order(stream);
  event->hold(stream);
}

void record_event(Context& context, const std::shared_ptr<Event>& event) {
  refuse_if_capturing(context, "recording a context's work");
  const auto streams = context.streams.all();
  const auto join = context.streams.create_internal(kLeastPriority);
  for (const auto& stream : streams) join->wait_for(stream->mark());
  record_event(*join, event, false);
}

void wait_for_event(Context& context, const Event& event) {
  refuse_if_capturing(context, "making a context wait");
  refuse_if_captured(event);
  const auto gate = context.streams.create_internal(kLeastPriority);
  event.hold(*gate);
  context.streams.hold_all_until(gate->mark());
}

bool is_complete(Stream& stream) {
  refuse_if_capturing(stream, "a query");
  if (stream.context->streams.is_legacy(stream)) order(stream);
  const bool is_idle = stream.is_idle();
  stream.context->check();
  return is_idle;
}

bool is_complete(const Event& event) {
  refuse_if_captured(event);
  return event.is_complete();
}

void synchronize(Stream& stream) {
  refuse_if_capturing(stream, "synchronising");
  if (stream.context->streams.is_legacy(stream)) order(stream);
  stream.synchronize();
  trim_pools();
  stream.context->throw_deferred_error();
}

void synchronize(const Event& event) {
  refuse_if_captured(event);
  event.synchronize();
  trim_pools();
  event.context->throw_deferred_error();
}

void synchronize(Context& context) {
  refuse_if_capturing(context, "synchronising");
  context.synchronize();
  trim_pools();
  context.throw_deferred_error();
}

}  // namespace transom::core
