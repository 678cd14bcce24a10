// The check `stale-reads`. Memory is coherent here, so this keeps what a GPU's caches could still hold, as
// far as the packets' fences go, and stops a read that hardware could serve from an old copy.
#pragma once
#include <mutex>
#include <span>
#include <unordered_map>

#include "emulator/isa/observer.h"

namespace transom::emulator {

class CacheShadow {
 public:
  explicit CacheShadow(const GpuModel& model) : has_several_dies_(model.has(kSeveralDies)) {}

  // Each takes a packet's header. `begin` returns a number that stands for the packet.
  u64 begin(u16 header);
  void end(u64 packet, u16 header);
  std::unique_ptr<Observer> watcher(u64 packet);

  // Whether a finished kernel wrote any of these bytes, and they may not have left the GPU's cache.
  bool is_unreleased(std::span<const u8> bytes);

 private:
  static constexpr u64 kLineBytes = 64;

  struct Copy {
    std::array<u8, kLineBytes> bytes;
    u64 made_after;  // The packet that had begun last.
  };
  // Lines are known by their addresses in the emulator. Writes have a bit for each byte.
  using Copies = std::unordered_map<const u8*, Copy>;
  using Writes = std::unordered_map<const u8*, u64>;
  struct PacketWrites {
    Writes all;
    Writes within_die;
  };
  class Watcher;

  template <class Visit>
  static void for_each_line(std::span<const u8> bytes, Visit visit);
  void read(u64 packet, std::span<const u8> bytes, bool skips_first_cache);
  void write(u64 packet, std::span<const u8> bytes, bool has_device_scope);

  const bool has_several_dies_;
  std::mutex mutex_;
  u64 packets_ = 0;
  Copies first_cache_;
  Copies second_cache_;
  std::unordered_map<u64, PacketWrites> running_;
  Writes unseen_by_dies_;
  Writes unseen_by_system_;
};

}  // namespace transom::emulator
