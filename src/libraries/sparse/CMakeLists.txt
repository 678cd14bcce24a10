add_library(transom-sparse OBJECT)
transom_add_kernels(transom-sparse elimination.cu)
