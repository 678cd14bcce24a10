// Apart from AddressSpace, because what a wave may reach also depends on the memory checker.
#include "emulator/address_space.h"
#include "emulator/memcheck.h"

namespace transom::emulator {

void Tlb::refresh(const AddressSpace& space) {
  const u64 generation = space.generation() + memcheck::generation();
  if (space_ == &space && generation_ == generation) return;
  space_ = &space;
  generation_ = generation;
  recent_.fill({});
  slots_.fill({});
}

void Tlb::fill(Mapping& slot, u64 address) const {
  const Mapping* found = space_->find(address);
  slot = found != nullptr ? *found : Mapping{};
  memcheck::narrow(slot);
  if (!slot.holds(address, 1)) slot = {};
}

}  // namespace transom::emulator
