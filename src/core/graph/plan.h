#pragma once
#include "core/graph/graph.h"
#include "core/launch/fused_launch.h"

namespace transom::core {

// A snapshot of a graph, laid out on lanes: a chain of nodes is a run of steps in one stream, and only
// branches need other streams and waits between them. Kernels that fork and join together need none: they
// run in layers, with no barrier inside each.
class Plan {
 public:
  struct Step {
    uint64_t node_id;
    Task task;
    std::vector<size_t> dependencies;
    std::vector<std::shared_ptr<Plan>> children;
    bool is_enabled = true;
    size_t lane = 0;
    bool is_awaited = false;  // By another lane.
    bool awaits = false;      // Another lane.
    std::optional<PrebuiltLaunch> prebuilt;
    // Shared by the steps that run as one, and emptied when any of them changes. The first dispatches it.
    std::shared_ptr<std::optional<FusedLaunch>> fused;
    bool leads_fusion = false;

    void set_task(Task replacement);
    void set_enabled(bool wanted);
  };

  explicit Plan(const Graph& graph);

  void run(Stream& stream);

  // Looks in child graphs too. Null if the node was not in the graph.
  Step* find_step(uint64_t node_id);
  // Visits the steps in an order in which they can run, child graphs included.
  void for_each_step(const std::function<void(const Step&)>& visit) const;

  // Whether a graph has this plan's shape, so that its tasks can take the place of these.
  CUgraphExecUpdateResultInfo compare(const Graph& graph) const;
  void update(const Graph& graph);

 private:
  struct Lane {
    std::shared_ptr<Context> context;  // Null while none of its steps needs a particular one.
    size_t last_step = 0;
  };

  void sort_steps();
  size_t choose_lane(const Step& step);
  void find_layers();
  void fuse_steps();
  size_t fuse_from(std::span<const size_t> following);
  bool can_run_in_layers(const Stream& stream) const;
  void run_in_layers(Stream& stream);
  void run_in_lanes(Stream& stream);

  std::vector<Step> steps_;  // In the graph's order of creation.
  std::vector<size_t> order_;
  std::unordered_map<uint64_t, size_t> step_of_node_;
  std::vector<Lane> lanes_;
  std::vector<std::vector<size_t>> layers_;
  std::vector<Resource> user_objects_;
  std::vector<std::shared_ptr<Condition>> conditions_;
  uint64_t runs_ = 0;
};

// Why one task cannot take another's place in an executable graph, or success.
CUgraphExecUpdateResult compare_tasks(const Task& present, const Task& replacement);

}  // namespace transom::core
