#include "libraries/cufft/schedule.h"

#include <cufft.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "libraries/common/status.h"
#include "support/arithmetic.h"

namespace transom::cufft {
namespace {

constexpr uint32_t kLargestPrimeRadix = 13;
constexpr uint32_t kLargestTileBytes = 32768;
// Lines that are not contiguous are read at least this many at a time, to use more of each cache line.
constexpr uint32_t kFewestStridedLines = 4;

// The batch, or an axis.
struct Dimension {
  int64_t count, in_stride, out_stride;
};

// The transform of one axis, for every index of the others.
struct Axis {
  std::vector<Dimension> others;
  Side in, out;
  Buffer from, to;
};

uint32_t indexable(uint64_t count) {
  if (count > INT32_MAX)
    maths::fail_with(CUFFT_INVALID_SIZE, "an axis, and the number of its lines, must be below 2^31");
  return count;
}

bool has_radices(uint32_t length) {
  return length == 1 || prime_factors(length).back() <= kLargestPrimeRadix;
}

// Powers of two go evenly into the fewest radices of at most 16.
std::vector<uint32_t> radices_of(uint32_t length) {
  std::vector<uint32_t> radices;
  int bits = std::countr_zero(length);
  const std::vector<uint32_t> odd = prime_factors(length >> bits);
  for (int stages = (bits + 3) / 4; stages > 0; --stages) {
    radices.push_back(1 << (bits / stages));
    bits -= bits / stages;
  }
  radices.insert(radices.end(), odd.begin(), odd.end());
  return radices;
}

// The fewest factors of at most `limit`, about equal in size.
std::vector<uint32_t> split_length(uint32_t length, uint32_t limit) {
  const std::vector<uint32_t> primes = prime_factors(length);
  for (size_t count = 2;; ++count) {
    std::vector<uint32_t> factors(count, 1);
    for (size_t index = primes.size(); index-- > 0;) *std::ranges::min_element(factors) *= primes[index];
    if (std::ranges::max(factors) <= limit) return factors;
  }
}

uint32_t convolution_length(uint64_t length) {
  uint64_t best = UINT64_MAX;
  for (const uint64_t odd : {1, 3, 5, 7})
    best = std::min(best, odd * std::bit_ceil(divide_up(2 * length - 1, odd)));
  return indexable(best);
}

// The batch's stride, and then each axis's. Rows of real numbers are padded when their spectra replace them.
std::vector<int64_t> strides_of(const Problem& problem, const std::optional<Embedding>& embedding,
                                bool is_real, bool in_place) {
  std::vector<int64_t> extents = embedding ? embedding->extents : problem.lengths;
  if (!embedding && problem.domain != Domain::kComplex && (in_place || !is_real))
    extents.back() = (extents.back() / 2 + 1) * (is_real ? 2 : 1);
  const int64_t element = is_real ? 1 : 2;
  std::vector<int64_t> strides(extents.size() + 1, element * (embedding ? embedding->stride : 1));
  for (size_t axis = extents.size(); axis-- > 0;)
    strides[axis] = saturating_product(strides[axis + 1], extents[axis]);
  if (embedding) strides[0] = element * embedding->distance;
  return strides;
}

class Scheduler {
 public:
  Scheduler(const Problem& problem, Tables& tables)
      : problem_(problem), tables_(tables), largest_tile_(kLargestTileBytes / (2 * problem.real_size())) {}

  Schedule run(bool in_place) {
    const bool real_in = problem_.domain == Domain::kRealToComplex;
    const bool real_out = problem_.domain == Domain::kComplexToReal;
    const std::vector<int64_t> in = strides_of(problem_, problem_.in, real_in, in_place);
    const std::vector<int64_t> out = strides_of(problem_, problem_.out, real_out, in_place);
    std::vector<Dimension> dimensions;
    dimensions.reserve(in.size());
    for (size_t index = 0; index < in.size(); ++index)
      dimensions.push_back(
          {indexable(index == 0 ? problem_.batch : problem_.lengths[index - 1]), in[index], out[index]});

    if (real_out) add_outer_axes(dimensions, Buffer::kIn);
    add_last_axis(dimensions);
    if (!real_out) add_outer_axes(dimensions, Buffer::kOut);

    if (in_place && !lines_coincide(dimensions)) {
      if (real_out) dimensions.back().count = spectrum_length();
      int64_t reals = real_in ? 1 : 2;
      for (const Dimension& dimension : dimensions) reals += (dimension.count - 1) * dimension.in_stride;
      schedule_.copied_bytes = reals * problem_.real_size();
    }
    schedule_.more_work_offset = work_bytes_;
    schedule_.work_size = saturating_sum(work_bytes_, more_work_bytes_);
    return schedule_;
  }

