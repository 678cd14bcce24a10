#pragma once
#include "core/graph/plan.h"

namespace transom::core {

class ExecutableGraph : public Object {
 public:
  using Handle = CUgraphExec;
  static constexpr const char* kNoun = "executable graph";

  ExecutableGraph(const Graph& graph, uint64_t flags);

  // Launches of one executable never overlap.
  void launch(Stream& stream);

  // Changes take effect from the next launch.
  CUgraphExecUpdateResultInfo update(const Graph& graph);
  void replace_task(CUgraphNode node, Task task);
  void replace_child(CUgraphNode node, const Graph& graph);
  bool is_enabled(CUgraphNode node);
  void set_enabled(CUgraphNode node, bool is_enabled);

  void on_retire() override;

  const uint64_t flags;

 private:
  Plan::Step& step_for(CUgraphNode node);
  Plan::Step& switchable_step(CUgraphNode node);
  std::unique_lock<std::mutex> lock_for_change();
  void check_memory_nodes();
  void keep_memory_for_last_launch();

  std::mutex mutex_;
  Plan plan_;
  bool has_memory_nodes_;
  bool has_conditional_nodes_;
  MarkerPointer last_launch_;
};

}  // namespace transom::core
