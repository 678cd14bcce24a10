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

template <class T>
TRANSOM_DEVICE void add_atomically(T& sum, T value) {
  if constexpr (maths::kIsComplex<T>) {
    maths::atomic_add(&sum.re, value.re);
    maths::atomic_add(&sum.im, value.im);
  } else {
    maths::atomic_add(&sum, value);
  }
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
TRANSOM_DEVICE void SampleProduct<T>::run() const {
  for (int64_t index = grid_thread() / 32; index < c.entry_count * batches; index += grid_threads() / 32) {
    const int64_t batch = index / c.entry_count, entry = index % c.entry_count;
    const int64_t row = c.pattern(batch).row_of(entry), column = c.pattern(batch).columns[entry];
    T sum{};
    for (int64_t inner = threadIdx.x % 32; inner < a.columns; inner += 32) {
      const T left = a.at<T>({row, inner, batch}), right = b.at<T>({inner, column, batch});
      sum += (conjugates_a ? conj(left) : left) * (conjugates_b ? conj(right) : right);
    }
    sum = maths::warp_reduce(sum);
    T& value = c.value<T>(entry, batch);
    if (threadIdx.x % 32 == 0) value = alpha.get() * sum + scaled(value, beta.get());
  }
}

template <class T>
TRANSOM_DEVICE void MultiplySparse<T>::run() const {
  for (int64_t row = grid_thread() / 32; row < a.row_count; row += grid_threads() / 32) {
    for (int64_t left = a.rows[row]; left < a.rows[row + 1]; ++left) {
      const int64_t inner = a.columns[left];
      const T factor = alpha.get() * a.value<T>(left);
      for (int64_t right = b.rows[inner] + threadIdx.x % 32; right < b.rows[inner + 1]; right += 32) {
        const int64_t entry = c.find(row, b.columns[right]);
        if (entry >= 0) c.value<T>(entry) += factor * b.value<T>(right);
      }
      __nvvm_bar_warp_sync(~0u);
    }
  }
}

template <class T>
TRANSOM_DEVICE void AddSparse<T>::run() const {
  const bool is_counting = c.values == nullptr;
  for (int64_t row = grid_thread(); row < c.row_count; row += grid_threads()) {
    int64_t left = a.rows[row], right = b.rows[row], entry = is_counting ? 0 : c.rows[row];
    for (;; ++entry) {
      const int64_t in_a = left < a.rows[row + 1] ? a.columns[left] : INT64_MAX;
      const int64_t in_b = right < b.rows[row + 1] ? b.columns[right] : INT64_MAX;
      if (in_a == INT64_MAX && in_b == INT64_MAX) break;
      if (!is_counting) {
        c.columns.set(entry, in_a < in_b ? in_a : in_b);
        c.value<T>(entry) = (in_a <= in_b ? alpha.get() * a.value<T>(left) : T{}) +
                            (in_b <= in_a ? beta.get() * b.value<T>(right) : T{});
      }
      left += in_a <= in_b, right += in_b <= in_a;
    }
    if (is_counting) c.rows.set(row, entry);
  }
}

template <class T>
TRANSOM_DEVICE void SolveTridiagonal<T>::run() const {
  const auto size = [](T value) { return maths::abs(maths::real(value)) + maths::abs(maths::imag(value)); };
  struct Row {
    T first, second, third, given;
  };
  for (int64_t column = grid_thread(); column < x.columns; column += grid_threads()) {
    const auto at = [&](const Dense& band, int64_t row, int64_t batch = 0) -> T& {
      return band.at<T>({row, column, batch});
    };
    const auto beyond = [&](int64_t row) { return row + 1 < x.rows ? at(above, row) : T{}; };
    Row rest{at(diagonal, 0), beyond(0), T{}, at(x, 0)};
    for (int64_t row = 0; row < x.rows; ++row) {
      const int64_t after = row + 1;
      const Row next =
          after < x.rows ? Row{at(below, after), at(diagonal, after), beyond(after), at(x, after)} : Row{};
      const bool exchanges = size(next.first) > size(rest.first);
      const Row pivot = exchanges ? next : rest, other = exchanges ? rest : next;
      at(upper, row) = pivot.first, at(upper, row, 1) = pivot.second, at(upper, row, 2) = pivot.third;
      at(x, row) = pivot.given;
      const T multiple = other.first / pivot.first;
      rest = {other.second - multiple * pivot.second, other.third - multiple * pivot.third, T{},
              other.given - multiple * pivot.given};
    }
    T second{}, third{};
    for (int64_t row = x.rows - 1; row >= 0; --row) {
      const T first = (at(x, row) - at(upper, row, 1) * second - at(upper, row, 2) * third) / at(upper, row);
      at(x, row) = first, third = second, second = first;
    }
  }
}

template <class T>
TRANSOM_DEVICE void ExpandBlocks<T>::run() const {
  const auto start_of = [&](int64_t row) {
    const int64_t first = blocks.rows[row / side];
    return row % side == 0 ? first * side * side
                           : (first * side + row % side * (blocks.rows[row / side + 1] - first)) * side;
  };
  for (int64_t index = grid_thread(); index < count(); index += grid_threads()) {
    if (index >= to.entry_count) {
      to.rows.set(index - to.entry_count, start_of(index - to.entry_count));
      continue;
    }
    const int64_t block = index / (side * side), block_row = blocks.row_of(block);
    const int64_t major = index / side % side, minor = index % side;
    const int64_t row = is_by_rows ? major : minor, column = is_by_rows ? minor : major;
    const int64_t entry = start_of(block_row * side + row) + (block - blocks.rows[block_row]) * side + column;
    to.columns.set(entry, blocks.columns[block] * side + column);
    (returns ? blocks.value<T>(index) : to.value<T>(entry)) =
        returns ? to.value<T>(entry) : blocks.value<T>(index);
  }
}

TRANSOM_DEVICE void FindMissingDiagonal::run() const {
  for (int64_t row = grid_thread(); row < a.row_count; row += grid_threads()) {
    if (a.find(row, row) < 0) __nvvm_atom_min_gen_ui(first, row * scale);
  }
}

TRANSOM_DEVICE void ListProducts::run() const {
  for (int64_t entry = grid_thread(); entry < a.entry_count; entry += grid_threads()) {
    const int64_t first = b.rows[a.columns[entry]], count = b.rows[a.columns[entry] + 1] - first;
    if (items == nullptr) {
      starts.set(entry, count);
      continue;
    }
    const int row = a.row_of(entry);
    for (int64_t index = 0; index < count; ++index)
      items[starts[entry] + index] = {row, static_cast<int>(b.columns[first + index]), 0};
  }
}

TRANSOM_DEVICE void KeepDistinct::run() const {
  for (int64_t index = grid_thread(); index < count; index += grid_threads()) {
    const SortItem item = items[index];
    const bool is_new =
        index == 0 || item.row != items[index - 1].row || item.column != items[index - 1].column;
    if (to.entry_count == 0) {
      places.set(index, is_new);
    } else if (is_new) {
      to.rows.set(places[index], item.row);
      to.columns.set(places[index], item.column);
    }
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

TRANSOM_DEVICE void CopyIndices::run() const {
  for (int64_t index = grid_thread(); index < count; index += grid_threads()) to.set(index, from[index]);
}

template <class T>
TRANSOM_DEVICE void SetDiagonal<T>::run() const {
  for (int64_t row = grid_thread(); row < a.row_count; row += grid_threads()) {
    if (const int64_t entry = a.find(row, row); entry >= 0) a.value<T>(entry) = values[row];
  }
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
TRANSOM_KERNEL_IN_FOUR_TYPES(SampleProduct);
TRANSOM_KERNEL_IN_FOUR_TYPES(MultiplySparse);
TRANSOM_KERNEL_IN_FOUR_TYPES(AddSparse);
TRANSOM_KERNEL_IN_FOUR_TYPES(SolveTridiagonal);
TRANSOM_KERNEL_IN_FOUR_TYPES(ExpandBlocks);
TRANSOM_KERNEL_IN_FOUR_TYPES(Scale);
TRANSOM_KERNEL_IN_FOUR_TYPES(Expand);
TRANSOM_KERNEL_IN_FOUR_TYPES(Compress);
TRANSOM_KERNEL_IN_FOUR_TYPES(SetDiagonal);
TRANSOM_KERNEL(CopyIndices);
TRANSOM_KERNEL(Accumulate);
TRANSOM_KERNEL(ConvertRows);
TRANSOM_KERNEL(FindMissingDiagonal);
TRANSOM_KERNEL(ListProducts);
TRANSOM_KERNEL(KeepDistinct);
TRANSOM_KERNEL(Enumerate);
TRANSOM_KERNEL(MoveElements);
TRANSOM_KERNEL(MakeSortItems);
TRANSOM_KERNEL(MergeRuns);
TRANSOM_KERNEL(UnpackSortItems);
