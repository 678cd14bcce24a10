// The one door through which an application's work enters a stream.
#pragma once
#include "core/copy/copy.h"
#include "core/copy/memory_operations.h"
#include "core/launch/launch.h"
#include "core/memory/pool.h"
#include "core/stream/event.h"

namespace transom::core {

// Understands the handles of the default streams, and throws the context's sticky error.
std::shared_ptr<Stream> find_stream(CUstream handle, bool null_is_per_thread);

struct HostFunction {
  CUhostFn function;
  void* data;
};

// What CUDA does at each launch, of a kernel or a graph.
void prepare_for_kernels(Stream& stream);

void validate(const HostFunction& call);
void run(Stream& stream, const HostFunction& call);

void enqueue(Stream& stream, const KernelLaunch& launch);
void enqueue(Stream& stream, const Copy& copy);
void enqueue(Stream& stream, const Fill& fill);
void enqueue(Stream& stream, const MemoryOperations& batch);
void enqueue(Stream& stream, const HostFunction& call);
// Unlike a host function, a callback also runs after an error, and is told of it.
void enqueue_callback(Stream& stream, std::function<void(int error)> callback);

uint64_t enqueue_allocation(Stream& stream, MemoryPool& pool, size_t size);
void enqueue_prefetch(Stream& stream, const AllocationPointer& allocation, uint64_t address, size_t size,
                      const Device* to);
void enqueue_free(Stream& stream, uint64_t address);

// During a capture, an external event becomes a node; any other only orders the captured streams.
void record_event(Stream& stream, const std::shared_ptr<Event>& event, bool is_external);
void wait_for_event(Stream& stream, const std::shared_ptr<Event>& event, bool is_external);
// The same for all of a context's streams at once.
void record_event(Context& context, const std::shared_ptr<Event>& event);
void wait_for_event(Context& context, const Event& event);

// For the legacy stream, these take in the blocking streams too.
bool is_complete(Stream& stream);
bool is_complete(const Event& event);
void synchronize(Stream& stream);
void synchronize(const Event& event);
void synchronize(Context& context);

}  // namespace transom::core
