// A device's primary context. It keeps its handle for good, and is usable from a retain until a reset or the
// last release.
#pragma once
#include "core/stream/context.h"

namespace transom::core {

class PrimaryContext {
 public:
  explicit PrimaryContext(Device& device);

  std::shared_ptr<Context> get();
  std::shared_ptr<Context> retain();
  void release();
  void reset();

 private:
  // Recursive, because ending a context calls the static runtime, which calls back.
  std::recursive_mutex mutex_;
  std::shared_ptr<Context> context_;
  unsigned references_ = 0;
};

// Once, after the devices have been found.
void make_primary_contexts();
PrimaryContext& primary_context_of(const Device& device);

}  // namespace transom::core
