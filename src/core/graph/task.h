// What a node of a graph does.
#pragma once
#include <variant>

#include "core/graph/condition.h"
#include "core/graph/work.h"

namespace transom::core {

class Graph;
class GraphMemory;

struct EmptyTask {};

struct KernelTask {
  // Copies the parameters, so that the launch can be made at any time.
  explicit KernelTask(const KernelLaunch& launch);

  struct Parameters {
    std::vector<std::byte> bytes;
    std::vector<void*> pointers;  // To each parameter, for applications that ask for them back.
  };
  KernelLaunch launch;
  std::shared_ptr<Parameters> parameters;
  std::map<CUlaunchAttributeID, CUlaunchAttributeValue> hints;
};

template <class Work>
struct InContext {
  Work work;
  std::shared_ptr<Context> context;
};
using CopyTask = InContext<Copy>;
using FillTask = InContext<Fill>;
using MemoryOperationsTask = InContext<MemoryOperations>;

struct ChildTask {
  std::shared_ptr<Graph> graph;
};

struct ConditionalTask {
  std::shared_ptr<Condition> condition;
  CUgraphConditionalNodeType type;
  std::vector<std::shared_ptr<Graph>> bodies;
  std::shared_ptr<std::vector<CUgraph>> body_handles;  // The application keeps a pointer to these.
};

struct WaitTask {
  std::shared_ptr<Event> event;
};

struct RecordTask {
  std::shared_ptr<Event> event;
};

struct AllocateTask {
  std::shared_ptr<GraphMemory> memory;
};

struct FreeTask {
  std::shared_ptr<GraphMemory> memory;
};

using Task = std::variant<EmptyTask, KernelTask, CopyTask, FillTask, HostFunction, ChildTask, WaitTask,
                          RecordTask, AllocateTask, FreeTask, MemoryOperationsTask, ConditionalTask>;

CUgraphNodeType type_of(const Task& task);
// Null if any context's stream can run it.
std::shared_ptr<Context> context_of(const Task& task);
void validate(const Task& task);
// The graphs that belong to a child or conditional node.
std::span<const std::shared_ptr<Graph>> graphs_in(const Task& task);
// Everything but those nodes, which their executable runs.
void run(Stream& stream, const Task& task);

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace transom::core
