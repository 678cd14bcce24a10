#pragma once
#include "core/stream/stream.h"

namespace transom::core {

// A context's streams, and the order that the legacy default stream imposes on them.
class StreamSet {
 public:
  void open(const std::shared_ptr<Context>& context);
  void close();

  std::shared_ptr<Stream> create(unsigned flags, int priority);
  // A non-blocking stream with no handle, which ends when its holder has let go and its work is done.
  std::shared_ptr<Stream> create_internal(int priority);
  std::shared_ptr<Stream> legacy();
  std::shared_ptr<Stream> per_thread();
  bool is_legacy(const Stream& stream) const { return &stream == legacy_identity_; }

  // Makes the legacy stream wait for the blocking streams, or a blocking stream for the legacy one.
  void order(Stream& stream);
  // Call it once a stream has counted a step.
  void note_step(const Stream& stream);

  // Holds back all further work, also that of streams which do not exist yet.
  void hold_all_until(const MarkerPointer& marker);

  // Includes destroyed streams that still have work.
  std::vector<std::shared_ptr<Stream>> all();

 private:
  std::mutex mutex_;
  std::shared_ptr<Stream> legacy_;
  // These two never change once the set is open, so launches read them without the lock.
  std::weak_ptr<Stream> weak_legacy_;
  const Stream* legacy_identity_ = nullptr;
  // Whether the blocking streams have steps that the legacy stream has yet to wait for.
  enum class Legacy { kUpToDate, kBehind, kCatchingUp };
  std::atomic<Legacy> legacy_state_ = Legacy::kUpToDate;
  std::vector<std::shared_ptr<Stream>> others_;
  std::vector<MarkerPointer> holds_;
  size_t size_at_next_sweep_ = 0;
};

}  // namespace transom::core
