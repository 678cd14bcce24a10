#include "emulator/caches/stale_reads.h"

#include <hsa/hsa.h>

#include <algorithm>

#include "emulator/isa/transfer.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {
namespace {

[[noreturn]] void report_stale(const char* fence) {
  throw WaveError{WaveError::kIllegalInstruction,
                  std::string("stale-reads: a cache could serve an old value, for want of ") + fence};
}

}  // namespace

class CacheShadow::Watcher : public Observer {
 public:
  Watcher(CacheShadow& shadow, u64 packet) : shadow_(shadow), packet_(packet) {}

  void before(const Wave& wave, const Instruction& instruction) override {
    if (instruction.invalidates_cache) {
      const std::lock_guard lock(shadow_.mutex_);
      shadow_.first_cache_ = {};
    }
    if (instruction.category != kScalarMemory) return;
    const u64 address = scalar_load_address(wave, instruction);
    const Mapping& mapping = wave.group->tlb->find(address);
    if (!mapping.holds(address, instruction.bytes)) return;
    const std::lock_guard lock(shadow_.mutex_);
    shadow_.read(packet_, {mapping.at(address), instruction.bytes}, false);
  }

  void touch(const Wave& wave, const Instruction& instruction, const Touch& touch) override {
    if (touch.base == wave.group->lds) return;
    const std::lock_guard lock(shadow_.mutex_);
    for_each_lane(touch.mask, [&](unsigned lane) {
      const std::span bytes(touch.base + touch.offsets[lane], touch.bytes);
      instruction.writes_memory ? shadow_.write(packet_, bytes, instruction.skips_first_cache)
                                : shadow_.read(packet_, bytes, instruction.skips_first_cache);
    });
  }

 private:
  CacheShadow& shadow_;
  const u64 packet_;
};

// `visit` takes the line, the part of it, and that part's bits.
template <class Visit>
void CacheShadow::for_each_line(std::span<const u8> bytes, Visit visit) {
  while (!bytes.empty()) {
    const u64 offset = reinterpret_cast<u64>(bytes.data()) % kLineBytes;
    const std::span part = bytes.first(std::min<u64>(bytes.size(), kLineBytes - offset));
    visit(bytes.data() - offset, part, ~u64{0} >> (kLineBytes - part.size()) << offset);
    bytes = bytes.subspan(part.size());
  }
}

// What changes while a kernel runs is for its own fences to order, so only older copies count.
void CacheShadow::read(u64 packet, std::span<const u8> bytes, bool skips_first_cache) {
  for_each_line(bytes, [&](const u8* line, std::span<const u8> part, u64 bits) {
    const auto is_old_in = [&](Copies& copies) {
      const auto [entry, is_new] = copies.try_emplace(line, Copy{{}, packets_});
      if (is_new) std::copy_n(line, kLineBytes, entry->second.bytes.begin());
      return entry->second.made_after < packet &&
             !std::ranges::equal(part,
                                 std::span(entry->second.bytes).subspan(part.data() - line, part.size()));
    };
    if (is_old_in(second_cache_)) report_stale("an acquire of system scope");
    if (!skips_first_cache && is_old_in(first_cache_)) report_stale("an acquire");
    const auto written = unseen_by_dies_.find(line);
    if (written != unseen_by_dies_.end() && (written->second & bits) != 0) report_stale("a release");
  });
}

// It goes through to the second cache, or past it if it has the device's scope. Other compute units keep
// their copies.
void CacheShadow::write(u64 packet, std::span<const u8> bytes, bool has_device_scope) {
  for_each_line(bytes, [&](const u8* line, std::span<const u8> /*part*/, u64 bits) {
    second_cache_.erase(line);
    running_[packet].all[line] |= bits;
    if (has_several_dies_ && !has_device_scope) running_[packet].within_die[line] |= bits;
  });
}

u64 CacheShadow::begin(u16 header) {
  const std::lock_guard lock(mutex_);
  const unsigned scope = header >> HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE & 3;
  if (scope >= HSA_FENCE_SCOPE_AGENT) first_cache_ = {};
  if (scope >= HSA_FENCE_SCOPE_SYSTEM) second_cache_ = {};
  return ++packets_;
}

void CacheShadow::end(u64 packet, u16 header) {
  const std::lock_guard lock(mutex_);
  for (const auto& [line, bits] : running_[packet].all) {
    second_cache_.erase(line);  // Another thread may have copied it just before the data moved.
    unseen_by_system_[line] |= bits;
  }
  for (const auto& [line, bits] : running_[packet].within_die) unseen_by_dies_[line] |= bits;
  running_.erase(packet);
  const unsigned scope = header >> HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE & 3;
  if (scope >= HSA_FENCE_SCOPE_AGENT) unseen_by_dies_ = {};
  if (scope >= HSA_FENCE_SCOPE_SYSTEM) unseen_by_system_ = {};
}

std::unique_ptr<Observer> CacheShadow::watcher(u64 packet) {
  return std::make_unique<Watcher>(*this, packet);
}

bool CacheShadow::is_unreleased(std::span<const u8> bytes) {
  const std::lock_guard lock(mutex_);
  bool is_found = false;
  for_each_line(bytes, [&](const u8* line, std::span<const u8> /*part*/, u64 bits) {
    const auto written = unseen_by_system_.find(line);
    is_found = is_found || (written != unseen_by_system_.end() && (written->second & bits) != 0);
  });
  return is_found;
}

}  // namespace transom::emulator
