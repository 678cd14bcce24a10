// Jumps by the method of Haramoto and others, "Efficient jump ahead for F2-linear random number generators"
// (2008). A polynomial over GF(2) is the list of its exponents.
#include "libraries/curand/twister.h"

#include <algorithm>
#include <bit>
#include <set>
#include <vector>

namespace transom::curand {
namespace {

constexpr int kDegree = 19937;

// Horner's form of the formula in the appendix of Matsumoto and Nishimura, less its leading term.
std::vector<int> characteristic_polynomial() {
  std::set<int> terms{0};
  for (int bit = 0; bit < 32; ++bit) {
    std::set<int> product;
    if ((Twister::kMatrixRow >> bit & 1) != 0) product.insert(0);
    for (const int shift : {Twister::kLength, Twister::kMiddle})
      for (const int term : terms)
        if (const int sum = term + shift - (bit < 31 ? 1 : 0); !product.insert(sum).second)
          product.erase(sum);
    terms = product;
  }
  terms.erase(kDegree);
  return {terms.begin(), terms.end()};
}

// A word at a time, since the modulus has no term within 64 of its leading one.
std::vector<int> square_modulo(const std::vector<int>& terms, const std::vector<int>& modulus) {
  std::vector<uint64_t> bits(2 * kDegree / 64 + 1);
  for (const int term : terms) bits[term / 32] |= uint64_t{1} << (2 * term % 64);
  for (int word = 2 * kDegree / 64; word >= kDegree / 64; --word) {
    const int first = std::max(64 * word, kDegree);
    const uint64_t excess = bits[word] >> (first % 64);
    bits[word] ^= excess << (first % 64);
    for (const int term : modulus) {
      const unsigned place = first - kDegree + term;
      bits[place / 64] ^= excess << (place % 64);
      bits[place / 64 + 1] ^= excess >> 1 >> (63 - place % 64);
    }
  }
  std::vector<int> square;
  for (int word = 0; word <= kDegree / 64; ++word)
    for (uint64_t rest = bits[word]; rest != 0; rest &= rest - 1)
      square.push_back(64 * word + std::countr_zero(rest));
  return square;
}

// x^(2^2048). cuRAND's manual says 2^1000, but this is what its library does.
const std::vector<int>& jump_polynomial() {
  static const auto& polynomial = *[] {
    const std::vector<int> modulus = characteristic_polynomial();
    auto* power = new std::vector<int>{1};
    for (int doubling = 0; doubling < 2048; ++doubling) *power = square_modulo(*power, modulus);
    return power;
  }();
  return polynomial;
}

}  // namespace

Twister Twister::seeded(uint32_t seed) {
  Twister result{{seed}};
  for (int at = 1; at < kLength; ++at)
    result.words[at] = 1812433253 * (result.words[at - 1] ^ (result.words[at - 1] >> 30)) + at;
  return result;
}

Twister Twister::jumped() const {
  std::vector<uint32_t> sequence(words, words + kLength);
  for (int at = 0; at < kDegree; ++at)
    sequence.push_back(next_word(sequence[at], sequence[at + 1], sequence[at + kMiddle]));
  // This many sums fit in the vector registers.
  constexpr int kAtOnce = 48;
  Twister result{};
  for (int first = 0; first < kLength; first += kAtOnce) {
    uint32_t sums[kAtOnce] = {};
    for (const int term : jump_polynomial()) {
      const uint32_t* shifted = &sequence[first + term];
      for (int at = 0; at < kAtOnce; ++at) sums[at] ^= shifted[at];
    }
    std::ranges::copy(sums, result.words + first);
  }
  return result;
}

}  // namespace transom::curand
