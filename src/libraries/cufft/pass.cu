#include "libraries/cufft/butterfly.cuh"
#include "libraries/cufft/pass.h"

namespace transom::cufft {

extern TRANSOM_SHARED __attribute__((aligned(16))) char tile_memory[];

// One element of a real line's spectrum, doubled, from two of the spectrum of its pairs; and the reverse.
template <class T>
constexpr Complex<T> fold(Complex<T> value, Complex<T> mirror, Complex<T> root) {
  return value + conj(mirror) + times_minus_i((value - conj(mirror)) * root);
}

// While it reads or writes, a thread keeps to one line, and takes every step-th element of it.
struct Share {
  uint32_t tile_line, first, step;
  bool exists;
  uint32_t part = 0;
  int64_t in_offset = 0, out_offset = 0;

  TRANSOM_DEVICE Share(const Pass& pass, bool across) {
    step = blockDim.x >> pass.tile_shift;
    tile_line = across ? threadIdx.x & ((1 << pass.tile_shift) - 1) : threadIdx.x >> __builtin_ctz(step);
    first = across ? threadIdx.x >> pass.tile_shift : threadIdx.x & (step - 1);
    uint32_t line = (blockIdx.x << pass.tile_shift) + tile_line;
    exists = line < pass.lines;
#pragma unroll
    for (const Digit& digit : pass.digits) {
      if (digit.count.value == 1) break;
      const uint32_t rest = digit.count.divide(line), index = line - rest * digit.count.value;
      in_offset += index * digit.in_stride;
      out_offset += index * digit.out_stride;
      if (digit.is_part) part = index;
      line = rest;
    }
  }
};

template <class T>
class Block {
  using Value = Complex<T>;

 public:
  TRANSOM_DEVICE explicit Block(const Transform<T>& transform)
      : transform_(transform), pass_(transform.pass) {}

  [[gnu::always_inline]] TRANSOM_DEVICE void run() const {
    if (const Share share(pass_, pass_.in.across); share.exists) load(share);
    __syncthreads();
    for (uint32_t index = 0; index < pass_.stage_count; ++index) {
      run_stage<2, 3, 4, 5, 7, 8, 11, 13, 16>(pass_.stages[index]);
      __syncthreads();
    }
    if (const Share share(pass_, pass_.out.across); share.exists) store(share);
  }

 private:
  TRANSOM_DEVICE static Value& tile(uint32_t index) {
    return static_cast<Value*>(__builtin_assume_aligned(tile_memory, 16))[padded(index)];
  }

  TRANSOM_DEVICE Value& tile(const Share& share, uint32_t element) const {
    return tile((element << pass_.tile_shift) + share.tile_line);
  }

  template <class Entry = Value>
  TRANSOM_DEVICE Entry entry(Table table, uint32_t index) const {
    return static_cast<const Entry*>(__builtin_assume_aligned(transform_.tables + table, 16))[index];
  }

  TRANSOM_DEVICE Value read(const T* line, uint32_t position) const {
    const Value value = *reinterpret_cast<const Value*>(line + position * pass_.in.stride);
    return pass_.in.conjugate ? conj(value) : value;
  }

  TRANSOM_DEVICE Value read_in_form(const T* line, uint32_t position) const {
    const Side& in = pass_.in;
    if (position >= in.count) return 0;
    if (in.form == Form::kFolded) {
      Value value = read(line, position), mirror = read(line, in.count - position);
      if (position == 0) value.im = mirror.im = 0;
      return fold(value, mirror, entry(in.factors, position));
    }
    Value value;
    if (in.form == Form::kReal) {
      value = line[position * in.stride];
    } else {
      const bool mirrored = in.form == Form::kHermitian && position > in.count / 2;
      value = read(line, mirrored ? in.count - position : position);
      if (mirrored) value = conj(value);
    }
    return in.factors == kNoTable ? value : value * entry(in.factors, position);
  }

