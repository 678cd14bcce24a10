#include "core/graph/executable_graph.h"

#include "core/base/backoff.h"
#include "core/graph/capture.h"
#include "core/graph/graph_memory.h"

namespace transom::core {

ExecutableGraph::ExecutableGraph(const Graph& graph, uint64_t flags)
    : flags(flags),
      plan_(graph),
      has_memory_nodes_(graph.has_memory_nodes()),
      has_conditional_nodes_(graph.has_conditional_nodes()) {}

// A launch reads the bodies of conditional nodes for as long as it runs.
std::unique_lock<std::mutex> ExecutableGraph::lock_for_change() {
  std::unique_lock lock(mutex_);
  if (has_conditional_nodes_ && last_launch_) wait_until([&] { return last_launch_->is_over(); });
  return lock;
}

void ExecutableGraph::check_memory_nodes() {
  std::set<const GraphMemory*> allocated;
  plan_.for_each_step([&](const Plan::Step& step) {
    if (const auto* allocate = std::get_if<AllocateTask>(&step.task)) {
      require(!allocate->memory->is_live() || (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0,
              "the memory that the graph's last launch allocated has not been freed");
      allocated.insert(allocate->memory.get());
    } else if (const auto* free = std::get_if<FreeTask>(&step.task)) {
      require(allocated.contains(free->memory.get()) || free->memory->is_live(),
              "the graph frees memory that is not allocated");
    }
  });
}

void ExecutableGraph::launch(Stream& stream) {
  refuse_if_capturing(stream, "launching a graph");
  const std::lock_guard lock(mutex_);
  if (has_memory_nodes_) check_memory_nodes();
  stream.context->streams.order(stream);
  if (last_launch_) stream.wait_for(last_launch_);
  prepare_for_kernels(stream);
  plan_.run(stream);
  last_launch_ = stream.mark();
}

// Launches copy their steps, but not the memory that those steps use.
void ExecutableGraph::keep_memory_for_last_launch() {
  if (has_memory_nodes_ && last_launch_) {
    const auto tasks = std::make_shared<std::vector<Task>>();
    plan_.for_each_step([&](const Plan::Step& step) { tasks->push_back(step.task); });
    keep_until(last_launch_, tasks);
  }
}

void ExecutableGraph::on_retire() {
  const std::lock_guard lock(mutex_);
  keep_memory_for_last_launch();
}

CUgraphExecUpdateResultInfo ExecutableGraph::update(const Graph& graph) {
  const auto lock = lock_for_change();
  const CUgraphExecUpdateResultInfo comparison = plan_.compare(graph);
  if (comparison.result == CU_GRAPH_EXEC_UPDATE_SUCCESS) {
    keep_memory_for_last_launch();
    plan_.update(graph);
  }
  return comparison;
}

Plan::Step& ExecutableGraph::step_for(CUgraphNode node) {
  Plan::Step* step = plan_.find_step(reinterpret_cast<uint64_t>(node));
  require(step != nullptr, "the node was not in the graph when that was instantiated");
  return *step;
}

void ExecutableGraph::replace_task(CUgraphNode node, Task task) {
  const auto lock = lock_for_change();
  Plan::Step& step = step_for(node);
  require(compare_tasks(step.task, task) == CU_GRAPH_EXEC_UPDATE_SUCCESS,
          "the node has another type or context");
  if (auto* kernel = std::get_if<KernelTask>(&task))
    kernel->launch.is_cooperative = std::get<KernelTask>(step.task).launch.is_cooperative;
  validate(task);
  step.set_task(std::move(task));
}

void ExecutableGraph::replace_child(CUgraphNode node, const Graph& graph) {
  const auto lock = lock_for_change();
  const Plan::Step& step = step_for(node);
  const auto child = std::holds_alternative<ChildTask>(step.task) ? step.children[0] : nullptr;
  require(child && child->compare(graph).result == CU_GRAPH_EXEC_UPDATE_SUCCESS,
          "the node is not a child graph of that shape");
  keep_memory_for_last_launch();
  child->update(graph);
}

Plan::Step& ExecutableGraph::switchable_step(CUgraphNode node) {
  Plan::Step& step = step_for(node);
  const CUgraphNodeType type = type_of(step.task);
  require(type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
              type == CU_GRAPH_NODE_TYPE_MEMSET,
          "only kernels, copies and fills can be disabled");
  return step;
}

bool ExecutableGraph::is_enabled(CUgraphNode node) {
  const std::lock_guard lock(mutex_);
  return switchable_step(node).is_enabled;
}

void ExecutableGraph::set_enabled(CUgraphNode node, bool is_enabled) {
  const auto lock = lock_for_change();
  switchable_step(node).set_enabled(is_enabled);
}

}  // namespace transom::core
