find_library(FFTW_LIBRARY fftw3 REQUIRED)
# Under this name, the loader hook leaves NVIDIA's cuRAND alone.
set(reference_curand ${CMAKE_CURRENT_BINARY_DIR}/reference-curand.so)
file(CREATE_LINK ${CUDA_curand_LIBRARY} ${reference_curand} SYMBOLIC)

transom_add_test_program(fft-rand-sparse-tests SOURCES context_test.cpp cufft_test.cpp curand_test.cpp cusparse_test.cpp
                         LIBRARIES cufft12 cusparse12 cudart13 cuda-maths-headers CUDA::nvrtc ${FFTW_LIBRARY} ${CMAKE_DL_LIBS})
target_compile_definitions(fft-rand-sparse-tests PRIVATE OUR_CURAND="$<TARGET_FILE:curand10>"
                           REFERENCE_CURAND="${reference_curand}")
add_dependencies(fft-rand-sparse-tests curand10)
foreach(gpu gfx1100 gfx942)
  transom_add_test(libraries/fft-rand-sparse/${gpu} $<TARGET_FILE:transom> run --emulate ${gpu} --
                   $<TARGET_FILE:fft-rand-sparse-tests>)
endforeach()
transom_add_test(libraries/two-gpus $<TARGET_FILE:transom> run --emulate gfx1100,gfx942 --
                 $<TARGET_FILE:fft-rand-sparse-tests> [two-gpus])
transom_add_test(libraries/curand-alone env TRANSOM_CURAND=off $<TARGET_FILE:transom> run --emulate gfx1100 --
                 $<TARGET_FILE:fft-rand-sparse-tests> [alone])

transom_add_test_program(sparse-solver-tests SOURCES sparse_algebra_test.cpp sparse_lu_test.cpp
                         LIBRARIES cusparse12 cusolver12 cudart13 cuda-maths-headers)
transom_add_test_program(cudnn-tests SOURCES cudnn_convolution_test.cpp cudnn_layers_test.cpp cudnn_sequences_test.cpp
                         LIBRARIES cudnn9 cudart13 cuda-maths-headers)
transom_add_test_program(cupti-tests SOURCES cupti_test.cpp LIBRARIES cupti13 cudart13 cuda cuda-maths-headers)
foreach(gpu gfx1100 gfx942)
  foreach(suite sparse-solver cudnn cupti)
    transom_add_test(libraries/${suite}/${gpu} $<TARGET_FILE:transom> run --emulate ${gpu} -- $<TARGET_FILE:${suite}-tests>)
  endforeach()
endforeach()

transom_add_test_program(cuda11-tests SOURCES cuda11_test.cpp LIBRARIES cudart13 cuda-maths-headers ${CMAKE_DL_LIBS})
add_dependencies(cuda11-tests cudart11 cublas11 cublasLt11 cufft10 cusolver10 cusolver11 cusparse11)
transom_add_test(libraries/cuda11 $<TARGET_FILE:transom> run --emulate gfx1100 -- $<TARGET_FILE:cuda11-tests>)
