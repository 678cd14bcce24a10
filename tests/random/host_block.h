// What the host's build of a random program knows about the thread that it plays.
#pragma once

constexpr unsigned kMaxThreads = 128;
constexpr unsigned kSlotWords = 4;  // Of each shared or global array, for each thread.
constexpr unsigned kInputWords = 256;

struct HostBlock {
  struct Index {
    unsigned x;
  };
  Index thread, block, size;
  // Returns once every thread of the block has called it, with the values that they passed.
  const unsigned* (*exchange)(unsigned value);
  // The same for some lanes of the thread's warp. The values are by lane.
  const unsigned* (*meet)(unsigned members, unsigned value);
};
