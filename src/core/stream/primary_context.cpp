#include "core/stream/primary_context.h"

#include <deque>

#include "core/device/device_list.h"
#include "support/lifetime.h"

namespace transom::core {

PrimaryContext::PrimaryContext(Device& device)
    : context_(std::make_shared<Context>(device, Context::Kind::kPrimary)) {
  publish(context_);
}

std::shared_ptr<Context> PrimaryContext::get() {
  const std::lock_guard lock(mutex_);
  return context_;
}

std::shared_ptr<Context> PrimaryContext::retain() {
  const std::lock_guard lock(mutex_);
  if (!context_->is_active()) context_->activate();
  ++references_;
  return context_;
}

void PrimaryContext::release() {
  const std::lock_guard lock(mutex_);
  require(references_ > 0, "the primary context has not been retained", CUDA_ERROR_INVALID_CONTEXT);
  if (--references_ == 0) reset();
}

void PrimaryContext::reset() {
  const std::lock_guard lock(mutex_);
  const auto ended = context_;
  ended->destroy();
  context_ = std::make_shared<Context>(ended->device, Context::Kind::kPrimary, ended->id());
  publish(context_);
}

void make_primary_contexts() {
  for (const auto& device : devices()) immortal<std::deque<PrimaryContext>>().emplace_back(*device);
}

PrimaryContext& primary_context_of(const Device& device) {
  return immortal<std::deque<PrimaryContext>>()[device.ordinal];
}

}  // namespace transom::core
