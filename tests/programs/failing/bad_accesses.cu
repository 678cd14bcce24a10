// nvcc: -lineinfo
// Makes the mistake that its argument names, for --memcheck and --timeout to find. Prints CUDA's error.
#include <cstdio>
#include <string>

__global__ void write_at(int* data, int index) {
  if (blockIdx.x == 2 && threadIdx.x == 5 && threadIdx.y == 9) data[index] = 1;  // write
}

__device__ __forceinline__ int fetch(const int* __restrict__ data, int index) {
  return data[index];  // read
}

__global__ void read_at(int* out, const int* __restrict__ data, int index) {
  out[threadIdx.x] = fetch(data, index);  // caller
  out[threadIdx.x + 1] += data[0];
}

__global__ void add_to_each(int* data) {
  atomicAdd(&data[threadIdx.x], 1);  // atomic
}

__global__ void reverse(int* data, int last) {
  __shared__ int tile[50];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[last - threadIdx.x];  // shared
}

// The hardware reads a whole dword for each of these.
__global__ void use_last_bytes(unsigned short* shorts, const char* __restrict__ bytes) {
  atomicCAS(&shorts[2], 0, bytes[4]);
}

__global__ void spin(volatile int* flag) {
  while (threadIdx.x == 37 && *flag == 0) {
  }
}

int main(int, char** arguments) {
  const std::string mistake = arguments[1];
  int *out, *data, *other;
  cudaMalloc(&out, 4096);
  cudaMemset(out, 0, 4096);
  const bool in_stream = mistake == "after-async-free" || mistake == "none";
  if (in_stream) {
    cudaMallocAsync(&data, 400, nullptr);
  } else if (mistake == "managed") {
    cudaMallocManaged(&data, 400);
  } else {
    cudaMalloc(&data, 400);
  }
  if (mistake == "after-free") cudaFree(data);
  if (mistake == "after-async-free") cudaFreeAsync(data, nullptr);
  in_stream ? cudaMallocAsync(&other, 400, nullptr) : cudaMalloc(&other, 400);

  const dim3 block(8, 12);
  if (mistake == "past-end" || mistake == "managed") write_at<<<4, block>>>(data, 100);
  if (mistake == "before-start") read_at<<<1, 1>>>(out, data, -3);
  if (mistake.find("free") != std::string::npos) read_at<<<1, 1>>>(out, data, 7);
  if (mistake == "null") write_at<<<4, block>>>(nullptr, 0);
  if (mistake == "atomic") add_to_each<<<1, 128>>>(data);
  if (mistake == "shared") reverse<<<1, 50>>>(data, 50);
  if (mistake == "endless") spin<<<1, 64>>>(out);
  if (mistake == "none") {
    unsigned short* shorts;
    char* bytes;
    cudaMalloc(&shorts, 6);
    cudaMalloc(&bytes, 5);
    write_at<<<4, block>>>(data, 99);
    add_to_each<<<1, 100>>>(data);
    reverse<<<1, 50>>>(data, 49);
    use_last_bytes<<<1, 1>>>(shorts, bytes);
    cudaFreeAsync(data, nullptr);
  }
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
