#include "libraries/curand/sobol.h"

#include <array>
#include <bit>
#include <random>

#include "libraries/curand/kernels.h"
#include "libraries/curand/original.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::curand {
namespace {

// The initial direction numbers of dimensions 2 to 32, from Joe and Kuo, "Constructing Sobol sequences with
// better two-dimensional projections" (2008). They are the result of a long search, so later dimensions take
// random odd numbers, as Jaeckel proposes.
// clang-format off
constexpr uint8_t kInitialNumbers[][7] = {
    {1}, {1, 3}, {1, 3, 1}, {1, 1, 1}, {1, 1, 3, 3}, {1, 3, 5, 13}, {1, 1, 5, 5, 17}, {1, 1, 5, 5, 5},
    {1, 1, 7, 11, 19}, {1, 1, 5, 1, 1}, {1, 1, 1, 3, 11}, {1, 3, 5, 5, 31}, {1, 3, 3, 9, 7, 49},
    {1, 1, 1, 15, 21, 21}, {1, 3, 1, 13, 27, 49}, {1, 1, 1, 15, 7, 5}, {1, 3, 1, 15, 13, 25},
    {1, 1, 5, 5, 19, 61}, {1, 3, 7, 11, 23, 15, 103}, {1, 3, 7, 13, 13, 15, 69}, {1, 1, 3, 13, 7, 35, 63},
    {1, 3, 5, 9, 1, 25, 53}, {1, 3, 1, 13, 9, 35, 107}, {1, 3, 1, 5, 27, 61, 31}, {1, 1, 5, 11, 19, 41, 61},
    {1, 3, 5, 3, 3, 13, 69}, {1, 1, 7, 13, 1, 19, 1}, {1, 3, 7, 5, 13, 19, 59}, {1, 1, 3, 9, 25, 29, 41},
    {1, 3, 5, 13, 23, 1, 55}, {1, 3, 7, 3, 13, 59, 17}};
// clang-format on
constexpr uint32_t kPublishedDimensions = 1 + std::size(kInitialNumbers);

using Vectors = std::array<uint64_t, 64>;

int degree_of(uint32_t polynomial) { return std::bit_width(polynomial) - 1; }

// x^exponent modulo a polynomial over GF(2).
uint32_t power_of_x(uint32_t exponent, uint32_t polynomial) {
  const auto times_x = [&, degree = degree_of(polynomial)](uint32_t value) {
    return (value << 1) ^ ((value >> (degree - 1)) * polynomial);
  };
  uint32_t power = 1;
  for (int bit = std::bit_width(exponent); bit-- > 0;) {
    uint32_t square = 0;
    for (int term = std::bit_width(power); term-- > 0;)
      square = times_x(square) ^ ((power >> term & 1) * power);
    power = (exponent >> bit & 1) != 0 ? times_x(square) : square;
  }
  return power;
}

bool is_primitive(uint32_t polynomial) {
  const uint32_t order = (1u << degree_of(polynomial)) - 1;
  if (power_of_x(order, polynomial) != 1) return false;
  for (uint32_t factor = 3; factor * factor <= order; factor += 2)
    if (order % factor == 0 &&
        (power_of_x(factor, polynomial) == 1 || power_of_x(order / factor, polynomial) == 1))
      return false;
  return true;
}

Vectors direction_vectors(uint32_t dimension, uint32_t polynomial, std::mt19937_64& random) {
  Vectors vectors{};
  const int degree = degree_of(polynomial);
  for (int bit = 0; bit < 64; ++bit) {
    if (dimension == 0) {
      vectors[bit] = uint64_t{1} << (63 - bit);
    } else if (bit < degree) {
      const uint64_t number =
          dimension < kPublishedDimensions ? kInitialNumbers[dimension - 1][bit] : random() | 1;
      vectors[bit] = number << (63 - bit);
    } else {
      vectors[bit] = vectors[bit - degree] >> degree;
      for (int back = 1; back <= degree; ++back)
        if ((polynomial >> (degree - back) & 1) != 0) vectors[bit] ^= vectors[bit - back];
    }
  }
  return vectors;
}

// Matousek's linear scrambling: each digit changes a random set of the later ones.
void scramble(Vectors& vectors, std::mt19937_64& random) {
  Vectors images{};
  for (int bit = 0; bit < 64; ++bit) images[bit] = (random() | uint64_t{1} << 63) >> (63 - bit);
  for (uint64_t& vector : vectors) {
    uint64_t image = 0;
    for (; vector != 0; vector &= vector - 1) image ^= images[std::countr_zero(vector)];
    vector = image;
  }
}

// Empty without NVIDIA's library.
template <class Word>
std::vector<Word> original_table(uint32_t dimensions, bool scrambled) {
  constexpr int kBits = kSobolRow<Word> - 1;
  constexpr curandDirectionVectorSet_t kSets[2][2] = {
      {CURAND_DIRECTION_VECTORS_32_JOEKUO6, CURAND_SCRAMBLED_DIRECTION_VECTORS_32_JOEKUO6},
      {CURAND_DIRECTION_VECTORS_64_JOEKUO6, CURAND_SCRAMBLED_DIRECTION_VECTORS_64_JOEKUO6}};
  const auto get_vectors = reinterpret_cast<curandStatus_t (*)(Word**, curandDirectionVectorSet_t)>(
      find_original(text("curandGetDirectionVectors{}", kBits).c_str()));
  const auto get_constants = reinterpret_cast<curandStatus_t (*)(Word**)>(
      find_original(text("curandGetScrambleConstants{}", kBits).c_str()));
  std::vector<Word> table;
  if (get_vectors == nullptr || get_constants == nullptr) return table;
  Word* vectors = nullptr;
  Word* constants = nullptr;
  check_original(get_vectors(&vectors, kSets[kBits == 64][scrambled]));
  check_original(get_constants(&constants));
  for (uint32_t dimension = 0; dimension < dimensions; ++dimension, vectors += kBits) {
    table.insert(table.end(), vectors, vectors + kBits);
    table.push_back(scrambled ? constants[dimension] : 0);
  }
  return table;
}

}  // namespace

template <class Word>
std::vector<Word> sobol_table(uint32_t dimensions, bool scrambled) {
  if (scrambled || dimensions > kPublishedDimensions) {
    if (auto table = original_table<Word>(dimensions, scrambled); !table.empty()) return table;
    log::once(
        log::Level::kWarning,
        text("cuRAND: Sobol points that are scrambled, or beyond dimension {}, are valid but differ from "
             "NVIDIA's; set TRANSOM_CURAND to the folder of its libcurand.so.10",
             kPublishedDimensions));
  }
  constexpr int kBits = kSobolRow<Word> - 1;
  std::vector<Word> table;
  std::mt19937_64 random;
  for (uint32_t dimension = 0, polynomial = 1; dimension < dimensions; ++dimension) {
    Vectors vectors = direction_vectors(dimension, polynomial, random);
    if (scrambled) scramble(vectors, random);
    for (int bit = 0; bit < kBits; ++bit) table.push_back(vectors[bit] >> (64 - kBits));
    table.push_back(scrambled ? random() >> (64 - kBits) : 0);
    for (polynomial += 2; !is_primitive(polynomial);) polynomial += 2;
  }
  return table;
}

template std::vector<uint32_t> sobol_table(uint32_t, bool);
template std::vector<uint64_t> sobol_table(uint32_t, bool);

}  // namespace transom::curand
