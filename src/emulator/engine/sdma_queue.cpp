#include "emulator/engine/sdma_queue.h"

#include <atomic>
#include <cstring>
#include <utility>

#include "emulator/statistics.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

// A header's low byte is the operation, and the next one its kind.
enum Operation : u32 {
  kNop = 0,
  kCopyLinear = 1,
  kCopyWindow = 1 | 4 << 8,
  kFence = 5,
  kTrap = 6,
  kPoll = 8,
  kAtomic = 10,
  kGlobalTimestamp = 13 | 2 << 8,
  kCacheControl = 17 | 1 << 8,
};

constexpr u32 kAdd64 = 47;
constexpr u32 kIsEqual = 3;
constexpr u64 kBytesPerTurn = 256 << 10;

// The widths of a window's fields, in bits.
struct WindowLayout {
  unsigned side, depth, pitch, slice;
};
constexpr WindowLayout kWindowLayout{14, 11, 19, 28};
constexpr WindowLayout kGfx12WindowLayout{16, 14, 16, 32};

}  // namespace

SdmaQueue::SdmaQueue(Gpu& gpu, Events& events, std::span<const u32> ring, u64& read_pointer, u64& doorbell)
    : gpu_(gpu), events_(events), ring_(ring), read_pointer_(read_pointer), doorbell_(doorbell) {
  doorbell_ = 0;
}

size_t SdmaQueue::packet_words() const {
  switch (field(0, 0, 16)) {
    case kNop: return 1 + field(0, 16, 14);
    case kCopyLinear: return 7;
    case kCopyWindow: return 13;
    case kFence: return 4;
    case kTrap: return 2;
    case kPoll: return field(0, 31, 1) == 0 || field(0, 28, 3) == kIsEqual ? 6 : 0;
    case kAtomic: return field(0, 25, 7) == kAdd64 ? 8 : 0;
    case kGlobalTimestamp: return 3;
    case kCacheControl: return gpu_.model.encoding != Encoding::kGfx9 ? 5 : 0;
    default: return 0;
  }
}

bool SdmaQueue::advance(Tlb& tlb) {
  const u64 written = std::atomic_ref(doorbell_).load(std::memory_order_acquire);
  if (std::exchange(written_, written) != written && timing::is_on()) track_.note_submission(written);
  if (read_ >= written || is_hung_ || gpu_.faulted_queues != 0) return false;
  const AddressSpace::Pin pin(gpu_.memory);
  tlb.refresh(gpu_.memory);
  const u64 first = read_;
  for (moved_in_turn_ = 0; read_ < written && moved_in_turn_ < kBytesPerTurn;) {
    const size_t words = packet_words();
    if (is_hung_ = words == 0; is_hung_) {
      log::error(text("the emulated {}'s copy engine has no packet {:#x}", gpu_.model.name, word(0)));
      break;
    }
    try {
      if (!execute(tlb)) break;
    } catch (const PageFault& fault) {
      events_.report_memory_fault(gpu_.id(), fault.address, fault.read_only);
    }
    done_ = 0;
    read_ += words * sizeof(u32);
    std::atomic_ref(read_pointer_).store(read_, std::memory_order_release);
  }
  return read_ != first || moved_in_turn_ != 0;
}

bool SdmaQueue::execute(Tlb& tlb) {
  switch (field(0, 0, 16)) {
    case kCopyLinear: return copy_linear(tlb);
    case kCopyWindow: return copy_window(tlb);
    case kPoll: return poll(tlb);
    case kFence: std::atomic_ref(tlb.object<u32>(pair(1))).store(word(3)); break;
    case kAtomic: return add(tlb);
    case kGlobalTimestamp:
      tlb.object<u64>(pair(1)) = timing::is_on() ? timing::ticks_at(track_.reach(read_)) : realtime_ticks();
      break;
    case kTrap: events_.set(word(1)); break;
    default: break;
  }
  return true;
}

// Polling a register is how ROCr flushes the host's writes to VRAM.
bool SdmaQueue::poll(Tlb& tlb) {
  if (field(0, 31, 1) == 0) return true;
  if ((std::atomic_ref(tlb.object<u32>(pair(1))).load() & word(4)) != word(3)) return false;
  if (timing::is_on()) track_.wait_for(pair(1));
  return true;
}

// This is how a copy completes its signal. An interrupt may follow it, but no other copy is so short.
bool SdmaQueue::add(Tlb& tlb) {
  constexpr u64 kMostClosingBytes = (8 + 4 + 2 + 6) * sizeof(u32);
  if (timing::is_on()) {
    const bool is_awaited = written_ - read_ <= kMostClosingBytes;
    if (is_awaited && !timing::Track::is_host_silent()) return false;
    track_.note_signal(pair(1), gpu_.model, is_awaited);
  }
  std::atomic_ref(tlb.object<u64>(pair(1))) += pair(3);
  return true;
}

bool SdmaQueue::copy_linear(Tlb& tlb) {
  const u64 bytes = field(1, 0, 30) + u64{1};
  const u64 part = std::min(bytes - done_, kBytesPerTurn);
  move(tlb, pair(5) + done_, pair(3) + done_, part);
  done_ += part;
  return done_ == bytes;
}

bool SdmaQueue::copy_window(Tlb& tlb) {
  const WindowLayout bits = gpu_.model.encoding == Encoding::kGfx12 ? kGfx12WindowLayout : kWindowLayout;
  const unsigned element_shift = field(0, 29, 3);
  const u64 width = field(11, 0, bits.side) + u64{1};
  const u64 height = field(11, 16, bits.side) + u64{1};
  const u64 rows = height * (field(12, 0, bits.depth) + 1);
  // A side has an address, where the window starts, and its pitches, in elements.
  const auto row_of = [&](size_t side) {
    const u64 y = field(side + 2, 16, bits.side) + done_ % height;
    const u64 z = field(side + 3, 0, bits.depth) + done_ / height;
    const u64 elements = field(side + 2, 0, bits.side) +
                         y * (field(side + 3, 32 - bits.pitch, bits.pitch) + 1) +
                         z * (field(side + 4, 0, bits.slice) + u64{1});
    return (pair(side) & ~u64{3}) + (elements << element_shift);
  };
  for (; done_ < rows && moved_in_turn_ < kBytesPerTurn; ++done_)
    move(tlb, row_of(6), row_of(1), width << element_shift);
  return done_ == rows;
}

void SdmaQueue::move(Tlb& tlb, u64 to, u64 from, u64 bytes) {
  moved_in_turn_ += bytes;
  for (const u64 end = from + bytes; from != end;) {
    const u8* source = tlb.translate(from, 1, false);
    u8* target = tlb.translate(to, 1, true);
    u64 part = end - from;
    unsigned crossings = 0;
    for (const u64 address : {from, to}) {
      const Mapping& mapping = tlb.find(address);
      part = std::min(part, mapping.address + mapping.size - address);
      crossings += mapping.local ? 0 : 1;
    }
    if (gpu_.cache_shadow && gpu_.cache_shadow->is_unreleased({source, part})) {
      log::error("stale-reads: a copy engine could read an old value, for want of a release of system scope");
      throw PageFault{from, false};
    }
    std::memmove(target, source, part);
    record_bus_traffic(gpu_.model, BusTraffic::kCopyEngines, crossings * part);
    if (timing::is_on()) track_.run_copy(read_, gpu_.model, part, crossings != 0);
    from += part;
    to += part;
  }
}

}  // namespace transom::emulator
