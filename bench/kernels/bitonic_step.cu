// One compare-and-exchange step of a bitonic sort in global memory.
extern "C" __global__ void bitonic_step(float* values, int j, int k) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned partner = i ^ j;
  if (partner > i) {
    float a = values[i], b = values[partner];
    bool ascending = (i & k) == 0;
    if ((a > b) == ascending) {
      values[i] = b;
      values[partner] = a;
    }
  }
}
