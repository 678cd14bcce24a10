// Each block transforms 2 * blockDim.x complex points, up to 512, by radix 2 in shared memory.
extern "C" __global__ void fft(float2* out, const float2* in, int log_n) {
  __shared__ float2 points[512];
  int n = 1 << log_n;
  int tid = threadIdx.x;
  in += blockIdx.x * n;
  out += blockIdx.x * n;
  for (int i = tid; i < n; i += blockDim.x) points[__brev(i) >> (32 - log_n)] = in[i];
  __syncthreads();
  for (int half = 1; half < n; half *= 2) {
    int k = tid & (half - 1);
    int i = 2 * (tid - k) + k;
    float sine, cosine;
    sincospif(-(float)k / half, &sine, &cosine);
    float2 a = points[i], b = points[i + half];
    float2 t = make_float2(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
    points[i] = make_float2(a.x + t.x, a.y + t.y);
    points[i + half] = make_float2(a.x - t.x, a.y - t.y);
    __syncthreads();
  }
  for (int i = tid; i < n; i += blockDim.x) out[i] = points[i];
}
