// Decides which passes compute a transform. Nothing here touches the GPU.
#pragma once
#include <optional>

#include "libraries/common/launch.h"
#include "libraries/cufft/staging.h"
#include "libraries/cufft/tables.h"

namespace transom::cufft {

enum class Domain { kComplex, kRealToComplex, kComplexToReal };

// cuFFT's advanced data layout, in elements.
struct Embedding {
  std::vector<int64_t> extents;
  int64_t stride, distance;
};

struct Problem {
  Domain domain;
  bool is_double;
  std::vector<int64_t> lengths;
  int64_t batch;
  std::optional<Embedding> in, out;
  // The buffers' numbers, if they are narrower than the arithmetic's.
  std::optional<maths::Element> stored_as;

  bool is_real(bool output) const {
    return domain == (output ? Domain::kComplexToReal : Domain::kRealToComplex);
  }
  size_t real_size() const { return is_double ? sizeof(double) : sizeof(float); }
};

enum class Buffer { kIn, kOut, kWork, kMoreWork };

struct Step {
  Pass pass;
  maths::Shape shape;
  Buffer from, to;
};

struct Schedule {
  std::vector<Step> steps;
  size_t more_work_offset = 0, work_size = 0;
  // The bytes of input that must be copied aside first, since in place the output would overrun other lines.
  size_t copied_bytes = 0;
};

Extent extent_of(const Problem& problem, bool output, bool in_place);

// Its steps' conjugations are those of an inverse transform, and a forward one leaves them out.
Schedule make_schedule(const Problem& problem, bool in_place, Tables& tables);

}  // namespace transom::cufft
