// Graphs, their nodes and their edges.
#include "driver/graph/conversions.h"
#include "support/files.h"

namespace transom::driver {
namespace {

// With no array, only counts. Otherwise fills the array, pads it with nulls, and says how many were written.
template <class T>
void list(const std::vector<T>& items, T* array, size_t* count) {
  if (array == nullptr) return out(count).set(items.size());
  const size_t written = std::min(deref(count), items.size());
  std::fill(std::copy_n(items.begin(), written, array), array + *count, T{});
  *count = written;
}

void list_edges(const std::vector<core::Edge>& edges, CUgraphNode* nodes, CUgraphEdgeData* data,
                size_t* count) {
  require(nodes != nullptr || data == nullptr, "edge data is asked for without its nodes");
  std::vector<CUgraphNode> handles;
  std::vector<CUgraphEdgeData> all_data;
  for (const core::Edge& edge : edges) {
    require_lossless(edge.data, nodes == nullptr || data != nullptr);
    handles.push_back(handle_of(*edge.node));
    all_data.push_back(edge.data);
  }
  size_t capacity = deref(count);
  list(all_data, data, &capacity);
  list(handles, nodes, count);
}

void list_nodes(CUgraph graph, CUgraphNode* nodes, size_t* count, bool only_roots) {
  std::vector<CUgraphNode> handles;
  for (const auto& node : graph_for(graph)->nodes()) {
    if (!only_roots || node->dependencies.empty()) handles.push_back(handle_of(*node));
  }
  list(handles, nodes, count);
}

void change_edges(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to, const CUgraphEdgeData* data,
                  size_t count,
                  void (core::Graph::*change)(core::Node&, core::Node&, const CUgraphEdgeData&)) {
  const auto graph = graph_for(handle);
  const auto targets = edges_from(to, data, count);
  for (size_t index = 0; const core::Edge& source : edges_from(from, data, count)) {
    (*graph.*change)(*source.node, *targets[index++].node, source.data);
  }
}

}  // namespace

void cuGraphCreate(CUgraph* graph, unsigned flags) {
  require_flags(flags, 0);
  out(graph).set(publish(std::make_shared<core::Graph>()));
}

void cuGraphDestroy(CUgraph graph) {
  require(!graph_for(graph)->is_child, "a child graph ends with its node");
  core::take<core::Graph>(graph, kInvalidValue);
}

void cuGraphClone(CUgraph* clone, CUgraph graph) { out(clone).set(handle_of(*graph_for(graph)->clone())); }

void cuGraphNodeFindInClone(CUgraphNode* node, CUgraphNode original, CUgraph clone) {
  const auto& nodes = graph_for(clone)->nodes();
  const auto found = std::ranges::find(nodes, node_for(original)->id(), &core::Node::original_id);
  require(found != nodes.end(), "the graph has no clone of that node");
  out(node).set(handle_of(**found));
}

void cuGraphDestroyNode(CUgraphNode handle) {
  const auto node = node_for(handle);
  require(!node->graph.has_memory_nodes(), "a graph with memory nodes cannot lose nodes");
  node->graph.remove(*node);
}

void cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  list_nodes(graph, nodes, count, false);
}

void cuGraphGetRootNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  list_nodes(graph, nodes, count, true);
}

void cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                        size_t* count) {
  require((from == nullptr) == (to == nullptr), "only one end of the edges is asked for");
  std::vector<core::Edge> sources;
  std::vector<CUgraphNode> targets;
  for (const auto& node : graph_for(graph)->nodes()) {
    sources.insert(sources.end(), node->dependencies.begin(), node->dependencies.end());
    targets.resize(sources.size(), handle_of(*node));
  }
  size_t capacity = deref(count);
  list_edges(sources, from, data, count);
  list(targets, to, &capacity);
}

void cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  driver::cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

void cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                                   size_t* count) {
  list_edges(node_for(node)->dependencies, nodes, data, count);
}

void cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  list_edges(node_for(node)->dependencies, nodes, nullptr, count);
}

void cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode* nodes, CUgraphEdgeData* data,
                                     size_t* count) {
  list_edges(node_for(node)->dependents, nodes, data, count);
}

void cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  list_edges(node_for(node)->dependents, nodes, nullptr, count);
}

void cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                               const CUgraphEdgeData* data, size_t count) {
  change_edges(graph, from, to, data, count, &core::Graph::connect);
}

void cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  driver::cuGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

void cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                  const CUgraphEdgeData* data, size_t count) {
  require(!graph_for(graph)->has_memory_nodes(), "a graph with memory nodes cannot lose edges");
  change_edges(graph, from, to, data, count, &core::Graph::disconnect);
}

void cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  driver::cuGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

// The flags ask for more or less detail; we always write the same.
void cuGraphDebugDotPrint(CUgraph graph, const char* path, unsigned /*flags*/) {
  try {
    write_file(&deref(path), core::to_dot(*graph_for(graph)));
  } catch (const std::system_error& error) {
    fail(CUDA_ERROR_OPERATING_SYSTEM, error.what());
  }
}

void cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext context,
                                    unsigned launch_value, unsigned flags) {
  require_flags(flags, CU_GRAPH_COND_ASSIGN_DEFAULT);
  const auto result = out(handle);
  core::context_or_current(context);
  result.set(publish(graph_for(graph)->conditions.emplace_back(
      std::make_shared<core::Condition>(hsa::Memory::on_host(hsa::system().hosts.front(), sizeof(uint32_t)),
                                        flags != 0 ? std::optional(launch_value) : std::nullopt))));
}

}  // namespace transom::driver
