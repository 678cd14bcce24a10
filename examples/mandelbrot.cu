// Draws the Mandelbrot set in the terminal, and checks every pixel against the CPU. Plain CUDA throughout.
#include <cuda_runtime.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int kWidth = 78;
constexpr int kHeight = 60;
constexpr int kMaxSteps = 200;

// The fused operations are written out, so that both compilers round alike.
__host__ __device__ int escape_time(int column, int row) {
  const double real = fma(column + 0.5, 3.0 / kWidth, -2.2);
  const double imaginary = fma(row + 0.5, 2.3 / kHeight, -1.15);
  double x = 0;
  double y = 0;
  int steps = 0;
  for (; steps < kMaxSteps && fma(x, x, y * y) < 4; ++steps) {
    const double next_x = fma(x, x, fma(-y, y, real));
    y = fma(2 * x, y, imaginary);
    x = next_x;
  }
  return steps;
}

__global__ void mandelbrot(int* image) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column < kWidth && row < kHeight) image[row * kWidth + column] = escape_time(column, row);
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

int shade(int steps, int levels) {
  return steps == kMaxSteps ? levels - 1
                            : static_cast<int>((levels - 1) * std::log(steps) / std::log(kMaxSteps));
}

// In a terminal each character shows two rows of pixels.
void draw(const std::vector<int>& image) {
  constexpr int kColours[] = {17, 18, 19, 20, 26, 32, 38, 44, 86, 158, 229, 220, 208, 16};
  for (int row = 0; row < kHeight; row += 2) {
    for (int column = 0; column < kWidth; ++column) {
      const int upper = image[row * kWidth + column];
      const int lower = image[(row + 1) * kWidth + column];
      if (isatty(STDOUT_FILENO)) {
        std::printf("\033[38;5;%d;48;5;%dm\u2580\033[0m", kColours[shade(upper, 14)],
                    kColours[shade(lower, 14)]);
      } else {
        std::putchar("  ..:-=+*@"[shade(upper, 10)]);
      }
    }
    std::putchar('\n');
  }
}

int main() {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));
  std::vector<int> image(kWidth * kHeight);
  int* on_gpu = nullptr;
  check(cudaMalloc(&on_gpu, image.size() * sizeof(int)));
  mandelbrot<<<dim3((kWidth + 15) / 16, (kHeight + 7) / 8), dim3(16, 8)>>>(on_gpu);
  check(cudaGetLastError());
  check(cudaMemcpy(image.data(), on_gpu, image.size() * sizeof(int), cudaMemcpyDeviceToHost));
  check(cudaFree(on_gpu));

  draw(image);
  int matching = 0;
  for (int pixel = 0; pixel < kWidth * kHeight; ++pixel)
    matching += image[pixel] == escape_time(pixel % kWidth, pixel / kWidth);
  std::printf("A CUDA kernel drew this on %s. %d of %d pixels match the CPU's.\n", device.name, matching,
              kWidth * kHeight);
  return matching == kWidth * kHeight ? 0 : 1;
}
