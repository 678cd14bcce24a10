// Each routine of levels 1 to 3 gets the same random arguments as OpenBLAS's, and must leave the same memory.
#include <deque>
#include <map>

#include "support.h"
#include "support/text.h"

// NOLINTBEGIN(performance-unnecessary-copy-initialization): the GPU writes to the copies.
namespace blas_test {
namespace {

// In the arguments, a is a scalar, r a real one, X a vector and its increment (P: a positive one), A a matrix
// and its leading dimension, T such a matrix with a heavy diagonal, and K a packed one. m is a size, n a
// small one, and b a bandwidth. The options are o (operation), t (N or T), h (N or C), u (triangle), d
// (diagonal) and s (side).
struct Routine {
  const char *types, *arguments;
};

// clang-format off
const std::map<std::string, Routine> kRoutines = {
    {"scal", {"sdcz", "maP"}}, {"sscal", {"c", "mrP"}}, {"dscal", {"z", "mrP"}}, {"axpy", {"sdcz", "maXX"}},
    {"copy", {"sdcz", "mXX"}}, {"swap", {"sdcz", "mXX"}}, {"rot", {"sdcz", "mXXra"}},
    {"srot", {"c", "mXXrr"}}, {"drot", {"z", "mXXrr"}},
    {"gemv", {"sdcz", "ommaAXaX"}}, {"gbmv", {"sdcz", "ommbbaAXaX"}}, {"symv", {"sdcz", "umaAXaX"}},
    {"hemv", {"cz", "umaAXaX"}}, {"sbmv", {"sd", "umbaAXaX"}}, {"hbmv", {"cz", "umbaAXaX"}},
    {"spmv", {"sd", "umaKXaX"}}, {"hpmv", {"cz", "umaKXaX"}},
    {"trmv", {"sdcz", "uodmAX"}}, {"tbmv", {"sdcz", "uodmbAX"}}, {"tpmv", {"sdcz", "uodmKX"}},
    {"trsv", {"sdcz", "uodmTX"}}, {"tbsv", {"sdcz", "uodnbAX"}}, {"tpsv", {"sdcz", "uodnKX"}},
    {"ger", {"sd", "mmaXXA"}}, {"geru", {"cz", "mmaXXA"}}, {"gerc", {"cz", "mmaXXA"}},
    {"syr", {"sdcz", "umaXA"}}, {"her", {"cz", "umrXA"}}, {"spr", {"sd", "umaXK"}}, {"hpr", {"cz", "umrXK"}},
    {"syr2", {"sd", "umaXXA"}}, {"her2", {"cz", "umaXXA"}}, {"spr2", {"sd", "umaXXK"}}, {"hpr2", {"cz", "umaXXK"}},
    {"gemm", {"sdcz", "oommmaAAaA"}}, {"symm", {"sdcz", "summaAAaA"}}, {"hemm", {"cz", "summaAAaA"}},
    {"syrk", {"sdcz", "utmmaAaA"}}, {"herk", {"cz", "uhmmrArA"}},
    {"syr2k", {"sdcz", "utmmaAAaA"}}, {"her2k", {"cz", "uhmmaAArA"}},
    {"trmm", {"sdcz", "suodmmaAA"}}, {"trsm", {"sdcz", "suodmmaTA"}}};
// clang-format on

// The same arguments, by value for cuBLAS and by reference for Fortran.
class Trial {
 public:
  Trial(char type, int largest) : type_(type), largest_(largest) {}

  void add(char kind) {
    const int leading = std::max(largest_, 7) + random_between(0, 3);
    switch (kind) {
      case 'm': return number(random_between(largest_ / 2, largest_));
      case 'n': return number(random_between(1, 6));
      case 'b': return number(random_between(0, 3));
      case 'o': return option("NTC");
      case 't': return option("NT");
      case 'h': return option("N.C");
      case 'u': return option("LU");
      case 'd': return option("NU");
      case 's': return option("LR");
      case 'a': return array(type_, random_numbers(type_, 1));
      case 'r': return array(real_type(type_), random_numbers('s', 1));
      case 'K': return array(type_, random_numbers(type_, leading * leading));
      case 'X':
      case 'P':
        array(type_, random_numbers(type_, 2 * leading));
        return number(random_between(1, 2) * (kind == 'X' && random_between(0, 1) == 0 ? -1 : 1));
      default:
        Numbers values = random_numbers(type_, leading * leading);
        for (size_t index = 0; kind == 'T' && index < values.size(); ++index)
          values[index] /= index % (leading + 1) == 0 ? 1 : 64;
        array(type_, values);
        number(leading);
    }
  }

