// A 5 by 5 binomial filter on 8-bit pixels, clamped at the edges.
__constant__ float blur_weights[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

extern "C" __global__ void blur(unsigned char* out, const unsigned char* in, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0.0f;
  for (int dy = -2; dy <= 2; dy++) {
    for (int dx = -2; dx <= 2; dx++) {
      int row = min(max(y + dy, 0), height - 1);
      int column = min(max(x + dx, 0), width - 1);
      sum += blur_weights[dy + 2] * blur_weights[dx + 2] * in[row * width + column];
    }
  }
  out[y * width + x] = (unsigned char)(sum + 0.5f);
}
