#include "core/graph/capture.h"

#include <thread>
#include <unordered_set>
#include <utility>

#include "support/lifetime.h"
#include "support/text.h"

namespace transom::core {

struct Capture {
  uint64_t id = Object().id();
  std::shared_ptr<Graph> graph;
  bool owns_graph = false;
  const Stream* origin = nullptr;
  CUstreamCaptureMode mode{};
  std::thread::id thread = std::this_thread::get_id();
  bool is_invalidated = false;
  bool has_ended = false;

  [[noreturn]] void invalidate(int code, const std::string& cause) {
    is_invalidated = true;
    fail(code, cause);
  }

  void require_valid() const {
    if (is_invalidated) fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  }
};

// Nodes are held by handle, because the application may destroy them meanwhile.
struct Frontier {
  std::vector<CUgraphNode> nodes;
  std::vector<CUgraphEdgeData> edges;

  void add(CUgraphNode node, const CUgraphEdgeData& edge = {}) {
    if (std::ranges::count(nodes, node) != 0) return;
    nodes.push_back(node);
    edges.push_back(edge);
  }
};

// A place in a capture: where a stream is, or where an event was recorded.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  Frontier frontier;
};

namespace {

struct Captures {
  std::mutex mutex;
  std::map<std::shared_ptr<Stream>, CapturePoint> by_stream;
};

std::atomic<bool> has_captures = false;
constinit thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

Captures& captures() { return immortal<Captures>(); }

void require_mode(CUstreamCaptureMode mode) {
  require(mode >= CU_STREAM_CAPTURE_MODE_GLOBAL && mode <= CU_STREAM_CAPTURE_MODE_RELAXED,
          "there is no such capture mode");
}

// A capture that the legacy stream would have to wait for.
Capture* capture_blocking(const Stream& stream) {
  if (!stream.context->streams.is_legacy(stream)) return nullptr;
  for (const auto& [other, point] : captures().by_stream) {
    if (other->context == stream.context && other->is_blocking()) return point.capture.get();
  }
  return nullptr;
}

CapturePoint* point_of(Stream& stream) {
  const auto found = captures().by_stream.find(stream.shared_from_this());
  return found == captures().by_stream.end() ? nullptr : &found->second;
}

CapturePoint* point_for_work(Stream& stream) {
  if (Capture* blocking = capture_blocking(stream)) {
    blocking->invalidate(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                         "the legacy stream cannot be used while a blocking stream is being captured");
  }
  CapturePoint* point = point_of(stream);
  if (point != nullptr) point->capture->require_valid();
  return point;
}

// Everything that other streams captured must lead to where the first stream ends.
bool is_joined(const CapturePoint& end) {
  std::unordered_set<CUgraphNode> reached(end.frontier.nodes.begin(), end.frontier.nodes.end());
  for (std::vector pending = end.frontier.nodes; !pending.empty();) {
    const auto node = try_find<Node>(pending.back());
    pending.pop_back();
    if (!node) continue;
    for (const Edge& edge : node->dependencies) {
      if (reached.insert(handle_of(*edge.node)).second) pending.push_back(handle_of(*edge.node));
    }
  }
  return std::ranges::all_of(captures().by_stream, [&](const auto& entry) {
    return entry.second.capture != end.capture ||
           std::ranges::all_of(entry.second.frontier.nodes,
                               [&](CUgraphNode node) { return reached.contains(node); });
  });
}

std::shared_ptr<Graph> finish(const std::shared_ptr<Capture>& capture) {
  std::erase_if(captures().by_stream, [&](const auto& entry) { return entry.second.capture == capture; });
  has_captures = !captures().by_stream.empty();
  capture->has_ended = true;
  if (capture->is_invalidated && capture->owns_graph) retire(*capture->graph);
  return std::exchange(capture->graph, nullptr);
}

}  // namespace

bool is_any_stream_capturing() { return has_captures; }

