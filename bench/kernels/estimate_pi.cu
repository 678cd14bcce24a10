// Counts the points of a 64-bit linear congruential generator that fall in a quarter circle.
extern "C" __global__ void estimate_pi(unsigned* hits, int samples, unsigned seed) {
  unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long state = (id + 1) * 0x9e3779b97f4a7c15ull + seed;
  unsigned inside = 0;
  for (int i = 0; i < samples; i++) {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    float x = (unsigned)(state >> 53) / 2048.0f;
    float y = ((unsigned)(state >> 42) & 2047) / 2048.0f;
    if (x * x + y * y < 1.0f) inside++;
  }
  hits[id] = inside;
}
