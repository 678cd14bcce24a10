// Addressing, scratch, LDS, barriers, calls and atomics.

KERNEL coordinates(u32* out) {
  const u32 x = blockIdx.x * blockDim.x + threadIdx.x;
  const u32 y = blockIdx.y * blockDim.y + threadIdx.y;
  const u32 z = blockIdx.z * blockDim.z + threadIdx.z;
  out[(z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x] = x | y << 8 | z << 16;
}

KERNEL tiled_product(const float* a, const float* b, float* c, int n) {
  __shared__ float left[16][16], right[16][16];
  const int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
  float sum = 0;
  for (int tile = 0; tile < n; tile += 16) {
    left[threadIdx.y][threadIdx.x] = a[row * n + tile + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(tile + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum = __builtin_fmaf(left[threadIdx.y][k], right[k][threadIdx.x], sum);
    __syncthreads();
  }
  c[row * n + column] = sum;
}

#include "portable_memory.inc"

KERNEL private_memory(const u32* seeds, u32* out) {
  out[global_index()] = use_private_memory(seeds[global_index()]);
}

KERNEL indexed_registers(const u32* seeds, u32* out) {
  out[global_index()] = use_small_array(seeds[global_index()], seeds[blockIdx.x]);
}

// Neighbouring lanes of one flat access go to global memory, LDS and scratch.
KERNEL mixed_spaces(Record* global, const u32* seeds, u32* out) {
  __shared__ Record shared[64];
  Record own;
  const u32 seed = seeds[global_index()];
  Record* chosen = seed % 3 == 0 ? &global[global_index()] : (seed % 3 == 1 ? &shared[threadIdx.x] : &own);
  fill_record(chosen, seed);
  out[global_index()] = digest_record(chosen);
}

KERNEL lds_out_of_range(u32* out, u32 index) {
  __shared__ u32 shared[64];
  volatile u32* place = shared;
  out[global_index()] = place[threadIdx.x];
  place[index + threadIdx.x] = 5;
  out[64 + global_index()] = place[index + threadIdx.x];
}

SHARED_CODE void contribute(Tally& tally, u32 value) {
  atomicAdd(&tally.sum, value);
  atomicAdd(&tally.wide_sum, static_cast<unsigned long long>(value) << 8);
  atomicMin(&tally.least, static_cast<int>(value));
  atomicMax(&tally.most, value);
  atomicXor(&tally.parity, value);
  atomicInc(&tally.wrapped, 6);
  unsafeAtomicAdd(&tally.real, static_cast<float>(value % 16));
  unsafeAtomicAdd(&tally.wide_real, static_cast<double>(value));
  for (u32 old = 0, seen; (seen = atomicCAS(&tally.product, old, old * (value | 1))) != old;) old = seen;
}

// Each block tallies its values in LDS and in `all`.
KERNEL tally(const u32* values, Tally* all, Tally* per_block) {
  __shared__ Tally own;
  if (threadIdx.x == 0) own = per_block[blockIdx.x];
  __syncthreads();
  contribute(own, values[global_index()]);
  contribute(*all, values[global_index()]);
  __syncthreads();
  if (threadIdx.x == 0) per_block[blockIdx.x] = own;
}

// Each block waits for the next one, so all must be resident and make progress together.
KERNEL relay(u32* turn) {
  if (threadIdx.x != 0) return;
  while (__atomic_load_n(turn, __ATOMIC_ACQUIRE) != gridDim.x - 1 - blockIdx.x) {
  }
  __atomic_fetch_add(turn, 1, __ATOMIC_RELEASE);
}

KERNEL clocks(u64* out) {
  out[0] = wall_clock64();
  out[1] = clock64();
  for (int round = 0; round < 200; ++round) __builtin_amdgcn_s_sleep(1);
  out[2] = wall_clock64();
  out[3] = clock64();
}