void begin_capture(Stream& stream, CUstreamCaptureMode mode, std::shared_ptr<Graph> graph,
                   std::span<const Edge> dependencies) {
  require_mode(mode);
  require(!stream.context->streams.is_legacy(stream), "the legacy stream cannot be captured",
          CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  const std::lock_guard lock(captures().mutex);
  require(point_of(stream) == nullptr, "the stream is being captured already", CUDA_ERROR_ILLEGAL_STATE);
  CapturePoint point{std::make_shared<Capture>()};
  for (const Edge& edge : dependencies) {
    require(&edge.node->graph == graph.get(), "a node belongs to another graph");
    point.frontier.add(handle_of(*edge.node), edge.data);
  }
  point.capture->owns_graph = graph == nullptr;
  point.capture->graph = graph ? std::move(graph) : std::make_shared<Graph>();
  point.capture->origin = &stream;
  point.capture->mode = mode;
  publish(point.capture->graph);
  captures().by_stream[stream.shared_from_this()] = point;
  has_captures = true;
}

std::shared_ptr<Graph> end_capture(Stream& stream) {
  const std::lock_guard lock(captures().mutex);
  const CapturePoint* end = point_of(stream);
  require(end != nullptr, "the stream is not being captured", CUDA_ERROR_ILLEGAL_STATE);
  const auto capture = end->capture;
  if (capture->origin != &stream)
    capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began in another stream");
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != std::this_thread::get_id()) {
    capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began in another thread");
  }
  const bool is_unjoined = !capture->is_invalidated && !is_joined(*end);
  capture->is_invalidated |= is_unjoined;
  auto graph = finish(capture);
  require(!is_unjoined, "another stream of the capture has not been joined back",
          CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  capture->require_valid();
  return graph;
}

void abandon_capture(Stream& stream) {
  if (!has_captures) return;
  const std::lock_guard lock(captures().mutex);
  const CapturePoint* point = point_of(stream);
  if (point == nullptr || point->capture->origin != &stream) return;
  const auto capture = point->capture;
  capture->is_invalidated = true;
  finish(capture);
}

CUstreamCaptureMode exchange_capture_mode(CUstreamCaptureMode mode) {
  require_mode(mode);
  return std::exchange(thread_mode, mode);
}

CaptureInfo capture_info(Stream& stream) {
  if (!has_captures) return {};
  const std::lock_guard lock(captures().mutex);
  if (capture_blocking(stream) != nullptr) fail(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  const CapturePoint* point = point_of(stream);
  if (point == nullptr) return {};
  if (point->capture->is_invalidated) return {CU_STREAM_CAPTURE_STATUS_INVALIDATED};
  return {CU_STREAM_CAPTURE_STATUS_ACTIVE, point->capture->id, handle_of(*point->capture->graph),
          point->frontier.nodes, point->frontier.edges};
}

void update_capture_dependencies(Stream& stream, std::span<const Edge> dependencies, bool replaces) {
  const std::lock_guard lock(captures().mutex);
  CapturePoint* point = point_of(stream);
  require(point != nullptr, "the stream is not being captured", CUDA_ERROR_ILLEGAL_STATE);
  Frontier updated = replaces ? Frontier{} : point->frontier;
  for (const Edge& edge : dependencies) {
    require(&edge.node->graph == point->capture->graph.get(), "a node belongs to another graph");
    updated.add(handle_of(*edge.node), edge.data);
  }
  point->frontier = updated;
}

bool capture_task(Stream& stream, const std::function<Task()>& make) {
  if (!has_captures) return false;
  const std::lock_guard lock(captures().mutex);
  CapturePoint* point = point_for_work(stream);
  if (point == nullptr) return false;
  std::vector<Edge> dependencies;
  for (size_t index = 0; index < point->frontier.nodes.size(); ++index) {
    if (const auto node = try_find<Node>(point->frontier.nodes[index]))
      dependencies.push_back({node.get(), point->frontier.edges[index]});
  }
  const Node& node = point->capture->graph->add(make(), dependencies);
  point->frontier = {};
  point->frontier.add(handle_of(node));
  return true;
}

bool capture_record(Stream& stream, Event& event) {
  if (!has_captures) return false;
  const std::lock_guard lock(captures().mutex);
  const CapturePoint* point = point_for_work(stream);
  if (point != nullptr) event.set_capture_point(std::make_shared<CapturePoint>(*point));
  return point != nullptr;
}

bool capture_wait(Stream& stream, const Event& event) {
  const auto recorded = event.capture_point();
  if (!has_captures && !recorded) return false;
  const std::lock_guard lock(captures().mutex);
  CapturePoint* point = point_for_work(stream);
  if (!recorded) {
    if (point != nullptr && event.marker()) {
      point->capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                                 "the event was recorded outside the capture");
    }
    return point != nullptr;
  }
  require(!recorded->capture->has_ended, "the event was recorded in a capture that has ended");
  recorded->capture->require_valid();
  if (stream.context->streams.is_legacy(stream)) {
    recorded->capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                                  "the legacy stream cannot join a capture");
  }
  if (point == nullptr) {
    captures().by_stream[stream.shared_from_this()] = *recorded;
  } else if (point->capture != recorded->capture) {
    recorded->capture->is_invalidated = true;
    point->capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_MERGE, "the event belongs to another capture");
  } else {
    for (size_t index = 0; index < recorded->frontier.nodes.size(); ++index) {
      point->frontier.add(recorded->frontier.nodes[index], recorded->frontier.edges[index]);
    }
  }
  return true;
}

void refuse_if_capturing(Stream& stream, const char* action) {
  if (!has_captures) return;
  const std::lock_guard lock(captures().mutex);
  if (const CapturePoint* point = point_for_work(stream)) {
    point->capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                               text("{} is not allowed while the stream is being captured", action));
  }
}

void refuse_if_capturing(const Context& context, const char* action) {
  if (!has_captures) return;
  const std::lock_guard lock(captures().mutex);
  for (const auto& [stream, point] : captures().by_stream) {
    if (stream->context.get() != &context) continue;
    point.capture->invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                              text("{} is not allowed while a stream is being captured", action));
  }
}

void refuse_if_captured(const Event& event) {
  const auto recorded = event.capture_point();
  if (!recorded) return;
  const std::lock_guard lock(captures().mutex);
  require(!recorded->capture->has_ended, "the event was recorded in a capture that has ended");
  recorded->capture->invalidate(CUDA_ERROR_CAPTURED_EVENT,
                                "the event was recorded in a capture, so it marks no real work");
}

void refuse_if_unsafe_for_capture() {
  if (!has_captures || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  const std::lock_guard lock(captures().mutex);
  for (const auto& [stream, point] : captures().by_stream) {
    Capture& capture = *point.capture;
    const bool is_refused =
        capture.thread == std::this_thread::get_id()
            ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
            : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (is_refused && stream->context->is_active()) {
      capture.invalidate(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                         "the call is not allowed during a capture, unless the capture mode is relaxed");
    }
  }
}

}  // namespace transom::core
