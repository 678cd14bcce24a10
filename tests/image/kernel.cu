// The smallest module worth embedding.
extern "C" __global__ void store_one(int* cell) { *cell = 1; }