 private:
  int64_t spectrum_length() const {
    return problem_.domain == Domain::kComplex ? problem_.lengths.back() : problem_.lengths.back() / 2 + 1;
  }

  bool lines_coincide(const std::vector<Dimension>& dimensions) const {
    const Dimension& last = dimensions.back();
    const bool elements = problem_.domain == Domain::kComplex ? last.in_stride == last.out_stride
                                                              : last.in_stride * last.out_stride == 2;
    return elements && std::all_of(dimensions.begin(), dimensions.end() - 1, [](const Dimension& dimension) {
             return dimension.count == 1 || dimension.in_stride == dimension.out_stride;
           });
  }

  static Axis take_axis(std::vector<Dimension> dimensions, size_t index, Buffer from, Buffer to) {
    const Dimension own = dimensions[index];
    dimensions.erase(dimensions.begin() + index);
    std::erase_if(dimensions, [](const Dimension& dimension) { return dimension.count == 1; });
    std::ranges::sort(dimensions, {}, &Dimension::in_stride);
    const auto count = static_cast<uint32_t>(own.count);
    return {dimensions, Side{.stride = own.in_stride, .count = count, .conjugate = true},
            Side{.stride = own.out_stride, .count = count, .conjugate = true}, from, to};
  }

  // These are always complex, and stay in one buffer.
  void add_outer_axes(std::vector<Dimension> dimensions, Buffer buffer) {
    dimensions.back().count = spectrum_length();
    for (Dimension& dimension : dimensions)
      dimension.in_stride = dimension.out_stride =
          buffer == Buffer::kIn ? dimension.in_stride : dimension.out_stride;
    for (size_t index = dimensions.size() - 2; index > 0; --index)
      if (dimensions[index].count > 1) add_axis(take_axis(dimensions, index, buffer, buffer));
  }

  void add_last_axis(const std::vector<Dimension>& dimensions) {
    Axis axis = take_axis(dimensions, dimensions.size() - 1, Buffer::kIn, Buffer::kOut);
    if (problem_.domain == Domain::kComplex) return add_axis(axis);
    const bool forward = problem_.domain == Domain::kRealToComplex;
    Side& real = forward ? axis.in : axis.out;
    Side& spectrum = forward ? axis.out : axis.in;
    const uint32_t length = real.count, half = length / 2;
    if (length % 2 == 0 && real.stride == 1 && half <= largest_tile_ && has_radices(half)) {
      real.stride = 2;
      spectrum.form = Form::kFolded;
      spectrum.factors = tables_.roots(length, half);
      real.count = spectrum.count = half;
      return add_pass(axis, half, half, 1);
    }
    real.form = Form::kReal;
    spectrum.form = forward ? Form::kComplex : Form::kHermitian;
    if (forward) spectrum.count = half + 1;
    add_axis(axis);
  }

  void add_axis(Axis axis) {
    const uint32_t length = axis.in.count;
    if (has_radices(length)) return add_passes(axis, length);
    // Bluestein's algorithm: a convolution, by two transforms of a length that has radices.
    const uint32_t padded_length = convolution_length(length);
    for (Side* side : {&axis.in, &axis.out}) {
      if (side->form == Form::kPlain) side->form = Form::kComplex;
      side->factors = tables_.chirp(length);
    }
    // Passes take the two work areas in turn, so their number decides where the first transform ends.
    const bool even = pass_lengths(axis, padded_length).size() % 2 == 0;
    Axis first = split_off(axis, padded_length, even ? Buffer::kMoreWork : Buffer::kWork);
    first.out.form = Form::kComplex;
    first.out.factors = tables_.chirp_spectrum(length, padded_length);
    add_passes(first, padded_length);
    add_passes(axis, padded_length);
  }

  // Returns the axis as far as `work`, and leaves the rest. The work area is dense, in the input's order.
  Axis split_off(Axis& axis, uint32_t length, Buffer work) {
    Axis first = axis;
    Side middle{.stride = 0, .count = length};
    uint64_t reals = 2;
    const auto place = [&](int64_t count) { return std::exchange(reals, saturating_product(reals, count)); };
    for (size_t index = 0; index < axis.others.size(); ++index) {
      if (middle.stride == 0 && axis.others[index].in_stride > axis.in.stride) middle.stride = place(length);
      first.others[index].out_stride = axis.others[index].in_stride = place(axis.others[index].count);
    }
    if (middle.stride == 0) middle.stride = place(length);
    first.out = axis.in = middle;
    first.to = axis.from = work;
    size_t& size = work == Buffer::kWork ? work_bytes_ : more_work_bytes_;
    size = std::max(size, saturating_product(reals, problem_.real_size()));
    return first;
  }

