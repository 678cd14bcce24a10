#include "libraries/common/device.cuh"
#include "libraries/cusparse/kernels.h"

namespace transom::cusparse {

using maths::conj;
using maths::grid_thread;
using maths::grid_threads;

template <class T>
TRANSOM_DEVICE T term(const Product<T>& product, int64_t entry, const Place& in_b) {
  const T a = product.a.template value<T>(entry, in_b.batch), b = product.b.template at<T>(in_b);
  return (product.conjugates_a ? conj(a) : a) * (product.conjugates_b ? conj(b) : b);
}

template <class T>
TRANSOM_DEVICE T scaled(const T& value, T factor) {
  return factor == T{} ? T{} : factor * value;
}

TRANSOM_DEVICE inline void add_atomically(float& sum, float value) { __nvvm_atom_add_gen_f(&sum, value); }
TRANSOM_DEVICE inline void add_atomically(double& sum, double value) { __nvvm_atom_add_gen_d(&sum, value); }

template <class R>
TRANSOM_DEVICE void add_atomically(maths::Complex<R>& sum, maths::Complex<R> value) {
  add_atomically(sum.re, value.re);
  add_atomically(sum.im, value.im);
}

template <class T>
TRANSOM_DEVICE void MultiplyByRows<T>::run() const {
  const Dense& c = this->c;
  const int shift = __builtin_ctz(team), lane = threadIdx.x % 32, member = lane & (team - 1);
  for (int64_t warp = grid_thread() - lane; warp >> shift < c.size(); warp += grid_threads()) {
    const int64_t index = (warp + lane) >> shift;
    const Place place = c.place(index);
    T sum{};
    if (index < c.size()) {
      const Pattern a = this->a.pattern(place.batch);
      const int64_t end = a.start_of(place.row + 1);
      for (int64_t entry = a.start_of(place.row) + member; entry < end; entry += team)
        sum += term(*this, entry, {a.columns[entry], place.column, place.batch});
    }
    for (int mask = 1; mask < team; mask *= 2) sum += maths::shuffle_xor(sum, mask);
    if (index < c.size() && member == 0)
      c.at<T>(place) = this->alpha.get() * sum + scaled(c.at<T>(place), this->beta.get());
  }
}

template <class T>
TRANSOM_DEVICE void MultiplyByEntries<T>::run() const {
  const Dense& c = this->c;
  const Dense work{nullptr, this->a.entry_count, c.columns, c.row_stride, c.column_stride, c.batches};
  for (int64_t index = grid_thread(); index < work.size(); index += grid_threads()) {
    const auto [entry, column, batch] = work.place(index);
    const Pattern a = this->a.pattern(batch);
    const int64_t a_row = a.row_of(entry), a_column = a.columns[entry];
    add_atomically(c.at<T>({transposes_a ? a_column : a_row, column, batch}),
                   this->alpha.get() * term(*this, entry, {transposes_a ? a_row : a_column, column, batch}));
  }
}

template <class T>
TRANSOM_DEVICE void Scale<T>::run() const {
  for (int64_t index = grid_thread(); index < matrix.size(); index += grid_threads()) {
    T& value = matrix.at<T>(matrix.place(index));
    value = scaled(value, factor.get());
  }
}

template <class T>
TRANSOM_DEVICE void Expand<T>::run() const {
  for (int64_t entry = grid_thread(); entry < from.entry_count; entry += grid_threads())
    to.at<T>({from.row_of(entry), from.columns[entry], 0}) = from.value<T>(entry);
}

template <class T>
TRANSOM_DEVICE void Compress<T>::run() const {
  const bool is_dense = dense.rows != 0, is_counting = counts.data != nullptr;
  const unsigned lane = threadIdx.x % 32;
  for (int64_t row = grid_thread() / 32; row < row_count(); row += grid_threads() / 32) {
    const int64_t end = is_dense ? dense.columns : sparse.rows[row + 1];
    int64_t next = is_counting ? 0 : starts[row];
    for (int64_t first = is_dense ? 0 : sparse.rows[row]; first < end; first += 32) {
      const int64_t index = first + lane;
      const T value = index >= end ? T{} : is_dense ? dense.at<T>({row, index, 0}) : sparse.value<T>(index);
      const bool is_kept =
          tolerance == 0 ? value != T{} : !(maths::squared_magnitude(value / tolerance) <= 1);
      const unsigned kept = __nvvm_vote_ballot_sync(~0u, is_kept);
      if (is_kept && !is_counting) {
        const int64_t entry = next + __builtin_popcount(kept & ((1u << lane) - 1));
        to.value<T>(entry) = value;
        to.columns.set(entry, is_dense ? index : sparse.columns[index]);
        if (!to.is_compressed) to.rows.set(entry, row);
      }
      next += __builtin_popcount(kept);
    }
    if (is_counting && lane == 0) counts.set(row, next);
  }
}

TRANSOM_DEVICE void Accumulate::run() const {
  TRANSOM_SHARED int64_t sums[maths::kBlockSize];
  const int64_t share = count / maths::kBlockSize + 1, first = threadIdx.x * share;
  int64_t sum = 0;
  for (int64_t index = first; index < first + share && index < count; ++index) sum += counts[index];
  sums[threadIdx.x] = sum;
  __syncthreads();
  sum = 0;
  for (unsigned thread = 0; thread < threadIdx.x; ++thread) sum += sums[thread];
  for (int64_t index = first; index < first + share && index <= count; ++index) {
    const int64_t own = index < count ? counts[index] : 0;
    starts.set(index, sum);
    sum += own;
  }
}

TRANSOM_DEVICE void ConvertRows::run() const {
  for (int64_t index = grid_thread(); index < count(); index += grid_threads())
    to.set(index, from.is_compressed ? from.row_of(index) : from.start_of(index));
}

TRANSOM_DEVICE void Enumerate::run() const {
  for (int64_t index = grid_thread(); index < count; index += grid_threads()) out[index] = index;
}

TRANSOM_DEVICE void MoveElements::run() const {
  for (int64_t index = grid_thread(); index < count; index += grid_threads()) {
    char *in_packed = packed + index * size, *in_spread = spread + indices[index] * size;
    char *to = gathers ? in_packed : in_spread, *from = gathers ? in_spread : in_packed;
    int byte = 0;
    for (; byte + 4 <= size; byte += 4)
      *reinterpret_cast<int*>(to + byte) = *reinterpret_cast<int*>(from + byte);
    for (; byte < size; ++byte) to[byte] = from[byte];
  }
}

TRANSOM_DEVICE void MakeSortItems::run() const {
  for (int64_t entry = grid_thread(); entry < from.entry_count; entry += grid_threads()) {
    const int row = from.row_of(entry), column = from.columns[entry];
    const int tag = tags != nullptr ? tags[entry] : entry;
    items[entry] = transposes ? SortItem{column, row, tag} : SortItem{row, column, tag};
  }
}

TRANSOM_DEVICE void MergeRuns::run() const {
  for (int64_t index = grid_thread(); index < count; index += grid_threads()) {
    const SortItem item = from[index];
    const bool is_second = (index & run_length) != 0;
    const int64_t other = (index & -run_length) ^ run_length;
    const int64_t before =
        first_where(count - other < run_length ? count - other : run_length, [&](int64_t place) {
          const SortItem& rival = from[other + place];
          return rival.row != item.row ? rival.row > item.row
                                       : rival.column >= int64_t{item.column} + is_second;
        });
    to[(index & ~run_length) + before] = item;
  }
}

TRANSOM_DEVICE void UnpackSortItems::run() const {
  for (int64_t index = grid_thread(); index < count; index += grid_threads()) {
    const SortItem item = items[index];
    if (rows.data != nullptr) rows.set(index, item.row);
    if (columns.data != nullptr) columns.set(index, item.column);
    if (tags != nullptr) tags[index] = item.tag;
  }
}

}  // namespace transom::cusparse

using namespace transom::cusparse;

TRANSOM_KERNEL_IN_FOUR_TYPES(MultiplyByRows);
TRANSOM_KERNEL_IN_FOUR_TYPES(MultiplyByEntries);
TRANSOM_KERNEL_IN_FOUR_TYPES(Scale);
TRANSOM_KERNEL_IN_FOUR_TYPES(Expand);
TRANSOM_KERNEL_IN_FOUR_TYPES(Compress);
TRANSOM_KERNEL(Accumulate);
TRANSOM_KERNEL(ConvertRows);
TRANSOM_KERNEL(Enumerate);
TRANSOM_KERNEL(MoveElements);
TRANSOM_KERNEL(MakeSortItems);
TRANSOM_KERNEL(MergeRuns);
TRANSOM_KERNEL(UnpackSortItems);
