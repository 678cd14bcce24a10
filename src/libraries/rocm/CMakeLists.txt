add_library(transom-rocm OBJECT blas.cpp call.cpp convolution.cpp fft.cpp kernels.cpp loading.cpp matmul.cpp redirect.cpp)
target_link_libraries(transom-rocm PUBLIC transom-maths)
