#include "tests/selftest/values.h"

#include <cstring>
#include <random>

#include "tests/conformance/numbers.h"
#include "tests/selftest/memory.h"

namespace transom::selftest {

using conformance::Type;

Values small_integers(size_t count, unsigned seed) {
  std::minstd_rand random(seed);
  Values values(count);
  for (double& value : values) value = static_cast<int>(random() % 9) - 4;
  return values;
}

Values matrix_product(const Values& left, const Values& right, size_t rows) {
  const size_t depth = left.size() / rows;
  Values product(rows * (right.size() / depth));
  for (size_t cell = 0; cell < product.size(); ++cell) {
    for (size_t k = 0; k < depth; ++k)
      product[cell] += left[k * rows + cell % rows] * right[cell / rows * depth + k];
  }
  return product;
}

std::vector<char> encode(const Values& values, std::string_view type) {
  const Type& element = *conformance::find_type(type);
  const size_t size = element.bits / 8;
  std::vector<char> bytes(values.size() * size);
  for (size_t index = 0; index < values.size(); ++index) {
    const uint64_t bits =
        element.kind == Type::kFloat ? element.encode(values[index]) : int64_t(values[index]);
    std::memcpy(&bytes[index * size], &bits, size);
  }
  return bytes;
}

Values download_values(const void* address, size_t count, std::string_view type) {
  const Type& element = *conformance::find_type(type);
  const size_t size = element.bits / 8;
  const std::vector<char> bytes = download(static_cast<const char*>(address), count * size);
  Values values(count);
  for (size_t index = 0; index < count; ++index) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[index * size], size);
    values[index] =
        element.kind == Type::kFloat ? element.decode(bits) : conformance::extend(bits, element.bits, true);
  }
  return values;
}

}  // namespace transom::selftest
