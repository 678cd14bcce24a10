#include "support.h"

#include <cblas.h>
#include <dlfcn.h>

#include <array>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
#include <random>

namespace blas_test {
namespace {

std::mt19937 generator;

// Cases run in a random order, which must not change their matrices: one in many is ill-conditioned.
struct Reseeding : Catch::EventListenerBase {
  using EventListenerBase::EventListenerBase;
  void testCaseStarting(const Catch::TestCaseInfo& /*test*/) override { generator.seed(1); }
};

}  // namespace

CATCH_REGISTER_LISTENER(Reseeding)
namespace {

// Calls `body` with the type of one part of a number.
template <class Body>
auto with_part_type(char type, Body body) {
  switch (real_type(type)) {
    case 's': return body(float{});
    case 'd': return body(double{});
    case 'h': return body(_Float16{});
    case 'b': return body(__bf16{});
    case 'i': return body(int8_t{});
    default: return body(int32_t{});
  }
}

size_t parts(char type) { return is_complex(type) ? 2 : 1; }
size_t element_size(char type) {
  return parts(type) * with_part_type(type, [](auto part) { return sizeof part; });
}

}  // namespace

std::string chosen(const std::string& candidates) {
  const char* wanted = std::getenv("BLAS_TYPES");
  std::string result = candidates;
  if (wanted != nullptr)
    std::erase_if(result, [&](char type) { return std::strchr(wanted, type) == nullptr; });
  return result;
}

bool is_complex(char type) { return type == 'c' || type == 'z'; }
char real_type(char type) { return type == 'c' ? 's' : type == 'z' ? 'd' : type; }

cudaDataType data_type(char type) {
  constexpr std::array kTypes{CUDA_R_32F, CUDA_R_64F,  CUDA_C_32F, CUDA_C_64F,
                              CUDA_R_16F, CUDA_R_16BF, CUDA_R_8I,  CUDA_R_32I};
  return kTypes.at(std::string_view("sdczhbiw").find(type));
}

int random_between(int least, int most) { return least + static_cast<int>(generator() % (most - least + 1)); }

Numbers random_numbers(char type, size_t count) {
  const double unit = type == 'i' || type == 'w' ? 1 : 1.0 / 128;
  const auto next = [&] { return unit * random_between(64, 127) * (2 * random_between(0, 1) - 1); };
  Numbers values(count);
  for (Number& value : values) value = {next(), is_complex(type) ? next() : 0};
  return values;
}

Buffer::Buffer(char type, const Numbers& values) : type_(type), count_(values.size()) {
  REQUIRE(cudaMallocManaged(reinterpret_cast<void**>(&data_),
                            kRoomForPointers + count_ * element_size(type)) == cudaSuccess);
  with_part_type(type, [&]<class Part>(Part) {
    Part* next = static_cast<Part*>(at());
    for (const Number& value : values) {
      *next++ = static_cast<Part>(value.real());
      if (is_complex(type)) *next++ = static_cast<Part>(value.imag());
    }
  });
}

void* Buffer::at(size_t index) const { return data_ + kRoomForPointers + index * element_size(type_); }

Numbers Buffer::read() const {
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  Numbers values(count_);
  with_part_type(type_, [&]<class Part>(Part) {
    const Part* next = static_cast<Part*>(at());
    for (Number& value : values) {
      value = static_cast<double>(*next++);
      if (is_complex(type_)) value.imag(static_cast<double>(*next++));
    }
  });
  return values;
}

void* Buffer::pointers(int count, size_t stride) const {
  for (int index = 0; index < count; ++index) reinterpret_cast<void**>(data_)[index] = at(index * stride);
  return data_;
}

void* find_function(const std::string& name) { return dlsym(RTLD_DEFAULT, name.c_str()); }

int call(const std::string& name, const std::vector<Word>& arguments) {
  INFO(name);
  REQUIRE(find_function(name) != nullptr);
  std::array<int64_t, 24> words{};
  for (size_t index = 0; index < arguments.size(); ++index) words.at(index) = arguments[index].bits;
  return std::apply(
      [&](auto... each) {
        return reinterpret_cast<int (*)(decltype(each)...)>(find_function(name))(each...);
      },
      words);
}

std::string typed(const std::string& prefix, char type, const std::string& name) {
  return prefix + static_cast<char>(std::toupper(type)) + name;
}

cublasHandle_t blas_handle() {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) REQUIRE(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
  return handle;
}

void check_close(char type, const Numbers& found, const Numbers& expected, double slack) {
  constexpr std::array kTolerances{2e-6, 4e-15, 1e-3, 8e-3, 0.0};
  const double tolerance = slack * kTolerances.at(std::string_view("sdhbw").find(real_type(type)));
  REQUIRE(found.size() == expected.size());
  double largest = 0, worst = 0;
  for (size_t index = 0; index < found.size(); ++index) {
    largest = std::max(largest, std::abs(expected[index]));
    const double error = std::abs(found[index] - expected[index]);
    worst = std::max(worst, std::isnan(error) ? INFINITY : error);
  }
  CHECK(worst <= tolerance * largest);
}

Numbers product(const Numbers& a, const Numbers& b, int m, int n, int k, char op_a, char op_b) {
  const auto code = [](char op) {
    return op == 'N' ? CblasNoTrans : op == 'T' ? CblasTrans : CblasConjTrans;
  };
  const Number one = 1, zero = 0;
  Numbers c(static_cast<size_t>(m) * n);
  cblas_zgemm(CblasColMajor, code(op_a), code(op_b), m, n, k, &one, a.data(), op_a == 'N' ? m : k, b.data(),
              op_b == 'N' ? k : n, &zero, c.data(), m);
  return c;
}

Numbers part(const Numbers& all, size_t first, size_t count) {
  return {all.begin() + first, all.begin() + first + count};
}

}  // namespace blas_test
