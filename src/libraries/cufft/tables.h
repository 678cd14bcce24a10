// The constants that a plan's passes read, computed on the host in at least double precision.
#pragma once
#include <complex>
#include <map>
#include <tuple>
#include <vector>

#include "libraries/cufft/pass.h"

namespace transom::cufft {

// Ascending, with repeats.
std::vector<uint32_t> prime_factors(uint32_t number);

class Tables {
 public:
  explicit Tables(bool is_double) : is_double_(is_double) {}

  // exp(-2 pi i k step / length), for each k below `count`.
  Table roots(uint32_t length, uint32_t count, uint32_t step = 1);
  // Where the pass's stages leave each element of the spectrum.
  Table order(const Pass& pass);
  // Bluestein's algorithm multiplies by exp(-pi i k^2 / length), and convolves with its conjugate.
  Table chirp(uint32_t length);
  Table chirp_spectrum(uint32_t length, uint32_t padded_length);

  const std::vector<char>& bytes() const { return bytes_; }

 private:
  enum class Kind { kRoots, kOrder, kChirp, kChirpSpectrum };
  using Key = std::tuple<Kind, uint32_t, uint32_t, uint32_t>;

  template <class Fill>
  Table find_or_add(const Key& key, Fill fill);
  template <class T>
  void append(T value);
  void append_complex(std::complex<double> value);

  bool is_double_;
  std::map<Key, Table> known_;
  std::vector<char> bytes_;
};

}  // namespace transom::cufft
