// cusolverSp's handle, and its reordering of sparse matrices on the host.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

#include "libraries/common/fields.h"
#include "libraries/cusolver/host_csr.h"

namespace transom::cusolver {

int index_base(cusparseMatDescr_t descriptor) {
  require(descriptor != nullptr, "the matrix's descriptor is null");
  for (const char* name : {"libcusparse.so.12", "libcusparse.so.11"}) {
    const std::unique_ptr<void, int (*)(void*)> library(dlopen(name, RTLD_LAZY | RTLD_NOLOAD), dlclose);
    if (library == nullptr) continue;
    auto* get =
        reinterpret_cast<decltype(&cusparseGetMatIndexBase)>(dlsym(library.get(), "cusparseGetMatIndexBase"));
    if (get(descriptor) == CUSPARSE_INDEX_BASE_ONE) return 1;
  }
  return 0;
}

HostPattern::HostPattern(int row_count, int column_count, int entry_count, int first_index,
                         const int* row_starts, const int* column_indices)
    : rows(row_count), base(first_index), starts(row_starts), columns(column_indices) {
  require(rows > 0 && entry_count >= 0 && starts != nullptr && (columns != nullptr || entry_count == 0),
          "a size is out of range, or an array is null");
  require(
      starts[0] == base && starts[rows] - base == entry_count && std::is_sorted(starts, starts + rows + 1),
      "the rows' offsets do not rise from the index base to the number of entries");
  for_each([&](int, int column, int) {
    require(column >= 0 && column < column_count, "a column's index is out of range");
  });
}

std::vector<int> inverse_permutation(const int* permutation, int size) {
  std::vector<int> inverse(size, -1);
  for (int index = 0; index < size; ++index) {
    const int value = (&deref(permutation))[index];
    require(value >= 0 && value < size && inverse[value] < 0,
            "a permutation repeats a number, or has one out of range");
    inverse[value] = index;
  }
  return inverse;
}

namespace {

// Reverse Cuthill-McKee, on the pattern of A + transpose(A).
void symrcm(SparseHandle&, int n, int entry_count, cusparseMatDescr_t descriptor, const int* starts,
            const int* columns, int* order) {
  const HostPattern pattern(n, n, entry_count, index_base(descriptor), starts, columns);
  std::vector<std::set<int>> neighbours(n);
  pattern.for_each([&](int row, int column, int) {
    if (row != column) neighbours[row].insert(column), neighbours[column].insert(row);
  });
  std::vector<int> found, depth(n, -1);
  const auto search_from = [&](int root, size_t first) {
    for (; found.size() > first; found.pop_back()) depth[found.back()] = -1;
    found.push_back(root), depth[root] = 0;
    for (size_t next = first; next < found.size(); ++next) {
      const auto known = std::ssize(found);
      for (const int other : neighbours[found[next]]) {
        if (depth[other] < 0) depth[other] = depth[found[next]] + 1, found.push_back(other);
      }
      std::ranges::stable_sort(found.begin() + known, found.end(), {},
                               [&](int node) { return neighbours[node].size(); });
    }
    return depth[found.back()];
  };
  for (int node = 0; node < n; ++node) {
    if (depth[node] >= 0) continue;
    // Searching again from the far end, while that gets further, finds a node on the component's edge.
    const size_t first = found.size();
    for (int last = -1, reach = search_from(node, first); reach > last;)
      last = std::exchange(reach, search_from(found.back(), first));
  }
  std::ranges::reverse_copy(found, &deref(order));
}

void permutation_buffer(SparseHandle&, int, int, int, cusparseMatDescr_t, const int*, const int*, const int*,
                        const int*, size_t* bytes) {
  out(bytes).set(1);
}

// B(i, j) = A(p[i], q[j]), in place. `map` moves as the entries do.
void permute(SparseHandle&, int m, int n, int entry_count, cusparseMatDescr_t descriptor, int* starts,
             int* columns, const int* p, const int* q, int* map, void*) {
  const HostPattern pattern(m, n, entry_count, index_base(descriptor), starts, columns);
  const std::vector<int> new_row = inverse_permutation(p, m), new_column = inverse_permutation(q, n);
  std::vector<std::array<int, 3>> entries;
  pattern.for_each([&](int row, int column, int entry) {
    entries.push_back({new_row[row], new_column[column], (&deref(map))[entry]});
  });
  std::ranges::sort(entries);
  std::fill_n(starts + 1, m, 0);
  for (int entry = 0; entry < entry_count; ++entry) {
    const auto [row, column, tag] = entries[entry];
    ++starts[row + 1], columns[entry] = column + pattern.base, map[entry] = tag;
  }
  std::partial_sum(starts, starts + m + 1, starts);
}

}  // namespace

TRANSOM_MATHS_EXPORT(cusolverSpCreate, maths::create<SparseHandle, cusolverSpHandle_t>);
TRANSOM_MATHS_EXPORT(cusolverSpDestroy, maths::destroy<SparseHandle>);
TRANSOM_MATHS_EXPORT(cusolverSpSetStream, maths::set_field<&SparseHandle::stream>);
TRANSOM_MATHS_EXPORT(cusolverSpGetStream, maths::get_field<&SparseHandle::stream>);
TRANSOM_MATHS_EXPORT(cusolverSpXcsrsymrcmHost, symrcm);
TRANSOM_MATHS_EXPORT(cusolverSpXcsrperm_bufferSizeHost, permutation_buffer);
TRANSOM_MATHS_EXPORT(cusolverSpXcsrpermHost, permute);

}  // namespace transom::cusolver
