#pragma once
#include "core/base/handles.h"
#include "core/stream/engine_work.h"
#include "core/stream/marker.h"

namespace transom::core {

inline constexpr int kLeastPriority = 0;
inline constexpr int kGreatestPriority = -1;
inline constexpr std::array kStreamAttributes{
    CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY,
    CU_LAUNCH_ATTRIBUTE_PRIORITY, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP,
    CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN};

// Runs steps in order. A step that is ready goes straight into a hardware queue. One that waits for the
// host stays here with everything after it, so that it never holds up the queue's other streams.
// These are the bare steps: work.h adds CUDA's ordering between streams.
class Stream : public ContextObject, public std::enable_shared_from_this<Stream> {
 public:
  using Handle = CUstream;
  static constexpr const char* kNoun = "stream";

  Stream(std::shared_ptr<Context> context, unsigned flags, int priority);

  void dispatch(const Dispatch& one) { dispatch({&one, 1}); }
  // A cooperative dispatch must come alone.
  void dispatch(std::span<const Dispatch> dispatches);
  // The engines run in order, and serve every stream. So the work waits on the host for the stream's kernels.
  void offload(EngineWork work);
  void wait_for(MarkerPointer marker);
  // Runs on one of our threads, and is told the context's error.
  void call_on_host(std::function<void(int error)> function);
  // Polls the condition once everything before has finished.
  void wait_on_host(std::function<bool()> condition);

  MarkerPointer mark();
  // Costs a packet, but has a time, and other queues can wait for exactly this point.
  MarkerPointer mark_with_signal();
  bool is_idle();
  void synchronize();

  // Submits the held steps that have become ready. Returns whether some remain.
  bool advance();

  // Memory for this stream's kernels, one after another. It is made anew only if it is too small.
  enum class Scratch { kSharedSpill, kGridWorkspace, kChildLaunches, kCopiedInput };
  std::shared_ptr<const hsa::Memory> scratch(Scratch use, size_t bytes,
                                             const std::function<hsa::Memory(size_t)>& make);

  // Hints, which we only keep.
  CUlaunchAttributeValue attribute(CUlaunchAttributeID id);
  void set_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue& value);

  bool is_blocking() const { return (flags & CU_STREAM_NON_BLOCKING) == 0; }
  void on_retire() override;

  const unsigned flags;
  std::atomic<int> priority;
  std::atomic<bool> is_retired = false;

  // For ordering with the legacy stream: how many steps this stream has been given, and how many of one
  // stream's steps the other has waited for.
  std::atomic<uint64_t> steps = 0;
  std::atomic<uint64_t> steps_seen_by_legacy = 0;
  std::atomic<uint64_t> legacy_steps_seen = 0;

 private:
  // Returns false if it has to be tried again later. Runs under the lock.
  using Step = std::function<bool()>;

  void submit(Step step);
  void hold(Step step);
  void watch();
  MarkerPointer place(std::shared_ptr<const hsa::Signal> signal);
  bool choose_queue(bool is_cooperative = false);
  void count_step();
  bool dispatch_now(std::span<const Dispatch> dispatches);
  Position follow(const Position& position, std::shared_ptr<const hsa::Signal> signal);

  const std::shared_ptr<StickyError> sticky_error_;
  std::mutex mutex_;
  Position position_;
  Position last_left_;  // It goes back there if no other stream has been there since.
  std::optional<std::chrono::steady_clock::time_point> queueless_since_;
  std::deque<Step> held_;
  uint64_t released_steps_ = 0;
  bool is_watched_ = false;
  bool ends_in_wait_ = false;
  std::array<std::shared_ptr<const hsa::Memory>, 4> scratch_;
  std::vector<CUlaunchAttribute> attributes_;
};

// Holds a resource until the GPU has passed the marker.
void keep_until(const MarkerPointer& marker, Resource resource);

}  // namespace transom::core
