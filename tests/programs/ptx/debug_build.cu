// A debug build keeps every variable in local memory and every function as a call.
// nvcc: -G
#include "address_spaces.cu"
