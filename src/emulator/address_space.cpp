#include "emulator/address_space.h"

namespace transom::emulator {
namespace {

using ExclusiveLock = std::unique_ptr<pthread_rwlock_t, int (*)(pthread_rwlock_t*)>;

ExclusiveLock lock_exclusively(pthread_rwlock_t& lock) {
  pthread_rwlock_wrlock(&lock);
  return {&lock, pthread_rwlock_unlock};
}

}  // namespace

void AddressSpace::map(const Mapping& mapping, std::shared_ptr<void> owner) {
  const ExclusiveLock lock = lock_exclusively(lock_);
  if (!entries_.insert_or_assign(mapping.address, Entry{mapping, std::move(owner)}).second) ++generation_;
}

void AddressSpace::unmap(u64 address, u64 size) {
  const ExclusiveLock lock = lock_exclusively(lock_);
  entries_.erase(entries_.lower_bound(address), entries_.lower_bound(address + size));
  ++generation_;
}

const Mapping* AddressSpace::find(u64 address) const {
  auto after = entries_.upper_bound(address);
  if (after == entries_.begin()) return nullptr;
  const Mapping& mapping = (--after)->second.mapping;
  return mapping.holds(address, 1) ? &mapping : nullptr;
}

}  // namespace transom::emulator
