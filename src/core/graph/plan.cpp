#include "core/graph/plan.h"

#include <bit>
#include <queue>
#include <set>

#include "core/launch/kernel_times.h"
#include "core/launch/transfer_kernel.h"
#include "core/stream/nested_work.h"
#include "support/settings.h"

namespace transom::core {

namespace {

void run_conditional(Stream& stream, const ConditionalTask& task,
                     const std::vector<std::shared_ptr<Plan>>& bodies) {
  run_nested(stream, [condition = task.condition, type = task.type, bodies](Stream& inner) {
    if (type == CU_GRAPH_COND_TYPE_WHILE) {
      for (; condition->value() != 0; wait_for_inner(inner)) bodies[0]->run(inner);
      return;
    }
    const uint32_t value = condition->value();
    const size_t chosen = type == CU_GRAPH_COND_TYPE_IF ? size_t{value == 0} : value;
    if (chosen < bodies.size()) bodies[chosen]->run(inner);
  });
}

// Gathers the prebuilt launches that follow one another in a stream, which then share its locks and doorbell.
class Batch {
 public:
  void add(Stream& stream, Dispatch&& dispatch) {
    if (&stream != stream_ || size_ == dispatches_.size()) submit();
    stream_ = &stream;
    dispatches_[size_++] = std::move(dispatch);
  }

  void submit() {
    if (size_ != 0) stream_->dispatch(std::span(dispatches_).first(std::exchange(size_, 0)));
  }

