// Seeded inputs, and the types that the kernels share with the host.
#pragma once
#include <random>
#include <vector>

#include "emulator/gpu_model.h"

#define SHARED_CODE inline

namespace emulator_test {

using transom::emulator::i16;
using transom::emulator::i32;
using transom::emulator::i64;
using transom::emulator::i8;
using transom::emulator::u16;
using transom::emulator::u32;
using transom::emulator::u64;
using transom::emulator::u8;

template <class T>
std::vector<T> random_values(size_t count, unsigned seed = 1) {
  std::mt19937_64 generator(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(generator());
  return values;
}

template <class Function>
auto tabulate(size_t count, Function&& function) {
  std::vector<decltype(function(count))> values;
  values.reserve(count);
  for (size_t index = 0; index < count; ++index) values.push_back(function(index));
  return values;
}

}  // namespace emulator_test