  void run(const std::string& name, const std::string& suffix) {
    // cuBLAS's trmm has a separate output, which may be its input.
    if (name == "trmm") by_value_.insert(by_value_.end(), {by_value_.end()[-2], by_value_.back()});
    REQUIRE(call(typed("cublas", type_, name + suffix), by_value_) == CUBLAS_STATUS_SUCCESS);
    call(type_ + name + "_", by_reference_);
    for (size_t index = 0; index < ours_.size(); ++index)
      check_close(type_, ours_[index].read(), theirs_[index].read(), name.ends_with("sv") ? 20 : 2);
  }

 private:
  void number(int value) {
    by_value_.emplace_back(value);
    by_reference_.emplace_back(&numbers_.emplace_back(value));
  }

  void option(std::string_view letters) {
    int value = random_between(0, letters.size() - 1);
    if (letters[value] == '.') ++value;
    by_value_.emplace_back(value);
    by_reference_.emplace_back(&letters[value]);
  }

  void array(char type, const Numbers& values) {
    by_value_.emplace_back(ours_.emplace_back(type, values));
    by_reference_.emplace_back(theirs_.emplace_back(type, values));
  }

  char type_;
  int largest_;
  std::vector<Word> by_value_{blas_handle()}, by_reference_;
  std::deque<int> numbers_;
  std::deque<Buffer> ours_, theirs_;
};

void run_trial(const std::string& name, char type, int largest, const std::string& suffix) {
  INFO(type << name << suffix << " up to " << largest);
  Trial trial(type, largest);
  for (const char kind : std::string_view(kRoutines.at(name).arguments)) trial.add(kind);
  trial.run(name, suffix);
}

}  // namespace

void check_routine(const std::string& name, char type) {
  for (const int largest : {1, 5, 6, 9, 12, 36})
    run_trial(name, type, largest, largest == 9 ? "_v2_64" : "_v2");
}

TEST_CASE("Levels 1 to 3 agree with OpenBLAS", "[blas][typed]") {
  for (const auto& [name, routine] : kRoutines) {
    for (const char type : chosen(routine.types)) {
      check_routine(name, type);
      cublasSetPointerMode(blas_handle(), CUBLAS_POINTER_MODE_DEVICE);
      run_trial(name, type, 8, "_v2");
      cublasSetPointerMode(blas_handle(), CUBLAS_POINTER_MODE_HOST);
    }
  }
}

TEST_CASE("Matrices of several tiles and panels", "[blas][typed]") {
  for (const char type : chosen("sdcz")) {
    for (const char* name : {"gemm", "syrk", "trsm", "trsv", "trsv"}) run_trial(name, type, 136, "_v2");
  }
}

TEST_CASE("A solve with an adjoint conjugates the diagonal, for many columns too", "[blas][typed]") {
  const int m = 64, n = 70;
  for (const char type : chosen("cz")) {
    Numbers diagonal(m * m);
    for (int index = 0; index < m; ++index) diagonal[index * (m + 1)] = {0, 2};
    const Buffer a(type, diagonal), b(type, m * n), one(type, Numbers{1});
    Numbers expected = b.read();
    for (Number& value : expected) value /= Number{0, -2};
    REQUIRE(call(typed("cublas", type, "trsm_v2"),
                 {blas_handle(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_C, CUBLAS_DIAG_NON_UNIT,
                  m, n, one, a, m, b, m}) == 0);
    check_close(type, b.read(), expected);
  }
}

TEST_CASE("Reductions, with the result on the host or the device", "[blas][typed]") {
  for (const char type : chosen("sdcz")) {
    for (const int n : {0, 7, 5000}) {
      const char real = real_type(type);
      Numbers x = random_numbers(type, 2 * n + 1);
      const Numbers y = random_numbers(type, n + 1);
      Number plain = 0, conjugated = 0;
      double sum = 0, squares = 0;
      int greatest = 0, least = 0;
      const auto size = [&](int i) { return std::abs(x[2 * i].real()) + std::abs(x[2 * i].imag()); };
      for (int i = 0; i < n; ++i) {
        plain += x[2 * i] * y[n - 1 - i], conjugated += std::conj(x[2 * i]) * y[n - 1 - i];
        sum += size(i), squares += std::norm(x[2 * i]);
        if (i == 0 || size(i) > size(greatest - 1)) greatest = i + 1;
        if (i == 0 || size(i) < size(least - 1)) least = i + 1;
      }
      cublasHandle_t handle = blas_handle();
      cublasSetPointerMode(handle, n == 7 ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
      const Buffer xs(type, x), ys(type, y), result(type, 1), real_result(real, 1), position('w', 1);
      const auto check = [&](const std::string& name, std::vector<Word> arguments, const Buffer& answer,
                             Number expected) {
        INFO(name << " of " << n);
        arguments.emplace_back(answer);
        REQUIRE(call(name, arguments) == 0);
        check_close(&answer == &position ? 'w' : type, answer.read(), {expected}, 10);
      };
      const std::string measure = typed("cublas", real, is_complex(type) ? std::string(1, type) : "");
      check(typed("cublas", type, is_complex(type) ? "dotu_v2" : "dot_v2"), {handle, n, xs, 2, ys, -1},
            result, plain);
      const cudaDataType code = data_type(type);
      REQUIRE(cublasDotcEx(handle, n, xs.at(), code, 2, ys.at(), code, -1, result.at(), code, code) == 0);
      check_close(type, result.read(), {conjugated}, 10);
      check(measure + "asum_v2", {handle, n, xs, 2}, real_result, sum);
      check(measure + "nrm2_v2_64", {handle, n, xs, 2}, real_result, std::sqrt(squares));
      check(transom::text("cublasI{}amax_v2", type), {handle, n, xs, 2}, position, greatest);
      check(transom::text("cublasI{}amin_v2", type), {handle, n, xs, 2}, position, least);
      // The squares of these overflow.
      const double huge = real == 's' ? 0x1p100 : 0x1p1000;
      for (Number& value : x) value *= huge;
      check(measure + "nrm2_v2", {handle, n, Buffer(type, x), 2}, real_result, std::sqrt(squares) * huge);
      cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
    }
  }
}

TEST_CASE("Givens rotations", "[blas][typed]") {
  for (const char type : chosen("sdcz")) {
    for (int trial = 0; trial < 12; ++trial) {
      INFO(type << " trial " << trial);
      cublasSetPointerMode(blas_handle(),
                           trial % 2 == 0 ? CUBLAS_POINTER_MODE_HOST : CUBLAS_POINTER_MODE_DEVICE);
      const Buffer ours(type, 3), theirs(ours), cosine(real_type(type), 1), their_cosine(cosine);
      REQUIRE(call(typed("cublas", type, "rotg_v2"),
                   {blas_handle(), ours.at(0), ours.at(1), cosine, ours.at(2)}) == 0);
      call(type + std::string("rotg_"), {theirs.at(0), theirs.at(1), their_cosine, theirs.at(2)});
      check_close(type, ours.read(), theirs.read());
      check_close(type, cosine.read(), their_cosine.read());
      if (is_complex(type)) continue;

      // d1, d2, x1, y1 and the parameters; then two vectors of 3. A tiny d1 must be rescaled.
      Numbers values = random_numbers(type, 15);
      values[0] = std::abs(values[0]) * (trial < 8 ? 1 : 0x1p-30), values[1] = std::abs(values[1]);
      const Buffer a(type, values), b(a);
      const int three = 3, one = 1;
      REQUIRE(call(typed("cublas", type, "rotmg_v2"),
                   {blas_handle(), a.at(0), a.at(1), a.at(2), a.at(3), a.at(4)}) == 0);
      REQUIRE(call(typed("cublas", type, "rotm_v2"), {blas_handle(), 3, a.at(9), 1, a.at(12), 1, a.at(4)}) ==
              0);
      call(type + std::string("rotmg_"), {b.at(0), b.at(1), b.at(2), b.at(3), b.at(4)});
      call(type + std::string("rotm_"), {&three, b.at(9), &one, b.at(12), &one, b.at(4)});
      check_close(type, a.read(), b.read());
    }
  }
  cublasSetPointerMode(blas_handle(), CUBLAS_POINTER_MODE_HOST);
}

}  // namespace blas_test
// NOLINTEND(performance-unnecessary-copy-initialization)
