// Stream capture: work that is sent to a capturing stream becomes nodes of a graph.
#pragma once
#include "core/graph/graph.h"

namespace transom::core {

// False is certain and cheap, so that ordinary work pays nothing for capture.
bool is_any_stream_capturing();

// With no graph given, the capture makes its own.
void begin_capture(Stream& stream, CUstreamCaptureMode mode, std::shared_ptr<Graph> graph,
                   std::span<const Edge> dependencies);
std::shared_ptr<Graph> end_capture(Stream& stream);
// For a stream that is being destroyed.
void abandon_capture(Stream& stream);
CUstreamCaptureMode exchange_capture_mode(CUstreamCaptureMode mode);

struct CaptureInfo {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  uint64_t id = 0;
  CUgraph graph = nullptr;
  // What the next node will depend on. They last until the stream is next used.
  std::span<const CUgraphNode> nodes;
  std::span<const CUgraphEdgeData> edges;
};
CaptureInfo capture_info(Stream& stream);
void update_capture_dependencies(Stream& stream, std::span<const Edge> dependencies, bool replaces);

// Each returns true if it has dealt with the call, and false if the stream is to do the work.
bool capture_task(Stream& stream, const std::function<Task()>& make);
bool capture_record(Stream& stream, Event& event);
bool capture_wait(Stream& stream, const Event& event);

// These fail, and invalidate the capture, where CUDA forbids the call during one.
void refuse_if_capturing(Stream& stream, const char* action);
void refuse_if_capturing(const Context& context, const char* action);
void refuse_if_captured(const Event& event);
// For calls that act at once, such as allocating: whether they are refused depends on the capture modes.
void refuse_if_unsafe_for_capture();

}  // namespace transom::core
