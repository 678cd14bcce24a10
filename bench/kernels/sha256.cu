// The digest of one padded 64-byte block for each thread.
__constant__ unsigned sha256_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

__device__ inline unsigned rotate_right(unsigned x, int n) { return (x >> n) | (x << (32 - n)); }

extern "C" __global__ void sha256(unsigned* digests, const unsigned* blocks, int n) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= n) return;
  const unsigned initial[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                               0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
  unsigned w[16], h[8];
  for (int i = 0; i < 16; i++) w[i] = blocks[16 * id + i];
  for (int i = 0; i < 8; i++) h[i] = initial[i];
#pragma unroll
  for (int i = 0; i < 64; i++) {
    if (i >= 16) {
      unsigned a = w[(i - 15) % 16], b = w[(i - 2) % 16];
      w[i % 16] += (rotate_right(a, 7) ^ rotate_right(a, 18) ^ (a >> 3)) + w[(i - 7) % 16] +
                   (rotate_right(b, 17) ^ rotate_right(b, 19) ^ (b >> 10));
    }
    unsigned t1 = h[7] + (rotate_right(h[4], 6) ^ rotate_right(h[4], 11) ^ rotate_right(h[4], 25)) +
                  ((h[4] & h[5]) ^ (~h[4] & h[6])) + sha256_constants[i] + w[i % 16];
    unsigned t2 = (rotate_right(h[0], 2) ^ rotate_right(h[0], 13) ^ rotate_right(h[0], 22)) +
                  ((h[0] & h[1]) ^ (h[0] & h[2]) ^ (h[1] & h[2]));
    for (int j = 7; j > 0; j--) h[j] = h[j - 1];
    h[4] += t1;
    h[0] = t1 + t2;
  }
  for (int i = 0; i < 8; i++) digests[8 * id + i] = h[i] + initial[i];
}
