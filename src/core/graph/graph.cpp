#include "core/graph/graph.h"

#include <cstring>
#include <unordered_map>
#include <utility>

namespace transom::core {
namespace {

// Programmatic edges let a kernel start early. Waiting for the whole kernel satisfies them too.
void require_valid_edge(const Node& from, const Node& to, const CUgraphEdgeData& data) {
  const auto is_kernel = [](const Node& node) { return std::holds_alternative<KernelTask>(node.task); };
  require(data.to_port == 0 && data.type <= CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC &&
              (data.from_port == 0 || is_kernel(from)) &&
              (data.type == 0 || (is_kernel(from) && is_kernel(to))),
          "these nodes cannot have an edge of that kind");
}

void link(Node& from, Node& to, const CUgraphEdgeData& data) {
  from.dependents.push_back({&to, data});
  to.dependencies.push_back({&from, data});
}

void erase_edge(std::vector<Edge>& edges, const Node& other) {
  std::erase_if(edges, [&](const Edge& edge) { return edge.node == &other; });
}

}  // namespace

void Node::replace_task(Task replacement) {
  require(replacement.index() == task.index(), "the node is of another type");
  require(!std::holds_alternative<AllocateTask>(task) && !std::holds_alternative<FreeTask>(task),
          "a memory node cannot be changed");
  require(!std::holds_alternative<ConditionalTask>(task), "a conditional node cannot be changed");
  validate(replacement);
  if (auto* kernel = std::get_if<KernelTask>(&replacement)) {
    kernel->hints = std::get<KernelTask>(task).hints;
    kernel->launch.is_cooperative = std::get<KernelTask>(task).launch.is_cooperative;
  }
  on_retire();
  task = std::move(replacement);
}

void Node::on_retire() {
  for (const auto& inner : graphs_in(task)) retire(*inner);
}

Node& Graph::append(Task task) {
  publish(nodes_.emplace_back(std::make_shared<Node>(*this, std::move(task))));
  return *nodes_.back();
}

Node& Graph::add(Task task, std::span<const Edge> dependencies) {
  validate(task);
  Node& node = append(std::move(task));
  try {
    for (const Edge& edge : dependencies) connect(*edge.node, node, edge.data);
    if (const auto* allocate = std::get_if<AllocateTask>(&node.task))
      arena_.allocate(node, *allocate->memory);
    if (const auto* free = std::get_if<FreeTask>(&node.task)) arena_.free(node, free->memory);
  } catch (const ApiError&) {
    remove(node);
    throw;
  }
  return node;
}

void Graph::remove(Node& node) {
  for (const Edge& edge : node.dependencies) erase_edge(edge.node->dependents, node);
  for (const Edge& edge : node.dependents) erase_edge(edge.node->dependencies, node);
  retire(node);
  std::erase_if(nodes_, [&](const auto& kept) { return kept.get() == &node; });
}

void Graph::connect(Node& from, Node& to, const CUgraphEdgeData& data) {
  require(&from.graph == this && &to.graph == this, "a node belongs to another graph");
  require(&from != &to, "a node cannot depend on itself");
  require(std::ranges::count(to.dependencies, &from, &Edge::node) == 0, "the dependency exists already");
  require_valid_edge(from, to, data);
  link(from, to, data);
}

void Graph::disconnect(Node& from, Node& to, const CUgraphEdgeData& data) {
  const auto edge = std::ranges::find(to.dependencies, &from, &Edge::node);
  require(
      &to.graph == this && edge != to.dependencies.end() && std::memcmp(&edge->data, &data, sizeof data) == 0,
      "there is no such dependency");
  to.dependencies.erase(edge);
  erase_edge(from.dependents, to);
}

bool Graph::has_memory_nodes() const {
  return std::ranges::any_of(nodes_, [](const auto& node) {
    const auto* child = std::get_if<ChildTask>(&node->task);
    return std::holds_alternative<AllocateTask>(node->task) || std::holds_alternative<FreeTask>(node->task) ||
           (child != nullptr && child->graph->has_memory_nodes());
  });
}

bool Graph::has_conditional_nodes() const {
  return std::ranges::any_of(
      nodes_, [](const auto& node) { return std::holds_alternative<ConditionalTask>(node->task); });
}

std::shared_ptr<Graph> Graph::clone() const {
  require(!has_conditional_nodes(), "a graph with conditional nodes cannot be copied",
          CUDA_ERROR_NOT_SUPPORTED);
  require(!has_memory_nodes(), "a graph with memory nodes cannot be copied", CUDA_ERROR_NOT_SUPPORTED);
  auto copy = std::make_shared<Graph>();
  copy->user_objects_ = user_objects_;
  std::unordered_map<const Node*, Node*> copy_of;
  for (const auto& node : nodes_) {
    const auto* child = std::get_if<ChildTask>(&node->task);
    copy_of[node.get()] = &copy->append(child == nullptr ? node->task : child_from(*child->graph));
    copy_of[node.get()]->original_id = node->id();
  }
  for (const auto& node : nodes_) {
    for (const Edge& edge : node->dependencies) link(*copy_of[edge.node], *copy_of[node.get()], edge.data);
  }
  publish(copy);
  return copy;
}

void Graph::adopt(const std::shared_ptr<UserObject>& object, uint64_t count) {
  UserReferences& references = user_objects_[object.get()];
  if (!references.hold) {
    object->retain(1);
    references.hold = Resource(object.get(), [object](const void*) { object->release(1); });
  }
  object->release(count);
  references.count += count;
}

void Graph::release(UserObject& object, uint64_t count) {
  const auto found = user_objects_.find(&object);
  require(found != user_objects_.end() && count <= found->second.count,
          "the graph does not hold that many references");
  found->second.count -= count;
  if (found->second.count == 0) user_objects_.erase(found);
}

std::vector<Resource> Graph::user_objects() const {
  std::vector<Resource> holds;
  holds.reserve(user_objects_.size());
  for (const auto& [object, references] : user_objects_) holds.push_back(references.hold);
  return holds;
}

void Graph::on_retire() {
  for (const auto& node : std::exchange(nodes_, {})) retire(*node);
  for (const auto& condition : std::exchange(conditions, {})) retire(*condition);
  user_objects_.clear();
  arena_ = {};
}

ChildTask child_from(const Graph& graph) {
  ChildTask child{graph.clone()};
  child.graph->is_child = true;
  return child;
}

}  // namespace transom::core
