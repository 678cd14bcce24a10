#include "core/graph/capture.h"

#include "driver/graph/conversions.h"

namespace transom::driver {

void cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  core::begin_capture(*stream_for(stream), mode, nullptr, {});
}

void cuStreamBeginCapture(CUstream stream) {
  driver::cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

void cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode* after,
                                 const CUgraphEdgeData* edges, size_t count, CUstreamCaptureMode mode) {
  core::begin_capture(*stream_for(stream), mode, graph_for(graph), edges_from(after, edges, count));
}

void cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  set_if_wanted(graph, nullptr);
  set_if_wanted(graph, handle_of(*core::end_capture(*stream_for(stream))));
}

void cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  *mode = core::exchange_capture_mode(deref(mode));
}

void cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                               const CUgraphNode** nodes, const CUgraphEdgeData** edges, size_t* count) {
  const core::CaptureInfo info = core::capture_info(*stream_for(stream));
  out(status).set(info.status);
  for (const CUgraphEdgeData& edge : info.edges) require_lossless(edge, nodes == nullptr || edges != nullptr);
  set_if_wanted(id, info.id);
  set_if_wanted(graph, info.graph);
  set_if_wanted(nodes, info.nodes.data());
  set_if_wanted(edges, info.edges.data());
  set_if_wanted(count, info.nodes.size());
}

void cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                               const CUgraphNode** nodes, size_t* count) {
  driver::cuStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, nullptr, count);
}

void cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id) {
  driver::cuStreamGetCaptureInfo_v2(stream, status, id, nullptr, nullptr, nullptr);
}

void cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  driver::cuStreamGetCaptureInfo(stream, status, nullptr);
}

void cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode* nodes, const CUgraphEdgeData* edges,
                                          size_t count, unsigned flags) {
  require_flags(flags, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  core::update_capture_dependencies(*stream_for(stream), edges_from(nodes, edges, count), flags != 0);
}

void cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* nodes, size_t count, unsigned flags) {
  driver::cuStreamUpdateCaptureDependencies_v2(stream, nodes, nullptr, count, flags);
}

}  // namespace transom::driver
