// What each GPU can reach: its page tables, as ranges of the emulator's own memory.
#pragma once
#include <pthread.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "emulator/gpu_model.h"

namespace transom::emulator {

struct Mapping {
  u64 address = 0;
  u64 size = 0;
  u8* host = nullptr;
  bool writable = false;
  bool fine_grained = false;
  bool local = false;  // It is in this GPU's own VRAM, not across the link to the host.
  u16 slack = 0;       // What is mapped beyond `size`, if that is only an allocation's, for TRANSOM_MEMCHECK.

  bool holds(u64 first, u64 bytes) const { return first - address < size && bytes <= address + size - first; }
  // For what the compiler widens from the program's own accesses: scalar loads, and atomics on parts of a
  // dword.
  bool holds_start(u64 first, u64 bytes) const {
    return first - address < size && bytes <= address + size + slack - first;
  }
  u8* at(u64 where) const { return host + (where - address); }
};

// Thrown by an access that the page tables do not allow.
struct PageFault {
  u64 address;
  bool read_only;
};

class AddressSpace {
 public:
  // Keeps every mapping, and the memory behind it, in place. Not recursive.
  class Pin {
   public:
    explicit Pin(const AddressSpace& space) : lock_(&space.lock_) { pthread_rwlock_rdlock(lock_); }
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin() { pthread_rwlock_unlock(lock_); }

   private:
    pthread_rwlock_t* lock_;
  };

  // Replaces what was mapped there. `owner` is kept for as long as the mapping.
  void map(const Mapping& mapping, std::shared_ptr<void> owner);
  // Removes the mappings that start in the range.
  void unmap(u64 address, u64 size);

  // Orders the GPU's atomics on memory beyond PCIe, among themselves.
  std::mutex& link() const { return link_; }

  // These need a Pin.
  const Mapping* find(u64 address) const;
  u64 generation() const { return generation_; }

 private:
  struct Entry {
    Mapping mapping;
    std::shared_ptr<void> owner;
  };

  // Endless kernels must not starve the application's allocations.
  mutable pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  mutable std::mutex link_;
  std::map<u64, Entry> entries_;
  u64 generation_ = 0;
};

// One thread's cache of an address space's translations. Use it under a Pin, after refresh().
class Tlb {
 public:
  void refresh(const AddressSpace& space);
  const AddressSpace& space() const { return *space_; }

  // The mapping that holds `address`, or an empty one.
  const Mapping& find(u64 address) {
    Mapping& slot = slots_[(address >> 16) % slots_.size()];
    if (address - slot.address >= slot.size) [[unlikely]]
      fill(slot, address);
    return slot;
  }

  // The same, for an instruction, which most likely uses the mapping that it did last time.
  const Mapping& find(u64 address, u64 instruction_address) {
    Mapping& slot = recent_[instruction_address / 8 % recent_.size()];
    if (address - slot.address >= slot.size) [[unlikely]]
      fill(slot, address);
    return slot;
  }

  // Throws PageFault unless one mapping holds all the bytes.
  u8* translate(u64 address, u64 bytes, bool write) {
    const Mapping& mapping = find(address);
    if (!mapping.holds(address, bytes)) {
      throw PageFault{mapping.size != 0 ? mapping.address + mapping.size : address, false};
    }
    if (write && !mapping.writable) throw PageFault{address, true};
    return mapping.at(address);
  }

  template <class T>
  T& object(u64 address) {
    return *reinterpret_cast<T*>(translate(address, sizeof(T), !std::is_const_v<T>));
  }

  // What vector instructions have asked of memory that is not the GPU's own.
  u64 remote_bytes = 0;

 private:
  void fill(Mapping& slot, u64 address) const;

  const AddressSpace* space_ = nullptr;
  u64 generation_ = 0;
  std::array<Mapping, 256> slots_{};
  std::array<Mapping, 256> recent_{};
};

}  // namespace transom::emulator
