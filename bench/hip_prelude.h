// What a port to HIP would change in the kernels. Warps keep 32 threads, so both sides run one algorithm.
#define __shfl_sync(mask, value, lane) __shfl(value, lane, 32)
#define __shfl_up_sync(mask, value, offset) __shfl_up(value, offset, 32)
#define __shfl_down_sync(mask, value, offset) __shfl_down(value, offset, 32)
#define __shfl_xor_sync(mask, value, bits) __shfl_xor(value, bits, 32)

#if defined(__GFX11__) || defined(__GFX12__)
#define __dp4a(a, b, sum) __builtin_amdgcn_sudot4(true, a, true, b, sum, false)
#else
#define __dp4a(a, b, sum) __builtin_amdgcn_sdot4(a, b, sum, false)
#endif
