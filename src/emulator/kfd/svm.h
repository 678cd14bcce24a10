// Shared virtual memory: ranges of the process's own memory that GPUs use at the same address. XNACK is off,
// so a range is always mapped for the GPUs that have access, and moves only when it is prefetched.
#pragma once
#include <bitset>
#include <deque>
#include <span>

#include "emulator/engine/gpu.h"

namespace transom::emulator {

class SvmRanges {
 public:
  struct Attribute {
    u32 type, value;
  };

  explicit SvmRanges(std::deque<Gpu>& gpus) : gpus_(gpus) {}

  // Both throw std::system_error.
  void set(u64 address, u64 size, std::span<const Attribute> attributes);
  void get(u64 address, u64 size, std::span<Attribute> attributes);
  // The process has unmapped these addresses.
  void forget(u64 address, u64 size);

 private:
  static constexpr u32 kHost = 0;
  static constexpr u32 kUndefined = ~0U;

  // A location is the host, or a GPU's id.
  struct Range {
    u64 size = 0;
    bool is_writable = false;
    u32 flags = 0;
    std::bitset<kMaxGpus> access;
    u32 preferred = kUndefined;
    u32 prefetched = kUndefined;
    u32 location = kHost;
  };
  using Ranges = std::map<u64, Range>;

  unsigned index_of(u32 gpu_id) const;
  void split_at(u64 address);
  void apply(Range& range, const Attribute& attribute) const;
  void migrate(u64 address, Range& range) const;
  void update_mappings(u64 address, const Range& range, std::bitset<kMaxGpus> mapped);

  std::deque<Gpu>& gpus_;
  std::mutex mutex_;
  Ranges ranges_;
};

}  // namespace transom::emulator
