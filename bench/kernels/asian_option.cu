// Each thread follows one price path, with xorshift numbers and the Box-Muller transform.
__device__ inline float next_uniform(unsigned* state) {
  *state ^= *state << 13;
  *state ^= *state >> 17;
  *state ^= *state << 5;
  return ((*state >> 8) + 1) * (1.0f / 16777216.0f);
}

extern "C" __global__ void asian_option(float* payoffs, int paths, int steps, unsigned seed, float spot,
                                        float strike, float drift, float volatility) {
  int path = blockIdx.x * blockDim.x + threadIdx.x;
  if (path >= paths) return;
  unsigned state = (path + seed) * 2654435761u | 1;
  float price = spot, total = 0.0f;
  for (int step = 0; step < steps; step++) {
    float radius = sqrtf(-2.0f * logf(next_uniform(&state)));
    float normal = radius * cosf(6.2831853f * next_uniform(&state));
    price *= expf(drift + volatility * normal);
    total += price;
  }
  payoffs[path] = fmaxf(total / steps - strike, 0.0f);
}
