// Causal attention with an online softmax. A thread takes a query, and the block shares tiles of 16 keys.
extern "C" __global__ void attention(float* out, const float* q, const float* k, const float* v, int length,
                                     float scale) {
  const int kDim = 16, kTile = 16;
  __shared__ float keys[kTile][kDim];
  __shared__ float values[kTile][kDim];
  int head = blockIdx.y * length * kDim;
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float query[kDim], sums[kDim];
  for (int d = 0; d < kDim; d++) {
    query[d] = q[head + row * kDim + d] * scale;
    sums[d] = 0.0f;
  }
  float largest = -3.4e38f, total = 0.0f;
  for (int first = 0; first < (blockIdx.x + 1) * blockDim.x; first += kTile) {
    for (int i = threadIdx.x; i < kTile * kDim; i += blockDim.x) {
      keys[i / kDim][i % kDim] = k[head + first * kDim + i];
      values[i / kDim][i % kDim] = v[head + first * kDim + i];
    }
    __syncthreads();
    for (int j = 0; j < kTile && first + j <= row; j++) {
      float score = 0.0f;
      for (int d = 0; d < kDim; d++) score += query[d] * keys[j][d];
      float next_largest = fmaxf(largest, score);
      float shrink = __expf(largest - next_largest), weight = __expf(score - next_largest);
      total = total * shrink + weight;
      for (int d = 0; d < kDim; d++) sums[d] = sums[d] * shrink + weight * values[j][d];
      largest = next_largest;
    }
    __syncthreads();
  }
  for (int d = 0; d < kDim; d++) out[head + row * kDim + d] = sums[d] / total;
}
