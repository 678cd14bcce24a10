// The libraries' functions come in hundreds, so these tests call them by name, with the type as a letter:
// BLAS's s, d, c and z; h and b for half and bfloat16; i and w for integers of 8 and 32 bits.
#pragma once
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <catch2/catch_test_macros.hpp>
#include <complex>
#include <string>
#include <vector>

namespace blas_test {

using Number = std::complex<double>;
using Numbers = std::vector<Number>;

// Those of `candidates` that BLAS_TYPES names. Without that variable, all of them.
std::string chosen(const std::string& candidates);
bool is_complex(char type);
char real_type(char type);
cudaDataType data_type(char type);

// From a fixed seed. Each part is between 0.5 and 1 in size, and exact in the type.
Numbers random_numbers(char type, size_t count);
int random_between(int least, int most);

// Managed memory.
class Buffer {
 public:
  Buffer(char type, const Numbers& values);
  Buffer(char type, size_t count) : Buffer(type, random_numbers(type, count)) {}
  Buffer(const Buffer& other) : Buffer(other.type_, other.read()) {}
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { cudaFree(data_); }

  void* at(size_t index = 0) const;
  // Waits for the GPU.
  Numbers read() const;
  // An array of `count` pointers, `stride` elements apart, which lives as long as the buffer.
  void* pointers(int count, size_t stride) const;

 private:
  static constexpr size_t kRoomForPointers = 64;
  char type_;
  size_t count_;
  char* data_ = nullptr;
};

// An integer or a pointer, as the calling convention passes it.
struct Word {
  template <class T>
  Word(T value) : bits((int64_t)value) {}
  Word(const Buffer& buffer) : Word(buffer.at()) {}
  int64_t bits;
};

void* find_function(const std::string& name);
int call(const std::string& name, const std::vector<Word>& arguments);
// "cublas", 's', "gemm" is cublasSgemm.
std::string typed(const std::string& prefix, char type, const std::string& name);

cublasHandle_t blas_handle();

// Errors are measured against the largest expected value.
void check_close(char type, const Numbers& found, const Numbers& expected, double slack = 1);

// Column-major and packed: op(a) op(b), by OpenBLAS.
Numbers product(const Numbers& a, const Numbers& b, int m, int n, int k, char op_a = 'N', char op_b = 'N');
Numbers part(const Numbers& all, size_t first, size_t count);

// These run again through the bridge to ROCm.
void check_routine(const std::string& name, char type);
void check_gemm_ex(char in, char out, char scale, cublasComputeType_t compute);
void check_lu(char type), check_cholesky(char type), check_qr(char type), check_eigenvalues(char type),
    check_singular_values(char type);

}  // namespace blas_test
