// cuSOLVER against LAPACK. A real matrix has the same factors as a complex one, so z is the reference for
// all.
#include <cusolverDn.h>

#include <algorithm>

#include "support.h"

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>

// NOLINTBEGIN(performance-unnecessary-copy-initialization): the GPU writes to the copies.
namespace blas_test {
namespace {

constexpr int kColumns = LAPACK_COL_MAJOR;

cusolverDnHandle_t solver_handle() {
  static cusolverDnHandle_t handle = nullptr;
  if (handle == nullptr) REQUIRE(cusolverDnCreate(&handle) == 0);
  return handle;
}

// The type X names the 64-bit interface.
void solve(char type, const std::string& name, std::vector<Word> arguments) {
  INFO(type << name);
  arguments.insert(arguments.begin(), solver_handle());
  REQUIRE(call(typed("cusolverDn", type, name), arguments) == 0);
}

Numbers identity_matrix(int n) {
  Numbers result(n * n);
  for (int i = 0; i < n; ++i) result[i * (n + 1)] = 1;
  return result;
}

Numbers positive_definite(char type, int n) {
  const Numbers root = random_numbers(type, n * n);
  Numbers result = product(root, root, n, n, n, 'C');
  for (int i = 0; i < n; ++i) result[i * (n + 1)] = result[i * (n + 1)].real() + n;
  return result;
}

Numbers scale_columns(Numbers matrix, int rows, const Numbers& factors) {
  for (size_t index = 0; index < rows * factors.size(); ++index) matrix[index] *= factors[index / rows];
  return matrix;
}

void check_orthonormal(char type, const Numbers& q, int rows, int columns) {
  check_close(type, product(q, q, columns, columns, rows, 'C'), identity_matrix(columns), 5);
}

void check_eigenpairs(char type, const Numbers& a, int n, const Numbers& values, const Numbers& vectors) {
  std::vector<double> expected(n);
  LAPACKE_zheevd(kColumns, 'N', 'L', n, Numbers(a).data(), n, expected.data());
  check_close(type, values, {expected.begin(), expected.end()}, 5);
  check_orthonormal(type, vectors, n, n);
  check_close(type, product(scale_columns(vectors, n, values), vectors, n, n, n, 'N', 'C'), a, 10);
}

// `v` is n by n, and `op_v` makes it the right factor.
void check_svd(char type, const Numbers& a, int m, int n, const Numbers& values, const Numbers& u, Numbers v,
               char op_v) {
  const int least = std::min(m, n);
  std::vector<double> expected(least);
  LAPACKE_zgesdd(kColumns, 'N', m, n, Numbers(a).data(), m, expected.data(), nullptr, 1, nullptr, 1);
  check_close(type, values, {expected.begin(), expected.end()}, 5);
  check_orthonormal(type, u, m, m);
  check_orthonormal(type, v, n, n);
  if (op_v == 'N') v = product(v, identity_matrix(n), n, n, n, 'C');
  check_close(type, product(scale_columns(u, m, values), v, m, n, least, 'N', 'C'), a, 10);
}

void check_general_eigenpairs(char type, const Numbers& original, int n) {
  const char complex_type = real_type(type) == 's' ? 'c' : 'z';
  const Buffer a(type, original), values(complex_type, n), vectors(type, n * n), info('w', 1);
  const Numbers input = a.read();
  const cudaDataType own = data_type(type);
  const auto geev = [&](cusolverEigMode_t mode, char values_type, const Buffer& results) {
    solve('X', "geev", {nullptr, CUSOLVER_EIG_MODE_NOVECTOR,
                        mode,    n,
                        own,     Buffer(a),
                        n,       data_type(values_type),
                        results, own,
                        nullptr, 1,
                        own,     vectors,
                        n,       own,
                        nullptr, 0,
                        nullptr, 0,
                        info});
    CHECK(info.read()[0] == 0.0);
  };
  geev(CUSOLVER_EIG_MODE_VECTOR, complex_type, values);
  const Numbers found = values.read();
  Numbers expected(n), v = vectors.read();
  LAPACKE_zgeev(kColumns, 'N', 'N', n, Numbers(input).data(), n, expected.data(), nullptr, 1, nullptr, 1);
  for (int k = 0; k < n; ++k) {
    const auto distance = [&](Number value) { return std::abs(value - found[k]); };
    std::swap(expected[k], *std::ranges::min_element(expected.begin() + k, expected.end(), {}, distance));
    if (is_complex(type) || found[k].imag() <= 0) continue;
    REQUIRE(found.at(k + 1) == std::conj(found[k]));
    for (int i = k * n; i < (k + 1) * n; ++i) v[i + n] = std::conj(v[i] += Number(0, 1) * v[i + n]);
  }
  check_close(complex_type, found, expected, 20);
  check_close(complex_type, product(input, v, n, n, n), scale_columns(v, n, found), 20);
  for (int k = 0; k < n; ++k)
    check_close(complex_type, product(part(v, k * n, n), part(v, k * n, n), 1, 1, n, 'C'), {1}, 5);
  if (is_complex(type)) return;

  const Buffer parts(type, 2 * n);
  geev(CUSOLVER_EIG_MODE_NOVECTOR, type, parts);
  Numbers joined = parts.read();
  for (int k = 0; k < n; ++k) joined[k] += Number(0, 1) * joined[k + n];
  check_close(complex_type, part(joined, 0, n), expected, 20);
}

// P L U, from what getrf leaves.
Numbers product_of_factors(const Numbers& factors, const Numbers& pivots, int m, int n) {
  Numbers result(m * n);
  for (int column = 0; column < n; ++column) {
    Number* own = &result[column * m];
    for (int row = 0; row < m; ++row) {
      for (int k = 0; k <= std::min(row, column); ++k)
        own[row] += (k == row ? 1 : factors[k * m + row]) * factors[column * m + k];
    }
    for (int row = std::min(m, n) - 1; row >= 0; --row)
      std::swap(own[row], own[static_cast<int>(pivots[row].real()) - 1]);
  }
  return result;
}

}  // namespace

void check_lu(char type) {
  for (const auto [m, n] : {std::pair{7, 4}, {4, 7}, {70, 70}}) {
    Numbers original = random_numbers(type, m * n);
    // Without ties, every implementation picks the same pivots.
    for (int index = 0; index < m * n; ++index) original[index] *= 1 + index % m / 1024.0;
    const Buffer a(type, original), pivots('w', std::min(m, n)), info('w', 1);
    Numbers expected = a.read();
    std::vector<int> expected_pivots(std::min(m, n));
    LAPACKE_zgetrf(kColumns, m, n, expected.data(), m, expected_pivots.data());
    solve(type, "getrf", {m, n, a, m, nullptr, pivots, info});
    check_close(type, product_of_factors(a.read(), pivots.read(), m, n), original, 20);
    const bool has_same_pivots = pivots.read() == Numbers(expected_pivots.begin(), expected_pivots.end());
    if (has_same_pivots) check_close(type, a.read(), expected, 20);
    CHECK((has_same_pivots || std::getenv("LAPACK_ANY_PIVOTS") != nullptr));
    CHECK(info.read()[0] == 0.0);
    for (int operation = 0; operation < 3 && m == n; ++operation) {
      const Buffer b(type, 2 * n), x(b);
      solve(type, "getrs", {operation, n, 2, a, n, pivots, x, n, info});
      check_close(type, product(original, x.read(), n, 2, n, "NTC"[operation]), b.read(), 200);
    }
  }
  const Buffer singular(type, Numbers{1, 2, 2, 4}), info('w', 1);
  solve(type, "getrf", {2, 2, singular, 2, nullptr, nullptr, info});
  CHECK(singular.read() == Numbers{1, 2, 2, 0});
  CHECK(info.read()[0] == 2.0);
}

void check_cholesky(char type) {
  for (const int fill : {0, 1}) {
    const int n = 70;
    const Buffer a(type, positive_definite(type, n)), b(type, n), x(b), info('w', 1);
    const Numbers original = a.read();
    Numbers expected = original;
    LAPACKE_zpotrf(kColumns, "LU"[fill], n, expected.data(), n);
    solve(type, "potrf", {fill, n, a, n, nullptr, 0, info});
    check_close(type, a.read(), expected);
    CHECK(info.read()[0] == 0.0);
    solve(type, "potrs", {fill, n, 1, a, n, x, n, info});
    check_close(type, product(original, x.read(), n, 1, n), b.read(), 5);
  }
  const Buffer batch(type, Numbers{4, 2, 2, 10, 1, 2, 2, 1}), x(type, Numbers{6, 12}), info('w', 2);
  solve(type, "potrfBatched", {0, 2, batch.pointers(2, 4), 2, info, 2});
  CHECK(info.read() == Numbers{0, 2});
  solve(type, "potrsBatched", {0, 2, 1, batch.pointers(1, 0), 2, x.pointers(1, 0), 2, info, 1});
  CHECK(x.read() == Numbers{1, 1});
}

void check_qr(char type) {
  for (const auto [m, n] : {std::pair{37, 6}, {4, 7}}) {
    const int k = std::min(m, n), adjoint = is_complex(type) ? 2 : 1;
    const Buffer a(type, m * n), tau(type, k), info('w', 1);
    Numbers expected = a.read(), expected_tau(k);
    LAPACKE_zgeqrf(kColumns, m, n, expected.data(), m, expected_tau.data());
    solve(type, "geqrf", {m, n, a, m, tau, nullptr, 0, info});
    check_close(type, a.read(), expected, 2);
    check_close(type, tau.read(), expected_tau, 2);
    CHECK(info.read()[0] == 0.0);
    for (const auto [side, operation] : {std::pair{0, 0}, {0, adjoint}, {1, 0}, {1, adjoint}}) {
      const int rows = side == 0 ? m : 3, columns = side == 0 ? 3 : m;
      const Buffer c(type, 3 * m);
      Numbers applied = c.read();
      LAPACKE_zunmqr(kColumns, "LR"[side], "NCC"[operation], rows, columns, k, expected.data(), m,
                     expected_tau.data(), applied.data(), rows);
      solve(type, is_complex(type) ? "unmqr" : "ormqr",
            {side, operation, rows, columns, k, a, m, tau, c, rows, nullptr, 0, info});
      check_close(type, c.read(), applied, 2);
    }
    LAPACKE_zungqr(kColumns, m, k, k, expected.data(), m, expected_tau.data());
    solve(type, is_complex(type) ? "ungqr" : "orgqr", {m, k, k, a, m, tau, nullptr, 0, info});
    check_close(type, a.read(), expected, 2);
  }
}

TEST_CASE("cuBLAS's batched QR and least squares", "[typed]") {
  for (const char type : chosen("sdcz")) {
    const int m = 9, n = 4, size = m * n, columns = 2;
    Numbers values = random_numbers(type, 3 * size);
    std::fill_n(values.begin() + 2 * size + m, m, 0);
    const Buffer factored(type, values), tau(type, 2 * n), a(type, values), b(type, 3 * m * columns),
        info('w', 3);
    const Numbers right_sides = b.read();
    int refused = 1;
    const auto gels = [&](int rows, int leading) {
      return call(typed("cublas", type, "gelsBatched"),
                  {blas_handle(), CUBLAS_OP_N, rows, n, columns, a.pointers(3, size), leading,
                   b.pointers(3, m * columns), m, &refused, info, 3});
    };
    CHECK(gels(n - 1, m) == CUBLAS_STATUS_NOT_SUPPORTED);
    CHECK(gels(m, m - 1) == CUBLAS_STATUS_INVALID_VALUE);
    CHECK(refused == -6);
    REQUIRE(gels(m, m) == 0);
    REQUIRE(call(typed("cublas", type, "geqrfBatched"),
                 {blas_handle(), m, n, factored.pointers(2, size), m, tau.pointers(2, n), &refused, 2}) == 0);
    CHECK(refused == 0);
    CHECK(info.read() == Numbers{0, 0, 2});
    for (int member = 0; member < 2; ++member) {
      Numbers qr = part(values, member * size, size), spent = qr, expected_tau(n);
      Numbers x = part(right_sides, member * m * columns, m * columns);
      LAPACKE_zgeqrf(kColumns, m, n, qr.data(), m, expected_tau.data());
      LAPACKE_zgels(kColumns, 'N', m, n, columns, spent.data(), m, x.data(), m);
      check_close(type, part(factored.read(), member * size, size), qr, 2);
      check_close(type, part(tau.read(), member * n, n), expected_tau, 2);
      check_close(type, part(b.read(), member * m * columns, m * columns), x, 10);
    }
  }
}

void check_eigenvalues(char type) {
  const std::string stem = is_complex(type) ? "heev" : "syev";
  for (const int n : {1, 6, 19}) {
    // Indefinite, or with a repeated eigenvalue.
    Numbers original = n == 6 ? Numbers(36, 1) : positive_definite(type, n);
    for (int i = 0; i < n; ++i) original[i * (n + 1)] -= 2 * n;
    const Buffer a(type, original), values(real_type(type), n), info('w', 1);
    solve(type, stem + "d", {CUSOLVER_EIG_MODE_VECTOR, n % 2, n, a, n, values, nullptr, 0, info});
    check_eigenpairs(type, original, n, values.read(), a.read());
    CHECK(info.read()[0] == 0.0);
  }
}

void check_singular_values(char type) {
  for (const auto [m, n, rank] : {std::tuple{11, 7, 7}, {6, 6, 2}, {3, 2, 0}}) {
    INFO(m << " by " << n << " of rank " << rank);
    const Buffer a(type, rank == 0 ? Numbers(m * n)
                                   : product(random_numbers(type, m * rank), random_numbers(type, rank * n),
                                             m, n, rank));
    const Buffer copy(a), values(real_type(type), n), u(type, m * m), vt(type, n * n), info('w', 1);
    solve(type, "gesvd", {'A', 'A', m, n, copy, m, values, u, m, vt, n, nullptr, 0, nullptr, info});
    check_svd(type, a.read(), m, n, values.read(), u.read(), vt.read(), 'N');
    CHECK(info.read()[0] == 0.0);
  }
}

TEST_CASE("LU, Cholesky, QR, eigenvalues and singular values", "[typed]") {
  for (const char type : chosen("sdcz")) {
    INFO(type);
    for (auto* check : {check_lu, check_cholesky, check_qr, check_eigenvalues, check_singular_values})
      check(type);
  }
}

TEST_CASE("Indefinite symmetric matrices have LAPACK's factors", "[typed]") {
  for (const char type : chosen("sdcz")) {
    for (const int is_upper : {0, 1}) {
      const int n = 13;
      Numbers original = random_numbers(type, n * n);
      // A small diagonal needs pivots of two rows.
      for (int index = 0; index < n * n; ++index)
        original[index] = index % n == index / n && index % 3 != 0
                              ? 0
                              : original[std::min(index, index % n * n + index / n)];
      const Numbers solution = random_numbers(type, 2 * n);
      const Buffer a(type, original), b(type, product(original, solution, n, 2, n)), pivots('w', n),
          info('w', 1);
      solve(type, "sytrf", {is_upper, n, a, n, pivots, nullptr, 0, info});
      std::vector<int> expected(n);
      LAPACKE_zsytrf(kColumns, is_upper != 0 ? 'U' : 'L', n, original.data(), n, expected.data());
      CHECK(pivots.read() == Numbers(expected.begin(), expected.end()));
      check_close(type, a.read(), original, 20);
      const Buffer wide('w', 2 * n);
      std::ranges::copy(expected, static_cast<int64_t*>(wide.at()));
      solve(
          'X', "sytrs",
          {is_upper, n, 2, data_type(type), a, n, wide, data_type(type), b, n, nullptr, 0, nullptr, 0, info});
      check_close(type, b.read(), solution, 200);
    }
  }
}

TEST_CASE("Batches of eigenvalues, and of the largest singular values", "[typed]") {
  for (const char type : chosen("sdcz")) {
    const int n = 5, size = n * n;
    Numbers original = positive_definite(type, n);
    std::ranges::copy(positive_definite(type, n), std::back_inserter(original));
    const Buffer a(type, original), kept(a), values(real_type(type), 2 * n), largest(real_type(type), 4),
        info('w', 2);
    solve('X', "syevBatched",
          {nullptr, CUSOLVER_EIG_MODE_VECTOR, 0, n, data_type(type), a, n, data_type(real_type(type)), values,
           data_type(type), nullptr, 0, nullptr, 0, info, 2});
    solve(type, "gesvdaStridedBatched",
          {CUSOLVER_EIG_MODE_NOVECTOR,
           2,
           n,
           n,
           kept,
           n,
           size,
           largest,
           2,
           nullptr,
           n,
           size,
           nullptr,
           n,
           size,
           nullptr,
           0,
           info,
           nullptr,
           2});
    for (int member = 0; member < 2; ++member) {
      const Numbers own = part(values.read(), member * n, n);
      check_eigenpairs(type, part(original, member * size, size), n, own,
                       part(a.read(), member * size, size));
      check_close(type, part(largest.read(), 2 * member, 2), {own[n - 1], own[n - 2]}, 10);
    }
  }
}

TEST_CASE("Eigenvalues of general matrices", "[typed]") {
  for (const char type : chosen("sdcz")) {
    INFO(type);
    for (const int n : {1, 2, 3, 21}) check_general_eigenpairs(type, random_numbers(type, n * n), n);
    check_general_eigenpairs(type, identity_matrix(4), 4);
    // The usual shifts make no progress on a cyclic permutation.
    Numbers cycle(36);
    for (int i = 0; i < 6; ++i) cycle[6 * i + (i + 1) % 6] = 1;
    check_general_eigenpairs(type, cycle, 6);
  }
}

TEST_CASE("Jacobi's interfaces", "[typed]") {
  for (const char type : chosen("sdcz")) {
    syevjInfo_t eigen = nullptr;
    gesvdjInfo_t singular = nullptr;
    REQUIRE(cusolverDnCreateSyevjInfo(&eigen) == 0);
    REQUIRE(cusolverDnCreateGesvdjInfo(&singular) == 0);
    const int m = 3, n = 5, vectors = CUSOLVER_EIG_MODE_VECTOR;
    const std::string syevj = is_complex(type) ? "heevj" : "syevj";
    Numbers squares = positive_definite(type, n);
    for (const Number& value : positive_definite(type, n)) squares.push_back(value);
    const Buffer a(type, squares), unfinished(a), values(real_type(type), 2 * n), info('w', 2);
    solve(type, syevj + "Batched", {vectors, 0, n, a, n, values, nullptr, 0, info, eigen, 2});
    check_eigenpairs(type, part(squares, n * n, n * n), n, part(values.read(), n, n),
                     part(a.read(), n * n, n * n));

    int sweeps = 0;
    cusolverDnXsyevjSetMaxSweeps(eigen, 1);
    solve(type, syevj, {vectors, 0, n, unfinished, n, values, nullptr, 0, info, eigen});
    CHECK(cusolverDnXsyevjGetSweeps(solver_handle(), eigen, &sweeps) == 0);
    CHECK(sweeps == 1);
    CHECK(info.read() == Numbers{n + 1, 0});

    const Buffer wide(type, 2 * m * n), copy(wide), u(type, 2 * m * m), v(type, 2 * n * n);
    solve(type, "gesvdjBatched", {vectors, m, n, copy, m, values, u, m, v, n, nullptr, 0, info, singular, 2});
    check_svd(type, part(wide.read(), m * n, m * n), m, n, part(values.read(), m, m),
              part(u.read(), m * m, m * m), part(v.read(), n * n, n * n), 'C');
    CHECK(cusolverDnDestroySyevjInfo(eigen) == 0);
    CHECK(cusolverDnDestroyGesvdjInfo(singular) == 0);
  }
}

TEST_CASE("The 64-bit interface leads to the same routines", "[typed]") {
  for (const char type : chosen("sdcz")) {
    const int n = 5;
    const cudaDataType code = data_type(type), real = data_type(real_type(type));
    const Numbers original = positive_definite(type, n);
    const Buffer lu(type, original), cholesky(lu), eigen(lu), svd(lu), u(lu), vt(lu), b(type, n), x(b), y(b);
    const Buffer pivots('w', 2 * n), values(real_type(type), n), info('w', 1);
    size_t on_device = 0, on_host = 0;
    solve('X', "getrf_bufferSize", {nullptr, n, n, code, lu, n, code, &on_device, &on_host});
    CHECK(on_device > 0);
    solve('X', "getrf", {nullptr, n, n, code, lu, n, pivots, code, nullptr, 0, nullptr, 0, info});
    solve('X', "getrs", {nullptr, 0, n, 1, code, lu, n, pivots, code, x, n, info});
    solve('X', "potrf", {nullptr, 0, n, code, cholesky, n, code, nullptr, 0, nullptr, 0, info});
    solve('X', "potrs", {nullptr, 0, n, 1, code, cholesky, n, code, y, n, info});
    for (const Buffer* solution : {&x, &y})
      check_close(type, product(original, solution->read(), n, 1, n), b.read(), 2);
    solve('X', "syevd", {nullptr, 1, 0, n, code, eigen, n, real, values, code, nullptr, 0, nullptr, 0, info});
    check_eigenpairs(type, original, n, values.read(), eigen.read());
    solve('X', "gesvd", {nullptr, 'O', 'S',  n,  n, code, svd,     n, real,    values, code,
                         u,       n,   code, vt, n, code, nullptr, 0, nullptr, 0,      info});
    check_svd(type, original, n, n, values.read(), svd.read(), vt.read(), 'N');
  }
  CHECK(cusolverDnSgetrf(solver_handle(), 2, 2, nullptr, 1, nullptr, nullptr, nullptr) ==
        CUSOLVER_STATUS_INVALID_VALUE);
}

}  // namespace blas_test
// NOLINTEND(performance-unnecessary-copy-initialization)
