#include "libraries/cufft/tables.h"

#include <numbers>

#include "support/arithmetic.h"

namespace transom::cufft {
namespace {

using Value = std::complex<double>;

// Whole quarter turns are taken out first, so that they are exact and the rest is a small angle.
Value root_of_unity(uint64_t power, uint64_t length) {
  power %= length;
  const uint64_t quarters = (8 * power + length) / (2 * length);
  const auto rest = static_cast<int64_t>(4 * power - quarters * length);
  Value root = std::polar(1.0, static_cast<double>(-std::numbers::pi_v<long double> / 2 * rest / length));
  for (uint64_t turn = 0; turn < quarters; ++turn) root = {root.imag(), -root.real()};
  return root;
}

Value chirp_at(uint64_t position, uint64_t length) { return root_of_unity(position * position, 2 * length); }

// Transforms every stride-th element of `in`, by halving the length while it is even.
void transform_on_host(const Value* in, Value* out, size_t stride, const std::vector<Value>& roots) {
  const size_t length = roots.size() / stride, half = length / 2;
  if (length % 2 != 0) {
    for (size_t k = 0; k < length; ++k)
      for (size_t j = 0; j < length; ++j) out[k] += in[j * stride] * roots[j * k % length * stride];
    return;
  }
  transform_on_host(in, out, 2 * stride, roots);
  transform_on_host(in + stride, out + half, 2 * stride, roots);
  for (size_t k = 0; k < half; ++k) {
    const Value odd = out[half + k] * roots[k * stride];
    out[half + k] = out[k] - odd;
    out[k] += odd;
  }
}

}  // namespace

std::vector<uint32_t> prime_factors(uint32_t number) {
  std::vector<uint32_t> factors;
  for (uint32_t factor = 2; factor * factor <= number; ++factor)
    for (; number % factor == 0; number /= factor) factors.push_back(factor);
  if (number != 1) factors.push_back(number);
  return factors;
}

template <class Fill>
Table Tables::find_or_add(const Key& key, Fill fill) {
  const auto [entry, is_new] = known_.try_emplace(key, bytes_.size());
  if (is_new) {
    fill();
    bytes_.resize(align_up(bytes_.size(), sizeof(Value)));
  }
  return entry->second;
}

template <class T>
void Tables::append(T value) {
  const auto* first = reinterpret_cast<const char*>(&value);
  bytes_.insert(bytes_.end(), first, first + sizeof value);
}

void Tables::append_complex(Value value) {
  if (is_double_) {
    append(value);
  } else {
    append(std::complex<float>(value));
  }
}

Table Tables::roots(uint32_t length, uint32_t count, uint32_t step) {
  return find_or_add({Kind::kRoots, length, count, step}, [&] {
    for (uint64_t k = 0; k < count; ++k) append_complex(root_of_unity(k * step, length));
  });
}

Table Tables::order(const Pass& pass) {
  return find_or_add({Kind::kOrder, pass.length, 0, 0}, [&] {
    for (uint32_t element = 0; element < pass.length; ++element) {
      uint16_t place = 0;
      for (uint32_t stage = 0, rest = element; stage < pass.stage_count; ++stage) {
        const uint32_t radix = pass.stages[stage].radix;
        place = place * radix + rest % radix;
        rest /= radix;
      }
      append(place);
    }
  });
}

Table Tables::chirp(uint32_t length) {
  return find_or_add({Kind::kChirp, length, 0, 0}, [&] {
    for (uint32_t k = 0; k < length; ++k) append_complex(chirp_at(k, length));
  });
}

// Conjugated and scaled, for the inverse transform that follows.
Table Tables::chirp_spectrum(uint32_t length, uint32_t padded_length) {
  return find_or_add({Kind::kChirpSpectrum, length, padded_length, 0}, [&] {
    std::vector<Value> kernel(padded_length), spectrum(padded_length), roots(padded_length);
    for (uint32_t k = 0; k < length; ++k)
      kernel[k] = kernel[(padded_length - k) % padded_length] = std::conj(chirp_at(k, length));
    for (uint32_t k = 0; k < padded_length; ++k) roots[k] = root_of_unity(k, padded_length);
    transform_on_host(kernel.data(), spectrum.data(), 1, roots);
    for (const Value& value : spectrum) append_complex(std::conj(value) / static_cast<double>(padded_length));
  });
}

}  // namespace transom::cufft
