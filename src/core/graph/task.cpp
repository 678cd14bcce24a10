#include "core/graph/task.h"

#include "core/graph/graph_memory.h"

namespace transom::core {

KernelTask::KernelTask(const KernelLaunch& launch)
    : launch(launch), parameters(std::make_shared<Parameters>()) {
  parameters->bytes.assign(launch.parameters.begin(), launch.parameters.end());
  for (const jit::Parameter& parameter : launch.function->kernel->interface.parameters) {
    parameters->pointers.push_back(parameters->bytes.data() + parameter.offset);
  }
  this->launch.parameters = parameters->bytes;
}

CUgraphNodeType type_of(const Task& task) {
  constexpr std::array<CUgraphNodeType, std::variant_size_v<Task>> kTypes{
      CU_GRAPH_NODE_TYPE_EMPTY,      CU_GRAPH_NODE_TYPE_KERNEL,       CU_GRAPH_NODE_TYPE_MEMCPY,
      CU_GRAPH_NODE_TYPE_MEMSET,     CU_GRAPH_NODE_TYPE_HOST,         CU_GRAPH_NODE_TYPE_GRAPH,
      CU_GRAPH_NODE_TYPE_WAIT_EVENT, CU_GRAPH_NODE_TYPE_EVENT_RECORD, CU_GRAPH_NODE_TYPE_MEM_ALLOC,
      CU_GRAPH_NODE_TYPE_MEM_FREE,   CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, CU_GRAPH_NODE_TYPE_CONDITIONAL};
  return kTypes[task.index()];
}

std::shared_ptr<Context> context_of(const Task& task) {
  return std::visit(Overloaded{[](const KernelTask& kernel) { return kernel.launch.function->context; },
                               [](const RecordTask& record) { return record.event->context; },
                               []<class Work>(const InContext<Work>& placed) { return placed.context; },
                               [](const auto&) { return std::shared_ptr<Context>(); }},
                    task);
}

void validate(const Task& task) {
  std::visit(Overloaded{[](const KernelTask& kernel) { validate(kernel.launch); },
                        [](const HostFunction& call) { validate(call); },
                        []<class Work>(const InContext<Work>& placed) { validate(placed.work); },
                        [](const auto&) {}},
             task);
}

std::span<const std::shared_ptr<Graph>> graphs_in(const Task& task) {
  if (const auto* child = std::get_if<ChildTask>(&task)) return {&child->graph, 1};
  if (const auto* conditional = std::get_if<ConditionalTask>(&task)) return conditional->bodies;
  return {};
}

void run(Stream& stream, const Task& task) {
  std::visit(Overloaded{[&](const KernelTask& kernel) { run(stream, kernel.launch); },
                        [&](const HostFunction& call) { run(stream, call); },
                        [&]<class Work>(const InContext<Work>& placed) { run(stream, placed.work); },
                        [&](const WaitTask& wait) { wait.event->hold(stream); },
                        [&](const RecordTask& record) { record.event->record(stream); },
                        [](const AllocateTask& allocate) { allocate.memory->set_live(true); },
                        [](const FreeTask& free) { free.memory->set_live(false); }, [](const auto&) {}},
             task);
}

}  // namespace transom::core