 private:
  Stream* stream_ = nullptr;
  std::array<Dispatch, 32> dispatches_;  // Few enough that the GPU starts within microseconds.
  size_t size_ = 0;
};

}  // namespace

void Plan::Step::set_task(Task replacement) {
  const auto* kernel = std::get_if<KernelTask>(&replacement);
  prebuilt = kernel != nullptr ? PrebuiltLaunch::build(kernel->launch) : std::nullopt;
  task = std::move(replacement);
  if (fused) fused->reset();
}

void Plan::Step::set_enabled(bool wanted) {
  if (std::exchange(is_enabled, wanted) != wanted && fused) fused->reset();
}

Plan::Plan(const Graph& graph) : user_objects_(graph.user_objects()), conditions_(graph.conditions) {
  for (const auto& node : graph.nodes()) {
    step_of_node_[node->id()] = steps_.size();
    Step& step = steps_.emplace_back(node->id());
    step.set_task(node->task);
    for (const auto& inner : graphs_in(node->task)) step.children.push_back(std::make_shared<Plan>(*inner));
  }
  for (size_t index = 0; index < steps_.size(); ++index) {
    for (const Edge& edge : graph.nodes()[index]->dependencies)
      steps_[index].dependencies.push_back(step_of_node_.at(edge.node->id()));
  }
  sort_steps();
  for (const size_t index : order_) {
    Step& step = steps_[index];
    step.lane = choose_lane(step);
    Lane& lane = lanes_[step.lane];
    lane.last_step = index;
    if (!lane.context) lane.context = context_of(step.task);
    for (const size_t dependency : step.dependencies) {
      if (steps_[dependency].lane != step.lane) steps_[dependency].is_awaited = step.awaits = true;
    }
  }
  if (lanes_.size() > 1) find_layers();
}

// Only if a barrier between layers orders nothing that the edges do not.
void Plan::find_layers() {
  std::vector<size_t> depths(steps_.size());
  for (const size_t index : order_) {
    for (const size_t dependency : steps_[index].dependencies)
      depths[index] = std::max(depths[index], depths[dependency] + 1);
    layers_.resize(std::max(layers_.size(), depths[index] + 1));
    layers_[depths[index]].push_back(index);
  }
  for (size_t index = 0; index < steps_.size(); ++index) {
    if (depths[index] == 0) continue;
    std::set<size_t> just_before;
    for (const size_t dependency : steps_[index].dependencies) {
      if (depths[dependency] + 1 == depths[index]) just_before.insert(dependency);
    }
    if (just_before.size() != layers_[depths[index] - 1].size()) return layers_.clear();
  }
}

// Among the steps that are ready, the one created first goes first, as it did in the captured streams.
void Plan::sort_steps() {
  std::vector<size_t> waiting(steps_.size());
  std::vector<std::vector<size_t>> dependents(steps_.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t index = 0; index < steps_.size(); ++index) {
    waiting[index] = steps_[index].dependencies.size();
    for (const size_t dependency : steps_[index].dependencies) dependents[dependency].push_back(index);
    if (waiting[index] == 0) ready.push(index);
  }
  while (!ready.empty()) {
    order_.push_back(ready.top());
    ready.pop();
    for (const size_t dependent : dependents[order_.back()]) {
      if (--waiting[dependent] == 0) ready.push(dependent);
    }
  }
  require(order_.size() == steps_.size(), "the graph has a cycle");
}

size_t Plan::choose_lane(const Step& step) {
  constexpr size_t kMaxLanes = 16;
  const auto context = context_of(step.task);
  const auto suits = [&](size_t lane) {
    return !context || !lanes_[lane].context || lanes_[lane].context == context;
  };
  for (const size_t dependency : step.dependencies) {
    const size_t lane = steps_[dependency].lane;
    if (lanes_[lane].last_step == dependency && suits(lane)) return lane;
  }
  std::optional<size_t> longest_idle;
  for (size_t lane = 0; lane < lanes_.size() && lanes_.size() >= kMaxLanes; ++lane) {
    if (suits(lane) && (!longest_idle || lanes_[lane].last_step < lanes_[*longest_idle].last_step))
      longest_idle = lane;
  }
  if (longest_idle) return *longest_idle;
  lanes_.emplace_back();
  return lanes_.size() - 1;
}

void Plan::fuse_steps() {
  for (Step& step : steps_) step.fused.reset();
  for (size_t next = 0; next < order_.size();) next += fuse_from(std::span(order_).subspan(next));
}

// Returns how many steps it has dealt with.
size_t Plan::fuse_from(std::span<const size_t> following) {
  FusedLaunch launch;
  for (const size_t index : following) {
    const Step& step = steps_[index];
    const bool follows_on = launch.size() == 0 || (step.lane == steps_[following[0]].lane && !step.awaits);
    if (!follows_on || !step.is_enabled || !step.prebuilt ||
        !launch.add(std::get<KernelTask>(step.task).launch, *step.prebuilt) || step.is_awaited)
      break;
  }
  const size_t count = launch.size();
  if (count < 2 || !launch.prepare()) return std::max<size_t>(count, 1);
  const auto shared = std::make_shared<std::optional<FusedLaunch>>(std::move(launch));
  for (const size_t index : following.first(count)) {
    steps_[index].fused = shared;
    steps_[index].leads_fusion = index == following[0];
  }
  return count;
}

void Plan::run(Stream& stream) {
  // Ever more rarely, since fewer kernels can have become hot or been compiled meanwhile.
  constexpr uint64_t kLongestPause = 1024;
  ++runs_;
  if (runs_ > 1 && (std::has_single_bit(runs_) || runs_ % kLongestPause == 0) && layers_.empty() &&
      !is_timing_kernels() && !is_switched_on("TRANSOM_MEMCHECK"))
    fuse_steps();
  for (const auto& condition : conditions_) {
    if (const auto value = condition->launch_value)
      dispatch_fill(stream, {condition->id()}, *value * 0x100000001, {sizeof *value}, condition);
  }
  can_run_in_layers(stream) ? run_in_layers(stream) : run_in_lanes(stream);
  if (!user_objects_.empty())
    keep_until(stream.mark(), std::make_shared<std::vector<Resource>>(user_objects_));
}

bool Plan::can_run_in_layers(const Stream& stream) const {
  return !layers_.empty() && std::ranges::all_of(steps_, [&](const Step& step) {
    return std::holds_alternative<EmptyTask>(step.task) ||
           (step.prebuilt && std::get<KernelTask>(step.task).launch.function->context == stream.context);
  });
}

void Plan::run_in_layers(Stream& stream) {
  Batch batch;
  for (const auto& layer : layers_) {
    bool has_begun = false;
    for (const size_t index : layer) {
      Step& step = steps_[index];
      if (!step.is_enabled || !step.prebuilt) continue;
      Dispatch dispatch = step.prebuilt->next_dispatch(stream, std::get<KernelTask>(step.task).launch);
      dispatch.may_overlap = std::exchange(has_begun, true);
      batch.add(stream, std::move(dispatch));
    }
  }
  batch.submit();
}

void Plan::run_in_lanes(Stream& stream) {
  std::vector<std::shared_ptr<Stream>> streams;
  MarkerPointer start;
  for (const Lane& lane : lanes_) {
    const auto& context =
        lane.context && lane.context.get() != &stream.context->home() ? lane.context : stream.context;
    if (streams.empty() && context == stream.context) {
      streams.push_back(stream.shared_from_this());
      continue;
    }
    context->check();
    if (!start) start = stream.mark_with_signal();
    streams.push_back(context->streams.create_internal(stream.priority));
    streams.back()->wait_for(start);
  }
  std::vector<MarkerPointer> finished(start ? steps_.size() : 0);
  const bool may_fuse = !is_timing_kernels();
  Batch batch;
  for (const size_t index : order_) {
    Step& step = steps_[index];
    Stream& lane = *streams[step.lane];
    if (step.awaits || !step.prebuilt) {
      batch.submit();
      for (const size_t dependency : step.dependencies) {
        if (steps_[dependency].lane != step.lane) lane.wait_for(finished[dependency]);
      }
    }
    if (const auto* conditional = std::get_if<ConditionalTask>(&step.task)) {
      run_conditional(lane, *conditional, step.children);
    } else if (!step.children.empty()) {
      step.children[0]->run(lane);
    } else if (may_fuse && step.fused && *step.fused) {
      if (step.leads_fusion) batch.add(lane, (*step.fused)->dispatch(lane));
    } else if (step.is_enabled && step.prebuilt) {
      batch.add(lane, step.prebuilt->next_dispatch(lane, std::get<KernelTask>(step.task).launch));
    } else if (step.is_enabled) {
      core::run(lane, step.task);
    }
    if (step.is_awaited) {
      batch.submit();
      finished[index] = lane.mark_with_signal();
    }
  }
  batch.submit();
  for (const auto& lane : streams) {
    if (lane.get() != &stream) stream.wait_for(lane->mark());
  }
}

Plan::Step* Plan::find_step(uint64_t node_id) {
  if (const auto found = step_of_node_.find(node_id); found != step_of_node_.end())
    return &steps_[found->second];
  for (const Step& step : steps_) {
    for (const auto& child : step.children) {
      if (Step* inner = child->find_step(node_id)) return inner;
    }
  }
  return nullptr;
}

void Plan::for_each_step(const std::function<void(const Step&)>& visit) const {
  for (const size_t index : order_) {
    visit(steps_[index]);
    for (const auto& child : steps_[index].children) child->for_each_step(visit);
  }
}

CUgraphExecUpdateResult compare_tasks(const Task& present, const Task& replacement) {
  if (present.index() != replacement.index()) return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
  if (context_of(present) == context_of(replacement)) return CU_GRAPH_EXEC_UPDATE_SUCCESS;
  return std::holds_alternative<KernelTask>(present) ? CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE
                                                     : CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
}

// Nodes are paired by their order of creation, and edges by their order at each node.
CUgraphExecUpdateResultInfo Plan::compare(const Graph& graph) const {
  const auto& nodes = graph.nodes();
  if (nodes.size() != steps_.size()) return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
  for (size_t index = 0; index < nodes.size(); ++index) {
    const Node& node = *nodes[index];
    const Step& step = steps_[index];
    if (node.dependencies.size() != step.dependencies.size())
      return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, handle_of(node)};
    for (size_t edge = 0; edge < step.dependencies.size(); ++edge) {
      const Node& from = *node.dependencies[edge].node;
      if (&from != nodes[step.dependencies[edge]].get())
        return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, handle_of(node), handle_of(from)};
    }
    if (const auto result = compare_tasks(step.task, node.task)) return {result, handle_of(node)};
    const auto graphs = graphs_in(node.task);
    if (graphs.size() != step.children.size())
      return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, handle_of(node)};
    for (size_t child = 0; child < graphs.size(); ++child) {
      const auto inner = step.children[child]->compare(*graphs[child]);
      if (inner.result != CU_GRAPH_EXEC_UPDATE_SUCCESS) return inner;
    }
  }
  return {CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

void Plan::update(const Graph& graph) {
  user_objects_ = graph.user_objects();
  conditions_ = graph.conditions;
  for (size_t index = 0; Step& step : steps_) {
    step.set_task(graph.nodes()[index++]->task);
    for (size_t child = 0; const auto& inner : graphs_in(step.task)) step.children[child++]->update(*inner);
  }
}

}  // namespace transom::core
