// How far a hardware queue has come. Most packets have no signal, so the host knows this only at checkpoints:
// packets that wait for all before them, release to the whole system, and then change a signal.
#pragma once
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "hsa/signal.h"

namespace transom::core {

class Progress {
 public:
  // Each returns the signal for a checkpoint's packet to decrement. One thread at a time may add them.
  const hsa::Signal& add_checkpoint(uint64_t sequence);
  const hsa::Signal& add_checkpoint(uint64_t sequence, std::shared_ptr<const hsa::Signal> from_one);

  uint64_t last_checkpoint() const { return last_checkpoint_; }
  uint64_t completed();
  bool has_completed(uint64_t sequence) { return completed_ >= sequence || completed() >= sequence; }

 private:
  struct Checkpoint {
    uint64_t sequence;
    std::shared_ptr<const hsa::Signal> signal;
    hsa_signal_value_t passed_at;
  };

  const hsa::Signal& add(Checkpoint checkpoint);

  hsa_signal_value_t count_ = INT64_MAX;
  const std::shared_ptr<const hsa::Signal> countdown_ = std::make_shared<hsa::Signal>(count_);
  std::atomic<uint64_t> last_checkpoint_ = 0;
  std::atomic<uint64_t> completed_ = 0;
  std::mutex mutex_;
  std::deque<Checkpoint> ahead_;
};

}  // namespace transom::core
