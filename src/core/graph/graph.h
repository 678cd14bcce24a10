// Graphs as the application builds them. As in CUDA, one thread at a time may use a graph.
#pragma once
#include "core/graph/graph_arena.h"
#include "core/graph/task.h"
#include "core/graph/user_object.h"

namespace transom::core {

class Node;

struct Edge {
  Node* node;  // The other end.
  CUgraphEdgeData data{};
};

class Node : public Object {
 public:
  using Handle = CUgraphNode;
  static constexpr const char* kNoun = "graph node";

  Node(Graph& graph, Task task) : graph(graph), task(std::move(task)) {}

  // The new task must be of the same kind.
  void replace_task(Task replacement);
  void on_retire() override;

  Graph& graph;
  Task task;
  std::vector<Edge> dependencies;
  std::vector<Edge> dependents;
  uint64_t original_id = 0;  // Of the node that it is a clone of.
};

class Graph : public Object {
 public:
  using Handle = CUgraph;
  static constexpr const char* kNoun = "graph";

  Node& add(Task task, std::span<const Edge> dependencies);
  void remove(Node& node);
  void connect(Node& from, Node& to, const CUgraphEdgeData& data);
  void disconnect(Node& from, Node& to, const CUgraphEdgeData& data);

  // Its handles, and those of its nodes, are valid at once.
  std::shared_ptr<Graph> clone() const;
  const std::vector<std::shared_ptr<Node>>& nodes() const { return nodes_; }
  bool has_memory_nodes() const;
  bool has_conditional_nodes() const;

  // Takes over references that the caller holds.
  void adopt(const std::shared_ptr<UserObject>& object, uint64_t count);
  void release(UserObject& object, uint64_t count);
  // Keeps the user objects alive, whatever becomes of the graph.
  std::vector<Resource> user_objects() const;

  void on_retire() override;

  bool is_child = false;
  std::vector<std::shared_ptr<Condition>> conditions;

 private:
  struct UserReferences {
    uint64_t count = 0;
    Resource hold;  // One real reference, which clones and executables share.
  };

  Node& append(Task task);

  std::vector<std::shared_ptr<Node>> nodes_;  // In order of creation.
  GraphArena arena_;
  std::map<const UserObject*, UserReferences> user_objects_;
};

// A child node's own copy of a graph.
ChildTask child_from(const Graph& graph);

// Graphviz text.
std::string to_dot(const Graph& graph);

}  // namespace transom::core
