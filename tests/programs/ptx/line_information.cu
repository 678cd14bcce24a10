// Line information adds directives and debug sections, and changes no result.
// nvcc: -lineinfo
#include "control_flow.cu"
