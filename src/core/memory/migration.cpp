#include "core/memory/migration.h"

#include "core/device/device_list.h"
#include "hsa/svm.h"
#include "support/lifetime.h"

namespace transom::core {
namespace {

struct Preference {
  std::weak_ptr<Allocation> allocation;
  uint64_t address;
  size_t size;
  const Device* device;
};

struct Preferences {
  std::mutex mutex;
  std::vector<Preference> unfetched;
};

constinit std::atomic<bool> has_unfetched = false;

std::vector<Preference> take_preferences_for(const Device& device) {
  auto& [mutex, unfetched] = immortal<Preferences>();
  const std::lock_guard lock(mutex);
  std::vector<Preference> taken;
  std::erase_if(unfetched, [&](const Preference& preference) {
    if (preference.device == &device) taken.push_back(preference);
    return preference.device == &device || preference.allocation.expired();
  });
  has_unfetched = !unfetched.empty();
  return taken;
}

}  // namespace

const Device* device_of_location(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? &device_at(location.id) : nullptr;
}

const Device* resident_device(const Allocation& allocation, uint64_t address, size_t size) {
  if (!allocation.is_svm() || !allocation.has_hints()) return nullptr;
  return device_of_location(allocation.hints().common(address, size).prefetched);
}

void prefetch(Stream& stream, const AllocationPointer& allocation, uint64_t address, size_t size,
              const Device* to) {
  if (!allocation->is_svm()) return;
  allocation->chunk->is_reusable = false;
  if (to != nullptr) share_with(*allocation, *to);
  const hsa_agent_t agent = to != nullptr ? to->gpu.agent : stream.context->device.gpu.host->agent;
  stream.offload({.start =
                      [=](const hsa::Signal* after, const hsa::Signal& done) {
                        hsa::start_prefetch(address, size, agent, after, done);
                        return true;
                      },
                  .resource = allocation->chunk});
}

void pass_on_advice(const AllocationPointer& allocation, uint64_t address, size_t size, CUmem_advise advice,
                    const CUmemLocation& location) {
  if (!allocation->is_svm()) return;
  allocation->chunk->is_reusable = false;
  if (advice == CU_MEM_ADVISE_SET_READ_MOSTLY || advice == CU_MEM_ADVISE_UNSET_READ_MOSTLY) {
    hsa::set_svm_read_mostly(address, size, advice == CU_MEM_ADVISE_SET_READ_MOSTLY);
  } else if (advice == CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION) {
    hsa::prefer_svm_location(address, size, {});
  } else if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION) {
    const Device* device = device_of_location(location);
    hsa::prefer_svm_location(address, size,
                             device != nullptr ? device->gpu.agent : allocation->device->gpu.host->agent);
    if (device == nullptr) return;
    auto& [mutex, unfetched] = immortal<Preferences>();
    const std::lock_guard lock(mutex);
    unfetched.push_back({allocation, address, size, device});
    has_unfetched = true;
  }
}

void fetch_preferred_pages(Stream& stream) {
  if (!has_unfetched.load(std::memory_order_relaxed)) return;
  for (const auto& [weak, address, size, device] : take_preferences_for(stream.context->device)) {
    const auto allocation = weak.lock();
    if (allocation && device_of_location(allocation->hints().common(address, size).preferred) == device)
      prefetch(stream, allocation, address, size, device);
  }
}

}  // namespace transom::core
