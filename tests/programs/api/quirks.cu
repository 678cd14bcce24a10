// Kernels with the names and parameters that the table of quirks looks for.
#include "../check.h"

constexpr int kRows = 1500, kColumns = 64, kChannels = 2;

struct ggml_cuda_mm_fusion_args_device {
  const void* unused[4];
};

// Every block reads a whole vector, so a result that lies over the vector is a race.
template <class T>
__global__ void mul_mat_vec_f(const T* matrix, const float* vector, const int*,
                              ggml_cuda_mm_fusion_args_device, float* result, int column_pairs, int, int, int,
                              int, uint3, int, int vector_stride, int result_stride, uint3, int, int, int) {
  __shared__ float sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, matrix[blockIdx.x * 2 * column_pairs + threadIdx.x] *
                      vector[blockIdx.y * vector_stride + threadIdx.x]);
  __syncthreads();
  if (threadIdx.x == 0) result[blockIdx.y * result_stride + blockIdx.x] = sum;
}

__global__ void quantize_mmq_mxfp4() {}

// The vectors start at `vector`, and the results at `result`, in one buffer.
void check_product(int vector, int result, bool in_graph) {
  const auto matrix = numbers<float>(kRows * kColumns, 10);
  const auto before = numbers<float>((kChannels + 1) * kRows, 10, 2);
  auto expected = before;
  for (int cell = 0; cell < kChannels * kRows; ++cell) {
    expected[result + cell] = 0;
    for (int column = 0; column < kColumns; ++column) {
      expected[result + cell] +=
          matrix[cell % kRows * kColumns + column] * before[vector + cell / kRows * kColumns + column];
    }
  }
  const float* on_device = upload(matrix);
  float* buffer = upload(before);
  if (in_graph) OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  mul_mat_vec_f<<<dim3(kRows, kChannels), kColumns, 0, cudaStreamPerThread>>>(
      on_device, buffer + vector, nullptr, {}, buffer + result, kColumns / 2, kChannels, 0, 0, 0, {}, 0,
      kColumns, kRows, {}, 0, 0, 0);
  if (in_graph) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, nullptr));
  }
  EXPECT(download(buffer, before.size()) == expected);
}

int main() {
  check_product(5, 5, false);
  check_product(5, 5, true);
  check_product(40, 0, false);
  check_product(0, kColumns + 3, false);  // Over the second channel's vector alone.

  quantize_mmq_mxfp4<<<1, 1>>>();
  EXPECT(cudaGetLastError() == cudaErrorNotSupported);
  return pass();
}