  TRANSOM_DEVICE void load(const Share& share) const {
    const T* line = transform_.in + share.in_offset;
    if (pass_.in.form != Form::kPlain) {
      for (uint32_t element = share.first; element < pass_.length; element += share.step)
        tile(share, element) = read_in_form(line, share.part + element * pass_.parts);
      return;
    }
    const uint32_t earlier = pass_.done.divide(share.part) * pass_.done.value;
    const uint32_t turn = (share.part - earlier) * pass_.done.divide(pass_.parts);
    // Several reads are in flight before the first is needed.
    constexpr uint32_t kAhead = 4;
    for (uint32_t first = share.first; first < pass_.length; first += kAhead * share.step) {
      Value values[kAhead];
#pragma unroll
      for (uint32_t ahead = 0; ahead < kAhead; ++ahead) {
        const uint32_t element = first + ahead * share.step;
        values[ahead] = read(line, share.part + (element < pass_.length ? element : first) * pass_.parts);
      }
#pragma unroll
      for (uint32_t ahead = 0; ahead < kAhead; ++ahead) {
        const uint32_t element = first + ahead * share.step, power = element * turn;
        if (element >= pass_.length) break;
        if (pass_.done.value != 1)
          values[ahead] *=
              entry(pass_.coarse_roots, power / kFineRoots) * entry(pass_.fine_roots, power % kFineRoots);
        tile(share, element) = values[ahead];
      }
    }
  }

  template <int... kRadices>
  [[gnu::always_inline]] TRANSOM_DEVICE void run_stage(const Stage stage) const {
    (void)((stage.radix == kRadices && (run_butterflies<kRadices>(stage), true)) || ...);
  }

  // Decimation in frequency: a butterfly writes where it read, so one tile and one barrier are enough.
  template <int kRadix>
  [[gnu::always_inline]] TRANSOM_DEVICE void run_butterflies(const Stage& stage) const {
    const uint32_t span = stage.span.value, count = (pass_.length << pass_.tile_shift) / kRadix;
    for (uint32_t index = threadIdx.x; index < count; index += blockDim.x) {
      const uint32_t group = stage.span.divide(index) * span, within = index - group;
      const uint32_t first = group * kRadix + within;
      Value x[kRadix];
#pragma unroll
      for (int k = 0; k < kRadix; ++k) x[k] = tile(first + k * span);
      butterfly(x);
      if (stage.root_step != 0) {
        const uint32_t turn = (within >> pass_.tile_shift) * stage.root_step;
#pragma unroll
        for (int k = 1; k < kRadix; ++k) x[k] *= entry(pass_.roots, k * turn);
      }
#pragma unroll
      for (int k = 0; k < kRadix; ++k) tile(first + k * span) = x[k];
    }
  }

  TRANSOM_DEVICE Value result(const Share& share, uint32_t element) const {
    return tile(share, entry<uint16_t>(pass_.order, element));
  }

  TRANSOM_DEVICE void write(T* line, uint32_t position, Value value) const {
    *reinterpret_cast<Value*>(line + position * pass_.out.stride) = pass_.out.conjugate ? conj(value) : value;
  }

  TRANSOM_DEVICE void store(const Share& share) const {
    const Side& out = pass_.out;
    const uint32_t length = pass_.length, done = pass_.done.value;
    const uint32_t earlier = pass_.done.divide(share.part) * done;
    const uint32_t start = earlier * length + share.part - earlier;
    T* line = transform_.out + share.out_offset;
    if (out.form == Form::kPlain) {
      for (uint32_t element = share.first; element < length; element += share.step)
        write(line, start + element * done, result(share, element));
    } else if (out.form == Form::kFolded) {
      for (uint32_t element = share.first; element <= length / 2; element += share.step) {
        const Value value = result(share, element),
                    mirror = result(share, element == 0 ? 0 : length - element);
        const Value root = entry(out.factors, element);
        write(line, element, fold(value, mirror, root) * T(0.5));
        write(line, length - element, fold(mirror, value, -conj(root)) * T(0.5));
      }
    } else {
      for (uint32_t element = share.first; element < length; element += share.step) {
        const uint32_t position = start + element * done;
        if (position >= out.count) break;
        Value value = result(share, element);
        if (out.factors != kNoTable) value = conj(value) * entry(out.factors, position);
        if (out.form == Form::kReal) {
          line[position * out.stride] = value.re;
        } else {
          write(line, position, value);
        }
      }
    }
  }

  const Transform<T>& transform_;
  const Pass& pass_;
};

template <class T>
[[gnu::always_inline]] TRANSOM_DEVICE inline void Transform<T>::run() const {
  Block<T>(*this).run();
}

}  // namespace transom::cufft

TRANSOM_KERNEL(transom::cufft::Transform<float>);
TRANSOM_KERNEL(transom::cufft::Transform<double>);
