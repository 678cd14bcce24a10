// The step that the coherence checks repeat, on the GPU and on the host. One stale read spoils all later
// rounds.
#pragma once

namespace transom::selftest {

// It reads an element that a distant block wrote, and one that every thread reads, as the scalar cache would.
constexpr unsigned mixed(const unsigned* from, unsigned index, unsigned count, unsigned round) {
  return from[(index + count / 2 + 97 * round) % count] * 2654435761U + from[round % 4] + index;
}

}  // namespace transom::selftest
