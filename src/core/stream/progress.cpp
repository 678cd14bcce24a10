#include "core/stream/progress.h"

namespace transom::core {

const hsa::Signal& Progress::add(Checkpoint checkpoint) {
  last_checkpoint_ = checkpoint.sequence;
  const std::lock_guard lock(mutex_);
  return *ahead_.emplace_back(std::move(checkpoint)).signal;
}

const hsa::Signal& Progress::add_checkpoint(uint64_t sequence) {
  return add({sequence, countdown_, --count_});
}

const hsa::Signal& Progress::add_checkpoint(uint64_t sequence, std::shared_ptr<const hsa::Signal> from_one) {
  return add({sequence, std::move(from_one), 0});
}

uint64_t Progress::completed() {
  if (completed_ == last_checkpoint_) return completed_;
  const std::lock_guard lock(mutex_);
  for (; !ahead_.empty() && ahead_.front().signal->load() <= ahead_.front().passed_at; ahead_.pop_front())
    completed_ = ahead_.front().sequence;
  return completed_;
}

}  // namespace transom::core
