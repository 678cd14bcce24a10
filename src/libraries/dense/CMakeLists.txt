add_library(transom-dense OBJECT)
transom_add_kernels(transom-dense kernels.cu gemm.cu matrix_gemm.cu)
