#include <cstdint>

#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  transom::fuzz::TRANSOM_FUZZ_TARGET({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