  std::vector<uint32_t> pass_lengths(const Axis& axis, uint32_t length) const {
    const uint32_t strided_limit = largest_tile_ / kFewestStridedLines;
    const bool strided = !axis.others.empty() && axis.others[0].in_stride < axis.in.stride;
    if (length <= (strided ? strided_limit : largest_tile_)) return {length};
    return split_length(length, strided_limit);
  }

  void add_passes(Axis axis, uint32_t total) {
    uint32_t done = 1;
    for (const uint32_t length : pass_lengths(axis, total)) {
      const Buffer work = axis.from == Buffer::kWork ? Buffer::kMoreWork : Buffer::kWork;
      add_pass(done * length == total ? axis : split_off(axis, total, work), length, total, done);
      done *= length;
    }
  }

  void add_pass(const Axis& axis, uint32_t length, uint32_t total, uint32_t done) {
    Pass pass{.in = axis.in, .out = axis.out, .length = length, .parts = total / length, .done = done};
    number_lines(pass, axis);
    const maths::Shape shape = choose_tile(pass);
    uint32_t rest = length;
    for (const uint32_t radix : radices_of(length)) {
      const uint32_t root_step = length / rest;
      rest /= radix;
      pass.stages[pass.stage_count++] = {radix, rest << pass.tile_shift, rest == 1 ? 0 : root_step};
    }
    pass.roots = tables_.roots(length, length);
    pass.order = tables_.order(pass);
    if (done != 1) {
      pass.coarse_roots = tables_.roots(total, divide_up(total, kFineRoots), kFineRoots);
      pass.fine_roots = tables_.roots(total, kFineRoots);
    }
    schedule_.steps.push_back({pass, shape, axis.from, axis.to});
  }

  // Lines with neighbouring numbers lie as close together in the input as they can.
  static void number_lines(Pass& pass, const Axis& axis) {
    std::vector<Digit> digits;
    uint64_t lines = pass.parts;
    for (const Dimension& other : axis.others) {
      digits.push_back({static_cast<uint32_t>(other.count), other.in_stride, other.out_stride});
      lines = indexable(lines * other.count);
    }
    const auto farther = [&](const Digit& digit) { return digit.in_stride > axis.in.stride; };
    if (pass.parts != 1)
      digits.insert(std::ranges::find_if(digits, farther), {.count = pass.parts, .is_part = true});
    std::ranges::copy(digits, pass.digits);
    pass.lines = lines;
    const Digit& nearest = pass.digits[0];
    pass.in.across = nearest.is_part || nearest.in_stride < axis.in.stride;
    pass.out.across = nearest.is_part ? pass.done.value != 1 : nearest.out_stride < axis.out.stride;
  }

  // Strided lines come 16 at a time if they fit. Otherwise tiles stay small, so that more blocks are
  // resident.
  maths::Shape choose_tile(Pass& pass) const {
    constexpr uint32_t kUsualTile = 1024, kElementsPerThread = 8, kWarp = 32;
    const uint32_t wanted = std::max(kUsualTile / pass.length, pass.in.across || pass.out.across ? 16u : 1u);
    const uint32_t lines = std::bit_floor(
        std::min({wanted, largest_tile_ / pass.length, std::bit_ceil(pass.lines), maths::kBlockSize}));
    pass.tile_shift = std::countr_zero(lines);
    const uint32_t elements = lines * pass.length;
    const uint32_t threads =
        std::clamp(std::bit_ceil(elements / kElementsPerThread), std::max(lines, kWarp), maths::kBlockSize);
    return {{static_cast<unsigned>(divide_up(pass.lines, lines))},
            {threads},
            static_cast<unsigned>(padded(elements) * 2 * problem_.real_size())};
  }

  const Problem& problem_;
  Tables& tables_;
  uint32_t largest_tile_;
  size_t work_bytes_ = 0, more_work_bytes_ = 0;
  Schedule schedule_;
};

}  // namespace

Extent extent_of(const Problem& problem, bool output, bool in_place) {
  const bool is_real = problem.is_real(output);
  const std::vector<int64_t> strides =
      strides_of(problem, output ? problem.out : problem.in, is_real, in_place);
  const size_t rank = problem.lengths.size();
  Extent extent;
  for (size_t axis = 0; axis <= rank; ++axis) {
    extent.counts[axis] = axis == rank ? problem.batch : problem.lengths[rank - 1 - axis];
    extent.strides[axis] = strides[rank - axis] / (is_real ? 1 : 2);
  }
  if (!is_real && problem.domain != Domain::kComplex) extent.counts[0] = extent.counts[0] / 2 + 1;
  return extent;
}

Schedule make_schedule(const Problem& problem, bool in_place, Tables& tables) {
  return Scheduler(problem, tables).run(in_place);
}

}  // namespace transom::cufft
