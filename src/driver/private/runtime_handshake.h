// NVIDIA's runtime challenges the driver when it starts, and stops unless the answer is right.
// The facts come from ZLUDA's public description of the private tables.
#pragma once
#include "driver/private/md2.h"

namespace transom::driver {

struct Challenge {
  uint32_t runtime_version;
  uint64_t unix_seconds;
  const void* runtime_table;
  const void* handshake_table;
  const void* handshake_function;
};

Md2Digest answer(const Challenge& challenge);

}  // namespace transom::driver
