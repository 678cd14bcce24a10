// malloc and free, without locks, which lanes in lockstep could not release.
//
// The heap starts with two counts and then a bitmap with one bit for each granule; all zero means all free. A
// block is a run of granules, with its first granule and count stored just before the address that malloc
// returns. Each search starts after as many granules as are in use, so threads that allocate together seldom
// meet, and blocks stay packed. Small blocks count only one another: they do not follow a large temporary.
#include "ptx-jit/device/library.h"

namespace transom::device {
namespace {

constexpr U64 kGranuleBytes = 16;

// Those of small blocks, or of all.
U32* granules_in_use(U64* heap, bool only_small) {
  return reinterpret_cast<U32*>(heap) + (only_small ? 1 : 0);
}

// Returns where a block of that size should be looked for.
U32 count_use(U64* heap, U32 granules, U32 change) {
  constexpr U32 kSmallGranules = 64;
  const U32 all = __scoped_atomic_fetch_add(granules_in_use(heap, false), change, __ATOMIC_RELAXED,
                                            __MEMORY_SCOPE_DEVICE);
  if (granules > kSmallGranules) return all;
  return __scoped_atomic_fetch_add(granules_in_use(heap, true), change, __ATOMIC_RELAXED,
                                   __MEMORY_SCOPE_DEVICE);
}

// The bits of the word that holds granule `first`, up to `end`.
U64 bits_from(U32 first, U32 end) {
  const U32 count = end - first;
  return (count < 64 ? (1ULL << count) - 1 : ~0ULL) << first % 64;
}

U32 next_word(U32 granule) { return (granule | 63) + 1; }

void clear_run(U64* bitmap, U32 first, U32 end) {
  for (U32 at = first; at < end; at = next_word(at)) {
    __scoped_atomic_fetch_and(&bitmap[at / 64], ~bits_from(at, end), __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
  }
}

// Returns `first` if the run is now ours, or else the next granule worth trying.
U32 claim_run(U64* bitmap, U32 first, U32 end) {
  for (U32 at = first; at < end;) {
    U64* word = &bitmap[at / 64];
    const U64 wanted = bits_from(at, end);
    U64 seen = __scoped_atomic_load_n(word, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    if ((seen & wanted) != 0) {
      clear_run(bitmap, first, at);
      const U32 last_taken = 63 - __builtin_clzll(seen & wanted);
      const U64 free_above = ~seen >> last_taken;
      return free_above == 0 ? next_word(at) : at / 64 * 64 + last_taken + __builtin_ctzll(free_above);
    }
    if (__scoped_atomic_compare_exchange_n(word, &seen, seen | wanted, false, __ATOMIC_ACQUIRE,
                                           __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)) {
      at = next_word(at);
    }
  }
  return first;
}

}  // namespace

U64 allocate(const abi::Services& services, U64* heap, U64 bytes, U64 alignment) {
  constexpr U64 kMaxGranules = 1U << 31;
  const U64 in_heap = services.heap_bytes / kGranuleBytes;
  const U32 end = in_heap < kMaxGranules ? in_heap : kMaxGranules;
  const U32 begin = end / (8 * kGranuleBytes) + 2;  // After the counts and the bitmap.
  if (alignment < kGranuleBytes) alignment = kGranuleBytes;
  if (begin >= end || bytes > services.heap_bytes || alignment > services.heap_bytes) return 0;
  const U64 wanted = (bytes + alignment + kGranuleBytes - 1) / kGranuleBytes;
  if (wanted > end - begin) return 0;

  const U32 count = wanted;
  const U32 start = begin + count_use(heap, count, count) % (end - begin);
  bool has_wrapped = false;
  for (U32 first = start; !has_wrapped || first < start;) {
    if (first > end - count) {
      if (has_wrapped) break;
      has_wrapped = true;
      first = begin;
      continue;
    }
    const U32 next = claim_run(heap + 1, first, first + count);
    if (next == first) {
      const U64 address = (reinterpret_cast<U64>(heap) + first * kGranuleBytes + alignment) & -alignment;
      reinterpret_cast<U32*>(address)[-2] = first;
      reinterpret_cast<U32*>(address)[-1] = count;
      return address;
    }
    first = next;
  }
  count_use(heap, count, -count);
  return 0;
}

void release(U64* heap, const U32* block) {
  if (block == nullptr) return;
  const U32 count = block[-1];
  clear_run(heap + 1, block[-2], block[-2] + count);
  count_use(heap, count, -count);
}

}  // namespace transom::device
