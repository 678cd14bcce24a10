// Lets the benchmark's CUDA kernels pass for OpenCL C.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define __device__ static
#define __constant__ __constant
#define __shared__ __local
#define __launch_bounds__(threads)
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)

#define EACH_AXIS(query) ((uint3)(query(0), query(1), query(2)))
#define threadIdx EACH_AXIS(get_local_id)
#define blockIdx EACH_AXIS(get_group_id)
#define blockDim EACH_AXIS(get_local_size)
#define gridDim EACH_AXIS(get_num_groups)

#define make_float2(...) ((float2)(__VA_ARGS__))
#define make_float4(...) ((float4)(__VA_ARGS__))
#define atomicAdd atomic_add
#define __expf native_exp
#define cosf cos
#define expf exp
#define fmaxf fmax
#define logf log
#define rintf rint
#define rsqrtf rsqrt
#define sqrtf sqrt
#define tanhf tanh
#define sincospif(x, sine, cosine) (*(sine) = sinpi(x), *(cosine) = cospi(x))
// OpenCL C has no such instruction.
static uint __brev(uint x) {
  return __builtin_bitreverse32(x);
}
